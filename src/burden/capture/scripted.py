"""A model that answers from a script. It keeps no state: the request shows how far it has got."""

from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, convert, field
from msgspec.structs import astuple, replace

from burden.capture.actions import Action, Mcp, Read, Shell, UseSkill, Write
from burden.capture.wire.model import Reply, Request, ToolCall, Usage
from burden.core.documents import Document, read_document
from burden.core.errors import InputError
from burden.core.patterns import compile_pattern
from burden.core.typed import StrictModel, Text, convert_versioned

MODEL = "scripted"
_STEP, _WAIT = "call_scripted_", "call_waiting_"


class WriteStep(StrictModel):
    path: Text
    content: str


class ToolStep(StrictModel):
    name: Text
    arguments: dict[str, Any] | str = {}
    """Text for a free-form tool."""


class McpStep(StrictModel):
    server: Text
    tool: Text
    arguments: dict[str, Any] = {}


class Step(StrictModel, omit_defaults=True):
    """Has exactly one key."""

    say: Text | None = None
    skill: Text | None = None
    read: Text | None = None
    write: WriteStep | None = None
    shell: Text | None = None
    tool: ToolStep | None = None
    mcp: McpStep | None = None

    def __post_init__(self) -> None:
        # A step that is built in code may give these as mappings, as a file does.
        self.write = convert(self.write, WriteStep | None)
        self.tool = convert(self.tool, ToolStep | None)
        self.mcp = convert(self.mcp, McpStep | None)


class When(StrictModel, omit_defaults=True):
    prompt: str | None = None
    """An RE2 pattern for what the user typed."""
    sees: str | None = None
    """An RE2 pattern for all that the model was shown before it began to answer."""


class ScriptRule(StrictModel):
    steps: list[Step]
    when: When = field(default_factory=When)


class Script(StrictModel):
    script_version: Literal[1]
    rules: Annotated[list[ScriptRule], Meta(min_length=1)]


def read_script(path: Path) -> Script:
    document = read_document(path)
    script = convert_versioned(document, Script, "scriptVersion")
    for index, rule in enumerate(script.rules):
        _check_rule(rule, document, index)
    return script


def answer(
    script: Script,
    request: Request,
    prompt: str,
    call_for: Callable[[Action], ToolCall],
    wait: ToolCall | None = None,
) -> Reply:
    """`prompt` is given apart from the request, since hosts add text of their own to a user's turn.

    `wait` is the call that waits for the last command, if that is still running.
    """
    turns = request.turns
    spoken = [index for index, turn in enumerate(turns) if turn.role == "assistant"]
    finished = max((index for index in spoken if not turns[index].calls), default=-1)
    begun = next((index for index in spoken if index > finished), len(turns))
    shown = replace(request, turns=turns[:begun]).text
    rules = (rule for rule in script.rules if _matches(rule.when.prompt, prompt))
    steps = next((rule.steps for rule in rules if _matches(rule.when.sees, shown)), [])
    taken = sum(not call.id.startswith(_WAIT) for turn in turns[begun:] for call in turn.calls)
    if wait and 0 < taken <= len(steps) and steps[taken - 1].shell:
        return Reply(calls=(replace(wait, id=_unused_id(request, _WAIT)),), usage=Usage(), model=MODEL)
    step = steps[taken] if taken < len(steps) else Step(say="Done.")
    if step.say is not None:
        return Reply(step.say, usage=Usage(), model=MODEL)
    call = replace(_call(step, call_for), id=_unused_id(request, _STEP))
    return Reply(calls=(call,), usage=Usage(), model=MODEL)


def _check_rule(rule: ScriptRule, document: Document, number: int) -> None:
    place = ("rules", number)
    for key, pattern in document.value["rules"][number].get("when", {}).items():
        if not pattern:
            message = "An empty pattern would match everything. Remove it, or quote one that starts with `#`."
            raise document.error((*place, "when", key), message)
        try:
            compile_pattern(pattern)
        except InputError as error:
            raise document.error((*place, "when", key), error.message) from None
    for index, step in enumerate(rule.steps):
        if sum(value is not None for value in astuple(step)) != 1:
            message = (
                f"A step takes exactly one of: {', '.join(Step.__struct_fields__)}. Start each with `- `."
            )
            raise document.error((*place, "steps", index), message)
        if index and rule.steps[index - 1].say is not None:
            message = "`say` ends the turn, so this step would never run. Move it before the `say`."
            raise document.error((*place, "steps", index), message)


def _matches(pattern: str | None, text: str) -> bool:
    return pattern is None or compile_pattern(pattern).search(text) is not None


def _call(step: Step, call_for: Callable[[Action], ToolCall]) -> ToolCall:
    if step.tool:
        return ToolCall(step.tool.name, step.tool.arguments)
    if step.mcp:
        return call_for(Mcp(*astuple(step.mcp)))
    if step.write:
        return call_for(Write(step.write.path, step.write.content))
    if step.skill:
        return call_for(UseSkill(step.skill))
    return call_for(Read(step.read) if step.read else Shell(step.shell or ""))


def _unused_id(request: Request, stem: str) -> str:
    used = {call.id for turn in request.turns for call in turn.calls}
    return next(name for number in count(len(used) + 1) if (name := f"{stem}{number}") not in used)
