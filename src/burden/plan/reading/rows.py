"""The rows of a plan's sections on risks, rollback, sources, assumptions, questions and non-goals."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from burden.core.lazy import regex
from burden.plan.reading.blocks import Location
from burden.plan.reading.feature import Citation, ParsedFeature, Risk, Rollback, Statement
from burden.plan.reading.labels import Field, Line
from burden.plan.reading.references import Targets, names_in
from burden.plan.reading.vocabulary import CLASSES, IMPACTS, RATINGS, choice, word_of
from burden.plan.wording import is_missing

_ARROW = regex(r" ?(?:→|-+>|=>) ?")
_TITLED = regex(r"(?<=\w)[:\uff1a] ")
# After a colon may come the remedy or more of the risk, so only an instruction counts.
_REMEDY = regex(
    r"(?i)[:;] (?=(?:mitigated? (?:by|with)|add|use|keep|run|pin|retry|validate|verify|ensure|avoid|require"
    r"|provide|implement|wrap|disable|enable|reject|enforce|restrict|back up|fall back"
    r"|(?:limit|cap|cache|test|document|monitor|log|check|set|gate|batch)"
    r" (?:the|a|an|each|every|all|it|them))"
    r" (?!of\b|is\b|are\b|may\b|might\b|could\b|can\b|\w+ (?:is|are|may|might|could|can|will)\b))"
)
_RISK_TITLE = regex(r"(?i)^risk ?\d*[:.] ")
_SENTENCES = regex(r"(?<=[.!?]) (?=[A-Z`])|(?<=。)")
_CONDITION = regex(r"(?i)(?:if|when|should|in case(?: of)?) (.{3,200}?)(?:[,:](?: |$)|$)(?:then )?")
_GOES_BACK = regex(r"(?i)\b(?:roll(?:ed|ing)? ?back|revert|restor|undo|downgrad|recover)|回滚")
_CHECKS = regex(r"(?i)(?:verify|confirm|check)\b")
_NOTHING = regex(r"(?i)\W*(?:none|n/a|nothing|no (?:\w+ ){0,2}(?:questions?|risks?|assumptions?))\b(?! of)")
_BECAUSE = regex(r"(?i),? (?:because|since|porque) |\uff0c?因为")
_OWN_ID = regex(r"([A-Z]{1,3}-?\d{1,4})[:.] ")
_CITED = regex(r"\[[^\]]*\]\(([^()]*)\)|`([^`]*)`|([^\s:]+)")
_COLUMNS = {
    "mitigation": re.compile(r"(?i)mitig|response|缓解|应对|对策"),
    "when": re.compile(r"(?i)trigger|when|cause"),
    "for": re.compile(r"(?i)for$"),
    "": re.compile(r"(?i)risk$|description|riesgo|风险$"),
}


class Row(NamedTuple):
    text: str
    location: Location
    fields: list[Field]
    """Its own labels, and then its section's."""
    details: list[str]
    """A rollback's sentences that have no label."""

    def field(self, name: str) -> Field | None:
        return next((one for one in self.fields if one.name == name), None)

    def get(self, name: str) -> str:
        return found.text() if (found := self.field(name)) else ""

    def name(self, label: str) -> str:
        return next(iter(names_in(self.get(label))), "")

    @property
    def is_irreversible(self) -> bool:
        found = self.field("irreversible")
        return found is not None and word_of(found) not in ("no", "false")


def rows_of(nodes: list[Line], defaults: list[Field]) -> list[Row]:
    """An item opens a row, and labels after it are its own. Labels before the first are defaults."""
    rows: list[Row] = []
    found: list[Row] = []
    defaults = list(defaults)
    has_items = any(node.block.kind == "item" and node.lead for node in nodes)
    for node in nodes:
        is_group = node.block.kind == "heading" or (node.block.kind == "text" and node.lead.endswith(":"))
        opener = next((one for one in node.fields[:1] if one.name == "risk" and not node.lead), None)
        text = opener.value if opener and word_of(opener) not in RATINGS else node.lead
        below = [one for line in node.walk() for one in line.fields]
        if is_group and not _is_one_row(node):
            found += rows_of(node.children, defaults)
        elif not text:
            (rows[-1].fields if rows else defaults).extend(below)
        elif node.block.kind == "text" and has_items and not below:
            continue  # It introduces the list.
        elif text[0] != "|" and not _NOTHING.match(text) and not is_missing(text):
            rows.append(Row(text, node.block.location, below, []))
    found += [row._replace(fields=row.fields + defaults) for row in (*rows, *_table(nodes))]
    return sorted(found, key=lambda row: row.location)


def _is_one_row(heading: Line) -> bool:
    """`### Risk: it is slow` is a risk, and `### High risks` is a list of them."""
    has_labels = any(child.fields and not child.lead for child in heading.children)
    has_list = any(child.lead and child.block.kind != "text" for child in heading.children)
    return bool(_RISK_TITLE.match(heading.lead)) or (has_labels and not has_list)


def _table(nodes: list[Line]) -> Iterator[Row]:
    columns: dict[str, int] | None = None
    for node in nodes:
        cells = [cell.strip() for cell in node.lead.strip("|").split("|")]
        if not node.lead.startswith("|"):
            columns = None
        elif columns is None:
            titles = list(enumerate(cells))[::-1]
            columns = {name: at for name, kind in _COLUMNS.items() for at, cell in titles if kind.match(cell)}
        elif node.lead.strip("|-: "):
            said = {name: cells[at] for name, at in columns.items() if at < len(cells) and cells[at]}
            line = Line(node.block)
            line.fields = [Field(name, value, line) for name, value in said.items() if name]
            yield Row(said.get("", cells[0]), node.block.location, line.fields, [])


def risk_of(row: Row, targets: Targets) -> Risk:
    effect, mitigation = _RISK_TITLE.sub("", row.text), row.get("mitigation")
    if not mitigation and len(parts := _ARROW.split(effect, maxsplit=1)) == 2:
        effect, mitigation = parts
    elif not mitigation and (remedy := _REMEDY.search(effect)):
        effect, mitigation = effect[: remedy.start()], effect[remedy.end() :]
    condition = _CONDITION.match(_TITLED.split(effect, maxsplit=1)[-1])
    trigger = row.get("when") or (condition[1] if condition else "")
    return Risk(
        row.location, effect, *targets, trigger, mitigation, row.is_irreversible, row.name("approved")
    )


def rollback_rows(nodes: list[Line]) -> list[Row]:
    """A section is one rollback, until `For:` or a label that comes again opens another."""
    rows: list[Row] = []
    for node in nodes:
        lines = list(node.walk())
        names = {one.name for line in lines for one in line.fields}
        if node.block.kind == "heading" and "for" not in names and not any(row.field("for") for row in rows):
            names = set()
        seen = {one.name for one in rows[-1].fields} if rows else set()
        opens = "for" in names and (names != {"for"} or bool(node.children) or "check" not in seen)
        if not rows or opens or names & seen:
            rows.append(Row("", node.block.location, [], []))
        listed = {
            child for line in lines if line.fields and not line.fields[-1].value for child in line.children
        }
        for line in lines:
            rows[-1].fields.extend(line.fields)
            if line not in listed and line.block.kind != "heading" and line.lead:
                rows[-1].details.extend([*filter(None, _SENTENCES.split(line.lead)), *line.code])
    if len(rows) > 1 and not (rows[0].details or rows[0].field("steps") or rows[0].field("for")):
        return [row._replace(fields=row.fields + rows[0].fields) for row in rows[1:]]
    return rows


def going_back(nodes: list[Line]) -> list[Row]:
    """A section on migration or recovery is a rollback only where it speaks of going back."""
    lines = [line for node in nodes for line in node.walk() if line.block.kind != "heading"]
    said = [
        (sentence, line.block.location)
        for line in lines
        for sentence in _SENTENCES.split(line.lead)
        if _GOES_BACK.search(sentence)
    ]
    return [Row("", said[0][1], [], [sentence for sentence, _ in said])] if said else []


def rollback_of(row: Row, tasks: list[str]) -> Rollback:
    rollback = Rollback(row.location, tasks, row.get("when"), [], row.get("check") or row.get("verify"))
    labelled = [step for one in row.fields if one.name in ("steps", "rollback") for step in one.values()]
    for sentence in [] if row.field("steps") else [*labelled, *row.details]:
        condition = _CONDITION.match(sentence)
        if condition and not rollback.trigger:
            rollback.trigger = condition[1]
            rollback.steps += filter(None, [sentence[condition.end() :]])
        elif _CHECKS.match(sentence) and rollback.steps and not rollback.check:
            rollback.check = sentence
        else:
            rollback.steps.append(sentence)
    rollback.steps = rollback.steps or (labelled if row.field("steps") else [])
    rollback.irreversible, rollback.approved = row.is_irreversible, row.name("approved")
    rollback.compensation = row.get("compensation")
    return rollback


def citation_of(row: Row, requirements: list[str]) -> Citation | None:
    cited = _CITED.match(row.text)
    if not cited or not row.text[cited.end() :].startswith((":", " -", " \u2013", " \u2014")):
        return None
    basis = row.text[cited.end() :].lstrip(" :-\u2013\u2014")
    return Citation(cited[1] or cited[2] or cited[3], basis, row.location, requirements)


def statement_of(row: Row, name: str, parsed: ParsedFeature, *, is_assumed: bool) -> Statement:
    """An open question or an assumption. It keeps the id that it starts with."""
    own = _OWN_ID.match(row.text)
    text = row.text[own.end() :] if own else row.text
    because = ", because ".join(filter(None, (row.get("assumed").rstrip("."), row.get("because"))))
    if is_assumed and len(parts := _BECAUSE.split(text, maxsplit=1)) == 2:
        text, because = parts
    impact, kind = row.field("impact"), row.field("class")
    return Statement(
        own[1] if own else name,
        text,
        row.location,
        approved=row.name("decided") or row.name("approved"),
        because=because,
        impact=(impact and choice(impact, IMPACTS, parsed)) or "",
        class_=(kind and choice(kind, CLASSES, parsed)) or "",
    )
