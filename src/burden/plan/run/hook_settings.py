"""`plan hook --install`: one entry in Claude Code's settings, and nothing else changed."""

import re
from copy import deepcopy
from pathlib import Path
from typing import Any

from burden.core.documents import Document, json_bytes, parse_json
from burden.core.files import read_text, write_bytes
from burden.plan.run.hook import EVENT, TOOL

_OURS = re.compile(r"\bburden(?:\.exe)?['\"]? plan hook\b")


def install(path: Path, command: str) -> bool:
    """Whether the file changed. An earlier install is brought up to date where it stands."""
    real = path.resolve()  # Settings are often a link into a folder of dotfiles.
    text = read_text(path) if real.exists() else ""
    document = parse_json(text if text.strip() else "{}", path)
    settings = deepcopy(_of_type(document, document.value, dict))
    events = _of_type(document, settings.setdefault("hooks", {}), dict, "hooks")
    groups = _of_type(document, events.setdefault(EVENT, []), list, "hooks", EVENT)
    ours = [
        hook
        for group in groups
        if isinstance(group, dict) and group.get("matcher") == TOOL and isinstance(group.get("hooks"), list)
        for hook in group["hooks"]
        if isinstance(hook, dict) and _OURS.search(str(hook.get("command")))
    ]
    for hook in ours:
        hook["command"] = command
    if not ours:
        groups.append({"matcher": TOOL, "hooks": [{"type": "command", "command": command}]})
    if settings == document.value:
        return False
    mode = real.stat().st_mode if real.exists() else None
    write_bytes(real, json_bytes(settings), force=True)
    if mode is not None:
        real.chmod(mode)  # Settings may hold keys.
    return True


def _of_type(document: Document, value: Any, kind: type, *steps: str) -> Any:
    if not isinstance(value, kind):
        expected = "an object" if kind is dict else "a list"
        raise document.error(steps, f"Claude Code expects {expected} here. Mend it, then install again.")
    return value
