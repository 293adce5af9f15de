"""What a judge is shown of a trial's record: all that the agent did, and not which skills it was given."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import PurePosixPath

from burden.capture import hosts
from burden.capture.documents import NotText, text_of
from burden.capture.runner import Runner
from burden.capture.trial import Record, Trial
from burden.core.events import SKILL_TOOLS, Event
from burden.core.model_judge.model import Material

MOST_CHARACTERS = 240_000
"""Of the answer, the files and the calls together."""
MOST_RESULT_CHARACTERS = 60_000
"""Of all tool results together."""
MOST_FILES = 300
_SHORTEST = 200
_NEUTRAL_FOLDER = "resources"
_BY_PRODUCTS = {".git", "__pycache__", "node_modules", ".venv", ".pytest_cache", ".mypy_cache", ".ruff_cache"}
_MEDIA = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF", b"\x7fELF", b"ID3", b"OggS")
_DOCUMENTS = {".doc", ".docx", ".odt", ".pdf", ".ppt", ".pptx", ".rtf", ".xls", ".xlsm", ".xlsx"}
_ONLY_PRINTS = re.compile(
    r"(?:cat|nl|head|tail|sed -n '?[\d,$]+p'?)(?: -\w+| \d+)* [\"']?[\w./~-]*SKILL\.md[\"']?"
)


def material_of(runner: Runner, trial: Trial, record: Record) -> Material:
    paths = _installed_paths(trial)
    left_out: list[str] = []

    def neutral(text: str) -> str:
        text = paths.sub(_NEUTRAL_FOLDER, text)
        return text.encode(errors="replace").decode()

    files = {neutral(path): neutral(text) for path, text in _files(runner, record, paths, left_out)}
    if len(files) > MOST_FILES:
        left_out.append(f"Only the first {MOST_FILES} of {len(files):,} files are shown.")
        files = dict(islice(files.items(), MOST_FILES))
    steps = [(neutral(call), neutral(result)) for call, result in _steps(trial, record)]
    left_out += dict.fromkeys(event.text for event in record.events if event.kind == "gap")
    answer, follow_up = neutral(record.output), record.disclosure.text if record.disclosure else None

    own = {"The answer": answer} | {f"The file {path}": text for path, text in files.items()}
    own |= {f"Action {number}": call for number, (call, _) in enumerate(steps, 1)}
    most = _share([*own.values()], MOST_CHARACTERS)
    left_out += [
        f"{name} is too long: {len(text) - most:,} characters of its middle are left out."
        for name, text in own.items()
        if len(text) > most
    ]
    most_of_result = _share([result for _, result in steps], MOST_RESULT_CHARACTERS)
    return Material(
        "\n\n".join([*trial.prompts, *filter(None, [follow_up])]),
        both_ends(answer, most),
        {path: both_ends(text, most) for path, text in files.items()},
        [f"{both_ends(call, most)}\n{both_ends(result, most_of_result)}".strip() for call, result in steps],
        [*map(neutral, left_out)],
    )


def _installed_paths(trial: Trial) -> re.Pattern[str]:
    """Each skill's folder, however it is reached."""
    host = hosts.load(trial.agent.host)
    folders = {host.skill_folder(name, trial.plugin).removeprefix("../") for name in trial.skills}
    folders |= {f".agents/skills/{name}" for name in trial.skills}
    either = "|".join(map(re.escape, sorted(folders, key=len, reverse=True))) or "(?!)"
    return re.compile(rf"(?<![\w./~${{}}-])(?:[\w.~${{}}-]*/){{0,12}}?(?:{either})(?![\w-])")


def _files(
    runner: Runner, record: Record, installed: re.Pattern[str], left_out: list[str]
) -> Iterator[tuple[str, str]]:
    for change in sorted(record.changes, key=lambda one: one.path):
        path, parts = change.path, PurePosixPath(change.path).parts
        if folder := next((part for part in parts[:-1] if part in _BY_PRODUCTS), None):
            if not installed.match(path):
                yield "/".join(parts[: parts.index(folder) + 1]) + "/", "[A tool's own folder: not shown]"
        elif change.kind == "deleted":
            yield path, "[Deleted]"
        elif path in record.links:
            yield path, f"[A link to {record.links[path]}]"
        elif blob := record.files.get(path):
            yield path, _text(runner, path, blob.data, left_out)


def _text(runner: Runner, path: str, data: bytes, left_out: list[str]) -> str:
    try:
        return text_of(runner, path, data)
    except NotText as error:
        if PurePosixPath(path).suffix.lower() in _DOCUMENTS:
            left_out.append(str(error))
        elif b"\0" not in data and not data.startswith(_MEDIA):
            return data.decode(errors="replace")  # Text, in some older encoding.
        return f"[{len(data):,} bytes that are not text: not shown]"


def _steps(trial: Trial, record: Record) -> Iterator[tuple[str, str]]:
    """Each call with its result, and what the agent said on the way."""
    results = {event.call_id: event for event in record.events if event.kind == "tool-result"}
    said = [event for event in record.events if event.kind == "message"]
    bodies = (skill.files["SKILL.md"].data for skill in trial.skills.values() if "SKILL.md" in skill.files)
    lines = {line.strip() for body in bodies for line in body.decode(errors="replace").splitlines()}
    first = next((event for event in said if event.role == "user"), None)
    last = said[-1] if said and said[-1].text == record.output else None
    calls = (event for event in record.events if event.kind == "tool-call")
    loading = {call.source for call in calls if _only_loads(call, trial.skills)}
    for event in record.events:
        if event.kind == "message" and event.role == "user" and event is not first:
            yield "[The user's next prompt]", ""  # Its words must not pass for evidence.
        elif event.kind == "message" and event.role == "assistant" and event is not last:
            if event.source not in loading or len(event.text) > _SHORTEST:  # "I will load the skill."
                yield f"The agent said: {event.text}", ""
        elif event.kind == "tool-call" and not _only_loads(event, trial.skills):
            result = results.get(event.call_id)
            text = result.text if result else "[None]"
            if any(name in event.text for name in trial.skills) and "SKILL.md" in event.text:
                text = "\n".join(line for line in text.splitlines() if line.strip() not in lines)
            yield call_text(event), f"{'Failed' if result and result.ok is False else 'Result'}: {text}"


def _only_loads(call: Event, skills: Mapping[str, object]) -> bool:
    """A command that also does something else must stay in sight."""
    if call.tool in SKILL_TOOLS:
        return True
    if call.command is not None:
        read = [call.command.strip().rstrip("\"'")] if _ONLY_PRINTS.fullmatch(call.command.strip()) else []
    else:
        read = [] if call.writes else list(call.reads)
    return bool(read) and all(path.endswith(tuple(f"/{name}/SKILL.md" for name in skills)) for path in read)


def call_text(call: Event) -> str:
    """Without JSON's escapes, so that it can be read and quoted."""
    if call.command is not None and call.tool != "exec":
        return f"{call.tool}: {call.command}"
    with suppress(ValueError, AttributeError, RecursionError):
        return "\n".join([call.tool, *(f"{key}: {value}" for key, value in json.loads(call.text).items())])
    return f"{call.tool}: {call.text}"


def _share(texts: Sequence[str], total: int) -> int:
    """The length to which the longest must be cut, for all to fit."""
    lengths = sorted(map(len, texts))
    for done, length in enumerate(lengths):
        if length > (share := total // (len(lengths) - done)):
            return max(share, _SHORTEST)
        total -= length
    return max(lengths, default=0)


def both_ends(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    return f"{text[: most - most // 2]}\n[{len(text) - most:,} characters left out]\n{text[-(most // 2) :]}"
