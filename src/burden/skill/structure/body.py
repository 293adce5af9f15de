"""The instructions in SKILL.md."""

from collections.abc import Iterator

from burden.core.findings import Finding, Rule
from burden.skill.layout import SKILL_FILE

BODY_EMPTY = Rule(
    "BODY-EMPTY",
    "An agent that picks a skill with no instructions learns nothing from it.",
    "Write the instructions below the frontmatter.",
    under_spec="warning",
)


def empty_body(body: str, first_line: int) -> Iterator[Finding]:
    if not any(line.strip() and not line.startswith("#") for line in _outside_comments(body)):
        yield BODY_EMPTY.finding(
            "There are no instructions after the frontmatter.", SKILL_FILE, first_line - 1
        )


def _outside_comments(body: str) -> Iterator[str]:
    first, *commented = body.split("<!--")
    for part in (first, *(piece.partition("-->")[2] for piece in commented)):
        yield from part.split("\n")
