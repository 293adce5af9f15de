"""A one-file plan's blocks, with its frontmatter and its fences read as their author meant them."""

import re
from collections.abc import Iterator

from burden.core.errors import InputError
from burden.core.markdown import unix_newlines
from burden.plan.reading.blocks import Block, Kind, Location, read_blocks
from burden.plan.reading.outline import TODOS

_FRONTMATTER = re.compile(r"(?s)(\s*---[ \t]*\n[\w-]+:.*?\n)---[ \t]*(?=\n|\Z)")
_FENCE = re.compile(r"( *)(`{3,}+) *([^`\s]*)[^`]*")
_MARKDOWN = ("md", "markdown", "mdx")
_LOWEST_HEADING = 6


def single_blocks(text: str, file: str) -> list[Block]:
    text = unix_newlines(text).removeprefix("\ufeff")
    front: list[Block] = []
    if match := _FRONTMATTER.match(text):
        front = list(_frontmatter(match[1], file))
        text = "\n" * match[0].count("\n") + text[match.end() :]
    return front + read_blocks("\n".join(_nested(_unwrapped(text.split("\n")))), file)


def _frontmatter(text: str, file: str) -> Iterator[Block]:
    """Cursor's overview and todos, as the Markdown that would say the same."""
    from burden.core.yaml_text import Lines, parse_yaml

    try:
        fields = parse_yaml(text, file)
    except InputError:
        if re.search(r"(?m)^todos:\s*- ", text):
            raise
        return  # It holds no task, so nothing is lost.
    if not isinstance(fields, dict):
        return
    lines = Lines(text)

    def block(kind: Kind, words: object, depth: int, *steps: str | int) -> Block:
        return Block(kind, " ".join(str(words).split()), Location(file, lines.of(steps) or 1), depth)

    if isinstance(overview := fields.get("overview"), str) and overview.strip():
        yield block("text", f"Overview: {overview}", 0, "overview")
    listed = fields["todos"] if isinstance(fields.get("todos"), list) else []
    rows = [row if isinstance(row, dict) else {"content": row} for row in listed]
    todos = [
        (at, row) for at, row in enumerate(rows) if row.get("content") and row.get("status") != "cancelled"
    ]
    numbers = {str(row.get("id")): number for number, (_, row) in enumerate(todos, 1)}
    if todos:
        yield block("heading", TODOS, _LOWEST_HEADING, "todos")
    for at, row in todos:
        box = "x" if row.get("status") in ("completed", "done") else " "
        yield block("item", f"[{box}] {row['content']}", 0, "todos", at)
        for name in needs if isinstance(needs := row.get("dependencies"), list) else ():
            earlier = f"Task {numbers[str(name)]}" if str(name) in numbers else name
            yield block("item", f"After: {earlier}", 2, "todos", at, "dependencies")


def _unwrapped(lines: list[str]) -> list[str]:
    """The ExecPlan template has agents put the whole plan in one `md` fence."""
    filled = [at for at, line in enumerate(lines) if line.strip()]
    fence = _FENCE.fullmatch(lines[filled[0]]) if filled else None
    if fence and fence[3] in _MARKDOWN and lines[filled[-1]].strip() == fence[2]:
        lines[filled[0]] = lines[filled[-1]] = ""
    return lines


def _nested(lines: list[str]) -> list[str]:
    """Lengthen the fence of a Markdown sample that holds fences of its own length.

    CommonMark ends the sample at the first inner one, and then takes the tasks that follow for code.
    """
    opened: list[tuple[int, re.Match[str]]] = []
    for at, line in enumerate(lines):
        if "```" not in line or not (fence := _FENCE.fullmatch(line)):
            continue
        if not opened or (fence[3] and opened[-1][1][3] in _MARKDOWN and fence[2] == opened[-1][1][2]):
            opened.append((at, fence))
        elif not fence[3] and len(fence[2]) >= len(opened[-1][1][2]):
            start, opening = opened.pop()
            if not opened and opening[3] in _MARKDOWN:
                lines[start], lines[at] = (lines[end].replace("```", "`" * 6, 1) for end in (start, at))
    return lines
