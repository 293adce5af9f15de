"""What each host tells its model of a library, in every request. Each rule was measured on the program."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from burden.skill.catalog.library import Entry
from burden.skill.invocation import NO_IMPLICIT_INVOCATION, NO_MODEL_INVOCATION

Shown = Literal["whole", "cut", "name only", "dropped", "not offered"]
_CLAUDE_DESCRIPTION = 1536
_CODEX_TOKENS = 5390
"""What its bundled skills leave of 5,440."""


class Line(NamedTuple):
    shown: Shown
    characters: int = 0


class Listing(NamedTuple):
    name: str
    host: str
    version: str
    """The one that was measured."""
    rule: str
    lines: Callable[[Sequence[Entry]], list[Line]]
    """For skills in the order of their names."""
    hidden_by: str = ""

    def of(self, skills: Sequence[Entry]) -> dict[str, Line]:
        """By name. The names must be distinct."""
        offered = sorted((one for one in skills if self.hidden_by not in one.switches), key=lambda e: e.name)
        lines = dict(zip((one.name for one in offered), self.lines(offered), strict=True))
        return {one.name: lines.get(one.name, Line("not offered")) for one in skills}


def _claude_code(room: int, skills: Sequence[Entry]) -> list[Line]:
    """Every name is listed. Then each description is added if it still fits."""
    names = [len(f"- {one.name}\n") for one in skills]
    room -= sum(names)
    lines = []
    for one, name in zip(skills, names, strict=True):
        text = " - ".join(filter(None, (one.description, one.when_to_use)))
        more = len(": ") + min(len(text), _CLAUDE_DESCRIPTION)
        if more > room:
            lines.append(Line("name only", name))
        else:
            room -= more
            lines.append(Line("cut" if len(text) > _CLAUDE_DESCRIPTION else "whole", name + more))
    return lines


def _codex(skills: Sequence[Entry]) -> list[Line]:
    room, lines = _CODEX_TOKENS, []
    for one in skills:
        text = f"- {one.name}: (file: r1/{one.name}/SKILL.md)\n"
        tokens = -(-len(text.encode()) // 4)
        fits = tokens <= room
        room -= tokens * fits
        lines.append(Line("name only", len(text)) if fits else Line("dropped"))
    return lines


def _in_full(folder: str, skills: Sequence[Entry]) -> list[Line]:
    form = (
        "  <skill>\n    <name>{0}</name>\n    <description>{1}</description>\n"
        "    <location>/workspace/{2}/skills/{0}/SKILL.md</location>\n  </skill>\n"
    )
    return [Line("whole", len(form.format(one.name, one.description, folder))) for one in skills]


LISTINGS = (
    Listing(
        "claude-code",
        "claude-code",
        "2.1.358",
        "30,000 characters with its default model, of which its own skills take 6,314",
        partial(_claude_code, 23_686),
        NO_MODEL_INVOCATION,
    ),
    Listing(
        "claude-code-200k",
        "claude-code",
        "2.1.358",
        "8,000 characters with a model of 200,000 tokens, of which its own skills take 6,314",
        partial(_claude_code, 1_686),
        NO_MODEL_INVOCATION,
    ),
    Listing(
        "codex",
        "codex",
        "0.177.3",
        "Names and paths alone, up to 5,440 tokens",
        _codex,
        NO_IMPLICIT_INVOCATION,
    ),
    Listing("opencode", "opencode", "1.19.5", "No limit was found", partial(_in_full, ".agents")),
    Listing("gemini", "gemini", "0.72.0", "No limit was found", partial(_in_full, ".gemini")),
)
