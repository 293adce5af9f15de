"""Proofs: those that labels state, and those that authors write in test tasks and test sections."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from burden.core.lazy import regex
from burden.plan.reading.commands import (
    as_one,
    checks,
    fenced_commands,
    is_static,
    labelled_command,
    quoted_commands,
)
from burden.plan.reading.feature import ParsedFeature, Proof, Task
from burden.plan.reading.labels import Field, Line
from burden.plan.reading.references import Targets
from burden.plan.reading.vocabulary import BOUNDARIES, choice

OPENERS = ("run", "guard", "review")
DETAILS = {"expected": "expected", "fails when": "fails_when", "does not show": "does_not_show"}

_FAILS = regex(
    r"\W*(?:FAIL|RED\b|(?i:fail(?:s|ure|ing)?\b|(?:(?:the|all|new|both|\d+) )*tests? "
    r"(?:should |will )?fails?\b|(?:compil\w+|import|build) (?:error|fail)|falla)|失败|[A-Z]\w+Error\b)"
)
_OUTCOME = regex(
    r"(?i)\b(?:(?:verify|confirm|ensure|expect|observe|check that)\b|(?:should|must|pass(?:es)?|succeeds?"
    r"|returns?|prints?|shows?|exits?|appears?|see|(?:is|are|stays?) green)\b)|验证|确认|通过|预期"
)
_BY_HAND = regex(
    r"(?i)\bmanual(?:ly)?\b|\bvisual(?:ly)?\b|\b(?:click|visit|navigate|press|browser)\b|手动|手工"
    r"|^\W*(?:open|verify|confirm|check|can be (?:fully )?(?:tested|verified))\b"
)
_TEST_TASK = regex(
    r"(?i)\W*(?:(?:write|add|create|run|implement|update|extend|escribir)\b[^:.(]{0,40}?\btests?\b(?! (?:data"
    r"|fixture|util|helper|config|director|infra|setup|framework|env|dep))|(?:test|verify|validate|confirm)\b"
    r"|(?:unit|integration|contract|e2e|end-to-end|property|regression|manual|smoke|performance)"
    r"[\w -]{0,12} test|(?:final )?checkpoint\b|run `|运行 ?`|.{0,30}测试)"
)
_STEP = regex(r"(?i)(?:\[.?\] )?(?:step \d+\W+)?(?:run|verify|confirm|ensure all tests|re-?run)\b")
_AGAIN = regex(r"(?i)\bagain\b|\bre-?run\b")
_NEAR = 30
_BOX = regex(r"^\[.?\] ")


def read_proofs(
    lines: Iterable[Line], parsed: ParsedFeature, *, in_tests: bool
) -> Iterator[tuple[Proof, list[Field]]]:
    """Each proof among these lines, with the labels that it was given. Prose comes with none."""
    rows: list[list[Field]] = []
    waiting: list[Field] = []
    taken: set[Line] = set()
    testing: set[Line] = set()
    prose: list[Line] = []
    above: Line | None = None
    for line in lines:
        names = {one.name for one in line.fields}
        testing.update(line.walk() if "verify" in names else ())
        for one in line.fields:
            if one.name in OPENERS:
                rows.append([one, *waiting])
                waiting, above = [], None
            elif one.name == "for" and _comes_first(one, rows):
                waiting = [one]
            elif one.name in (*DETAILS, "for", "boundary", "indirect"):
                if one.name == "expected" and (opened := _unlabelled(line, above, rows)) is not None:
                    taken.update(field.node for field in opened)
                    rows.append([*opened, *waiting])
                    waiting = []
                rows[-1:] = [[*row, one] for row in rows[-1:]]
            taken.update(line.walk() if not one.value and one.name in (*OPENERS, *DETAILS) else ())
        if names & {*OPENERS, *DETAILS}:
            above = None
        elif line.lead or "verify" in names:
            prose.append(above := line)
    for line in prose:
        if line not in taken:
            yield from ((proof, []) for proof in _stated(line, is_test=in_tests or line in testing))
    yield from _with_controls([(proof, row) for row in rows if (proof := _labelled(row, parsed))])


def _comes_first(field: Field, rows: list[list[Field]]) -> bool:
    """`For:` stands after its proof's `Run:`, or before it: on the same line, or on one that holds it."""
    if not rows or _has(rows[-1], "for"):
        return True
    holds = any(one.name in OPENERS for line in field.node.walk() for one in line.fields)
    return holds and rows[-1][0].node is not field.node


def _has(row: list[Field], name: str) -> bool:
    return any(one.name == name for one in row)


def _fence(node: Line) -> list[str]:
    return fenced_commands(node, is_labelled=False) if node.code else []


def _unlabelled(line: Line, above: Line | None, rows: list[list[Field]]) -> list[Field] | None:
    """What opens the proof of an `Expected:` that has no `Run:`. None if it belongs to the last one."""
    is_waiting = bool(rows) and not _has(rows[-1], "expected")
    if is_waiting and (above is None or rows[-1][0].node is line):
        return None
    for one in filter(None, (line, above)):
        commands = quoted_commands(one.lead) if one is line else _fence(one) or quoted_commands(one.lead)
        if commands:
            return [Field("command", as_one(commands), one)]
    if is_waiting:
        return None
    if above and _AGAIN.search(above.lead) and rows:
        return [rows[-1][0]]
    said = line if line.lead else above
    return [Field("manual", said.lead, said)] if said and _BY_HAND.search(said.lead) else []


def _labelled(row: list[Field], parsed: ParsedFeature) -> Proof | None:
    first = row[0]
    proof = Proof(first.location, guard=first.name == "guard")
    if first.name in ("review", "manual"):
        proof.rubric, proof.boundary = first.text(), "human-review"
    elif first.name in ("run", "guard", "command"):
        proof.command = _command(first)
        if proof.command and not checks(proof.command):
            return None
    fill(proof, reversed(row), parsed)
    if first.name in ("run", "guard"):
        proof.expected = proof.expected or _outcome(first.value[first.value.find("`", 1) :])
    return proof


def _command(field: Field) -> str:
    if field.name == "command":
        return field.value
    if "`" in field.value:
        return labelled_command(field.value)
    fence = fenced_commands(field.node, is_labelled=True)
    return as_one(fence or [labelled_command(value) for value in field.values()])


def fill(proof: Proof, fields: Iterable[Field], parsed: ParsedFeature) -> None:
    """Give it what it lacks."""
    for one in fields:
        if one.name in DETAILS and not getattr(proof, DETAILS[one.name]):
            setattr(proof, DETAILS[one.name], one.text())
        elif one.name == "boundary" and not proof.boundary:
            proof.boundary = choice(one, BOUNDARIES, parsed) or ""
        elif one.name == "indirect":
            proof.indirect = one.value.lower().rstrip(".") not in ("no", "false")


def _with_controls(rows: list[tuple[Proof, list[Field]]]) -> list[tuple[Proof, list[Field]]]:
    """A step that expects failure is the negative control of the later run of the same tests."""
    kept = []
    for at, (proof, fields) in enumerate(rows):
        if not proof.command or not _FAILS.match(proof.expected):
            kept.append((proof, fields))
            continue
        greens = (later for later, _ in rows[at + 1 : at + _NEAR] if not _FAILS.match(later.expected))
        if green := next((one for one in greens if _includes(one.command, proof.command)), None):
            green.fails_when = green.fails_when or proof.expected
        else:
            kept.append((replace(proof, expected="", fails_when=proof.expected), fields[1:]))
    return kept


def _includes(wider: str, narrower: str) -> bool:
    """`pytest tests/a.py -q` runs what `pytest tests/a.py::test_b -v` does."""
    wide, narrow = ([word for word in one.split() if word[0] != "-"] for one in (wider, narrower))
    is_wider = bool(wide) and all(any(word.startswith(part) for word in narrow) for part in wide)
    tests = {word.partition("::")[0] for word in narrow}
    return is_wider or tests <= set(wide)


def _stated(node: Line, *, is_test: bool) -> Iterator[Proof]:
    if not is_test and not _STEP.match(node.lead):
        return
    said = next((one.value for one in node.fields if one.name == "verify"), "") or node.lead
    text = _BOX.sub("", said) if node.block.kind != "heading" else ""
    location = node.block.location
    if (fence := _fence(node)) and checks(as_one(fence)):
        yield Proof(location, command=as_one(fence), expected=_outcome(text))
    elif quoted_commands(text) or (is_test and text and not text.endswith(":") and text[0] != "|"):
        yield from_sentence(text, node)


def from_sentence(text: str, node: Line) -> Proof:
    proof = Proof(node.block.location, command=" && ".join(quoted_commands(text)), expected=_outcome(text))
    if not proof.command and _BY_HAND.search(text):
        proof.rubric, proof.boundary = text, "human-review"
    elif not proof.command:
        proof.expected = text
    return proof


def _outcome(text: str) -> str:
    """From the word that says what to see. `Verify` at the very start says nothing yet."""
    found = _OUTCOME.search(text, 1)
    return text[found.start() :].rstrip(":") if found else ""


def of_test_task(task: Task, node: Line) -> Proof | None:
    if not _TEST_TASK.match(task.title):
        return None
    return replace(from_sentence(task.title, node), tasks=[task.id])


def settle(labelled: list[Proof], stated: list[Proof], parsed: ParsedFeature) -> None:
    """Half a proof in prose is kept, for its findings, until whole ones cover the same work."""
    for proof in stated:
        proof.indirect |= not proof.boundary and is_static(proof.command)
    for proof in (*labelled, *stated):
        proof.boundary = proof.boundary or ("static" if is_static(proof.command) else "")
    whole = [proof for proof in (*labelled, *stated) if _is_whole(proof) and not proof.indirect]
    serving: dict[str, list[str]] = {}
    for task in parsed.tasks:
        for name in task.requirements:
            serving.setdefault(name, []).append(task.id)
    everything = [task.id for task in parsed.tasks]

    def work(proof: Proof) -> list[str]:
        if Targets(proof.tasks, proof.requirements).is_empty:
            return everything
        return proof.tasks or [task for name in proof.requirements for task in serving.get(name, [name])]

    proven = {task for proof in whole for task in work(proof)}
    kept = [proof for proof in stated if _is_whole(proof) or not (whole and proven.issuperset(work(proof)))]
    parsed.proofs += sorted([*labelled, *_without_repeats(kept)], key=lambda proof: proof.location)


def _without_repeats(stated: list[Proof]) -> Iterator[Proof]:
    """A list of cases to test, with no way to test them, is one proof that lacks its command."""
    lists: dict[tuple[str, ...], Proof] = {}
    for proof in stated:
        key = (*proof.tasks, "", *proof.requirements)
        if proof.command or proof.rubric or lists.setdefault(key, proof) is proof:
            yield proof
        else:
            lists[key].expected += f"; {proof.expected}"


def _is_whole(proof: Proof) -> bool:
    return bool((proof.command or proof.rubric) and proof.expected)
