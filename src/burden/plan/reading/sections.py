"""What a plan's labels and sections say of its requirements and tasks, in whichever form it is written."""

from collections.abc import Iterator
from typing import Literal

from burden.core import limits
from burden.core.lazy import regex
from burden.plan.reading import proofs, rows
from burden.plan.reading.blocks import Block, Location
from burden.plan.reading.feature import (
    Dependency,
    ParsedFeature,
    Proof,
    Requirement,
    Statement,
    Task,
    quote,
)
from burden.plan.reading.labels import Field, Line, lines_of, misspelt
from burden.plan.reading.references import References, Targets, names_in
from burden.plan.reading.rows import Row
from burden.plan.reading.vocabulary import BOUNDARIES, LABEL_UNREAD, RATINGS, choice, word_of

_SECTIONS = {
    "rollback": r"(?:[\w-]+ (?:and|&|/) |\w{2,8}[与和及](?=回滚))?(?:roll ?back|back-?out|reversión|回滚)",
    "recovery": r"migration (?:plan|path|strategy)|(?:idempotence (?:and|&) )?recovery$|rollout",
    "risks": r"(?:(?:key|known|technical|potential|main|open) )?(?:risks\b|riesgos"
    r"|risk(?: (?:assessment|analysis|register|management|(?:and |& )?mitigations?)\b|$)"
    r"|风险(?:$|[与和及评分]))",
    "tests": r"(?:(?:final|manual|automated|end-to-end) )?(?:verification|validation|testing|tests?|test plan"
    r"|how to (?:test|verify)|verificación|pruebas)"
    r"(?: (?:strategy|plan|steps|approach|checklist|commands)(?: (?:after|before) .+)?"
    r"|(?<=verification) log)?(?: (?:and|&|/) \w+)?(?: ?\(.*\))?$|(?:验证|测试)(?:策略|计划|方案)?$",
    "sources": r"sources$",
    "assumptions": r"(?:key )?assumptions\b|supuestos|假设",
    "questions": r"(?:open|unresolved|outstanding) questions?\b|questions$|preguntas abiertas",
    "non-goals": r"non[- ]?goals?\b|out[- ]of[- ]scope\b",
}
_SECTION = regex(r"(?i)[\W\d]{0,8}+(?:" + "|".join(f"({one})" for one in _SECTIONS.values()) + ")")
_OF_REQUIREMENTS = ("risk", "boundary", "covers", "sources", "decisions", "criterion")
_OF_TASKS = ("serves", "files", "after", "independent", "why here")
_OF_ROWS = ("when", "steps", "check", "mitigation", "irreversible", "compensation", "approved")
# No plan uses these words for anything else, so one that nothing reads is a mistake.
_OURS: tuple[str, ...] = (
    "serves",
    "why here",
    "fails when",
    "does not show",
    "for",
    "boundary",
    "compensation",
    "excludes",
)
_OURS += ("guard", "independent", "irreversible", "indirect", "decided")
_REASON = regex(r"(?i),? (?:because|since|as|so that|porque) |[:\u2013\u2014] | - |\uff0c?因为")
_EDGE_TYPE = regex(r"\((data|ordering)\)")
_NOBODY = regex(r"(?i)(?:none|nothing|n/a)\b")
_NAMES_WORK = regex(r"(?i)(?:[a-z]{1,12}[ -]?)?\d|all\b|every")
_CHECKED = regex(r" ?\((by review|not checkable)\)\.?$")
_QUOTED = regex(r"`([^`]+)`")
_STAGE = regex(r"(?i)\W{0,4}(?:((?:\w+ ){0,2}checkpoint\b|检查点)|(?:phase|fase|阶段) ?\d)")
_CHECKING = regex(r"(?i)\b(?:verif|validat|test)|验证")
_MOST_EDGES = 100_000

Owner = Task | Requirement


def read_fields(blocks: list[Block], parsed: ParsedFeature) -> None:
    """Call it once, with the blocks of all the plan's files, when its requirements and tasks are read."""
    _Reader(lines_of(blocks, parsed.outline), parsed).read()


class _Reader:
    def __init__(self, roots: list[Line], parsed: ParsedFeature) -> None:
        self._roots, self._parsed, self._references = roots, parsed, References(parsed)
        self._nodes = {node.block.location: node for root in roots for node in root.walk()}
        self._tasks = {task.id: task for task in parsed.tasks}
        self._requirements = {row.id: row for row in parsed.requirements}
        # Where one line is both, as a goal that is also the only step, it is read as the task.
        owners: list[Owner] = [*parsed.requirements, *parsed.tasks]
        self._all = owners
        self._owners = {owner.location: owner for owner in owners}
        self._bodies = {block.location: owner for owner in owners for block in owner.body}
        self._lines: dict[Location, list[Line]] = {owner.location: [] for owner in owners}
        self._defaults: dict[Location, list[Field]] = {}
        self._given: dict[Location, list[Field]] = {}
        self._for_every_proof: list[Field] = []
        self._labelled: list[Proof] = []
        self._stated: list[Proof] = []
        self._marked = {one.location: at for at, one in enumerate(parsed.questions)}
        self._read: set[Field] = set()
        self._reach = dict(self._checkpoints())

    def read(self) -> None:
        self._section(self._roots, None, [], Targets([], []))
        for owner in self._all:
            self._owner(owner)
        for proof in (*self._labelled, *self._stated):
            proofs.fill(proof, self._for_every_proof, self._parsed)
        proofs.settle(self._labelled, self._stated, self._parsed)
        self._merge_rollbacks()
        self._warn()

    def _checkpoints(self) -> Iterator[tuple[Location, list[str]]]:
        """A checkpoint with no task in it checks those above it. A phase with none checks nothing."""
        above: list[str] = []
        for location, node in self._nodes.items():
            if isinstance(owner := self._owners.get(location), Task):
                above.append(owner.id)
            elif (stage := _STAGE.match(node.lead)) and (node.is_title or stage[1]):
                inside = [line.block.location for line in node.walk()]
                if self._owners.keys().isdisjoint(inside):
                    tasks = list(above) if stage[1] or _CHECKING.search(node.lead) else []
                    yield from ((one, tasks) for one in inside)

    def _section(self, nodes: list[Line], owner: Owner | None, defaults: list[Field], scope: Targets) -> None:
        """Hand each line to its task or requirement, and read the others as the section's own."""
        loose: list[Line] = []
        defaults, is_opening = list(defaults), True
        pending = [(node, owner) for node in reversed(nodes)]
        while pending:
            node, outer = pending.pop()
            location = node.block.location
            own = self._owners.get(location)
            holder = own or self._bodies.get(location) or outer
            if own:
                self._defaults[location], is_opening = defaults, False
            elif inner := _kind(node):
                self._special(inner, node, holder, defaults, _targets(holder) if holder else scope)
                continue
            elif node.block.kind == "heading" and not holder:
                self._section(node.children, None, defaults, self._scope(node) or scope)
                continue
            if not self._is_shared(node, ""):
                (self._lines[holder.location] if holder else loose).append(node)
                if not holder and is_opening and not node.lead:
                    defaults = [*node.fields, *defaults]
                    # The goal's clauses stand in no section, so a label for the whole plan is their default.
                    for row in (
                        self._requirements.values() if self._parsed.from_goal and scope.is_empty else ()
                    ):
                        self._defaults[row.location] = [*self._defaults.get(row.location, ()), *node.fields]
            pending += [(child, holder) for child in reversed(node.children)]
        self._loose(loose, scope, "")

    def _scope(self, heading: Line) -> Targets | None:
        """A phase's tasks. The section that holds them all stands for the plan."""
        found = (self._owners.get(node.block.location) for node in heading.walk())
        tasks = [owner.id for owner in found if isinstance(owner, Task)]
        return Targets(tasks, []) if 0 < len(tasks) < len(self._tasks) else None

    def _is_shared(self, node: Line, kind: str) -> bool:
        """`For: Tasks 2-5. Serves: R1` gives its labels to each one named."""
        if node.lead or not node.fields or node.fields[0].name != "for":
            return False
        given = [one for line in node.walk() for one in line.fields]
        is_proof = any(one.name in proofs.OPENERS for one in given)
        shared = [one for one in given if one.name in (*_OF_REQUIREMENTS, *_OF_TASKS)]
        shared = [one for one in shared if one.name != "boundary" or not (is_proof or kind == "tests")]
        if not shared:
            return False
        targets = self._for(node.fields[0])
        named: list[Owner] = [self._tasks[name] for name in targets.tasks]
        for owner in named + [self._requirements[name] for name in targets.requirements]:
            self._given.setdefault(owner.location, []).extend(shared)
        return not is_proof

    def _for(self, field: Field) -> Targets:
        self._read.add(field)
        return self._references.named(field)

    def _loose(self, lines: list[Line], scope: Targets, kind: str) -> None:
        defaults: list[Field] = []
        while lines and not lines[0].lead and lines[0].fields and kind == "tests":
            if any(one.name in (*proofs.OPENERS, "for", "verify") for one in lines[0].fields):
                break
            defaults += lines.pop(0).fields
        self._read.update(defaults)
        self._for_every_proof += defaults if scope.is_empty else []
        if kind == "tests" or not scope.is_empty:
            self._proofs(lines, scope, defaults, in_tests=kind == "tests")
        else:  # A design's `Validation:` is of input, and its `Expected:` of anything.
            opens = (at for at, line in enumerate(lines) for one in line.fields if one.name in proofs.OPENERS)
            self._proofs(lines[next(opens, len(lines)) :], scope, defaults, in_tests=False)
        self._inline_rows(lines, scope)

    def _proofs(self, lines: list[Line], scope: Targets, defaults: list[Field], *, in_tests: bool) -> bool:
        found = False
        for proof, fields in proofs.read_proofs(lines, self._parsed, in_tests=in_tests):
            self._read.update(fields)
            targets = self._targets(fields, scope)
            is_unaimed = targets is not None and targets.is_empty and all(one.name != "for" for one in fields)
            if is_unaimed and (reach := self._reach.get(proof.location)) is not None:
                targets = Targets(reach, []) if reach else None
                for one in () if reach else fields[:1]:
                    self._unread(one, "follows no task", "Say what it proves with `For:`.")
            if targets is not None:
                proof.tasks, proof.requirements = map(list, targets)
                proofs.fill(proof, defaults, self._parsed)
                is_labelled = any(one.name in proofs.OPENERS for one in fields)
                (self._labelled if is_labelled else self._stated).append(proof)
                found = True
        return found

    def _targets(self, fields: list[Field], scope: Targets) -> Targets | None:
        """None if `For:` names nothing that exists: a row must not grow to cover the whole plan by a slip."""
        named = next((one for one in fields if one.name == "for"), None)
        targets = self._for(named) if named else scope
        return None if named and targets.is_empty else targets

    def _special(
        self, kind: str, node: Line, owner: Owner | None, defaults: list[Field], scope: Targets
    ) -> None:
        scope = scope if owner or kind == "tests" else Targets([], [])
        inner = [child for child in node.children if self._stands_apart(child, kind)]
        own = [child for child in node.children if child not in inner]
        self._section(inner, owner, defaults, scope)
        if kind == "tests":
            if node.code:
                self._proofs([node], scope, [], in_tests=True)
            lines = [line for child in own for line in child.walk() if not self._is_shared(line, kind)]
            self._loose(lines, scope, kind)
            return
        if kind in ("rollback", "recovery"):
            lines = [line for child in own for line in child.walk()]
            is_labelled = any(one.name == "check" for line in lines for one in line.fields)
            found = rows.rollback_rows(own) if kind == "rollback" or is_labelled else rows.going_back(own)
            if kind == "rollback" and not found:  # It may be all in a fence, as commands or a diagram.
                steps = [line for line in node.code if line[:1].isalnum() or line.startswith(("$", ".", "/"))]
                found = [Row("", node.block.location, [], steps)] if steps else []
            self._inline_rows([] if kind == "rollback" or is_labelled else lines, scope)
            for row in found:
                self._rollback(row, scope)
            return
        for row in rows.rows_of(own, []):
            self._read.update(row.fields)
            if (targets := self._targets(row.fields, scope)) is not None:
                self._row(kind, row, targets)

    def _stands_apart(self, node: Line, kind: str) -> bool:
        """A section may hold tasks, or a section of another kind."""
        if _kind(node) not in ("", kind):
            return True
        return any(line.block.location in self._owners for line in node.walk())

    def _row(self, kind: str, row: Row, targets: Targets) -> None:
        parsed = self._parsed
        if kind == "risks":
            parsed.risks.append(rows.risk_of(row, targets))
        elif kind == "sources":
            parsed.citations += filter(None, [rows.citation_of(row, targets.requirements)])
        elif kind == "assumptions":
            name = f"AS{len(parsed.assumptions) + 1}"
            parsed.assumptions.append(rows.statement_of(row, name, parsed, is_assumed=True))
        elif kind == "questions" and not row.text.startswith("~~"):
            at = self._marked.get(row.location, len(parsed.questions))
            if at < len(parsed.questions):  # Its words are those inside its `[NEEDS CLARIFICATION]`.
                row = row._replace(text=parsed.questions[at].text)
            parsed.questions[at : at + 1] = [rows.statement_of(row, f"Q{at + 1}", parsed, is_assumed=False)]
        elif kind == "non-goals":
            parsed.non_goals = [
                one._replace(text=row.text, approved=row.name("approved"), excludes=row.name("excludes"))
                if one.location == row.location
                else one
                for one in parsed.non_goals
            ]

    def _rollback(self, row: Row, scope: Targets) -> None:
        self._read.update(row.fields)
        targets = self._targets(row.fields, scope)
        if targets is None:
            return
        wanted = set(targets.requirements)
        tasks = targets.tasks or [
            one.id for one in self._parsed.tasks if wanted.intersection(one.requirements)
        ]
        if tasks or targets.is_empty:
            self._parsed.rollbacks.append(rows.rollback_of(row, list(tasks)))

    def _inline_rows(self, lines: list[Line], scope: Targets) -> None:
        """`Rollback: ...` or `Risk: ...` on a line, with the labels that follow it."""
        fields = [one for line in lines for one in line.fields]
        starts = [at for at, one in enumerate(fields) if one.name == "rollback" or _is_risk_row(one)]
        for start, end in zip(starts, [*starts[1:], len(fields)], strict=False):
            first = fields[start]
            row = Row(first.text(), first.location, [first], [])
            row.fields.extend(one for one in fields[start + 1 : end] if one.name in _OF_ROWS)
            if first.name == "rollback":
                self._rollback(row, scope)
            else:
                self._read.update(row.fields)
                self._parsed.risks.append(rows.risk_of(row, scope))
        # Work that cannot be undone needs leave, whether or not it comes with a rollback.
        for one in fields:
            if one.name == "irreversible" and one not in self._read:
                kept = [other for other in fields if other.name in ("approved", "compensation")]
                if (row := Row("", one.location, [one, *kept], [])).is_irreversible:
                    self._rollback(row, scope)
                self._read.add(one)

    def _merge_rollbacks(self) -> None:
        """What several places say of the whole plan's rollback is one rollback. The fullest leads."""
        general = [row for row in self._parsed.rollbacks if not row.tasks]
        general.sort(key=lambda row: -sum(map(bool, (row.trigger, row.steps, row.check))))
        for other in general[1:]:
            first = general[0]
            first.trigger, first.check = first.trigger or other.trigger, first.check or other.check
            first.steps += [step for step in other.steps if step not in (*first.steps, first.check)]
            first.irreversible |= other.irreversible
            first.compensation = first.compensation or other.compensation
            first.approved = first.approved or other.approved
        self._parsed.rollbacks = [row for row in self._parsed.rollbacks if row.tasks] + general[:1]

    def _owner(self, owner: Owner) -> None:
        lines = self._lines[owner.location] if self._owners[owner.location] is owner else []
        own = [one for line in lines for one in line.fields if not _is_risk_row(one)]
        given = own + self._given.get(owner.location, [])
        names = {one.name for one in given} | ({"after", "independent"} & _order_names(given))
        defaults = self._defaults.get(owner.location, [])
        for one in defaults:
            if one.name not in names:
                given.append(one)
                names.add(one.name)
        has_proof = self._proofs(lines, _targets(owner), defaults, in_tests=False)
        self._read.update(one for one in defaults if one.name in (*proofs.DETAILS, "boundary"))
        self._inline_rows(lines, _targets(owner))
        if isinstance(owner, Requirement):
            self._requirement(owner, lines, given)
            return
        self._task(owner, given)
        node = self._nodes.get(owner.location)
        if node and not has_proof and (proof := proofs.of_test_task(owner, node)):
            proofs.fill(proof, defaults, self._parsed)
            self._stated.append(proof)
        elif not has_proof and (run := next((one for one in own if one.name in ("run", "guard")), None)):
            fix = "Add a command that fails until the task is done, such as its test."
            self._unread(run, "checks nothing, so this task has no proof of its own", fix)

    def _requirement(self, row: Requirement, lines: list[Line], fields: list[Field]) -> None:
        labels = {line.block.location for line in lines if line.fields and not line.lead}
        for line in lines:
            if line.fields and line.fields[0].name not in ("when", "verify", "expected"):
                row.text = _without(row.text, line)
        criteria = list(self._criteria(row, lines, labels))
        for one in fields:
            self._read.update([one] if one.name in _OF_REQUIREMENTS else [])
            if one.name == "risk":
                row.risk = row.risk or choice(one, RATINGS, self._parsed) or ""
            elif one.name == "boundary":
                row.boundary = row.boundary or choice(one, BOUNDARIES, self._parsed) or ""
            elif one.name in ("covers", "sources", "decisions"):
                names = [name for value in one.values() for name in names_in(value)]
                getattr(row, one.name).extend(name for name in names if " " not in name)
                if any(" " in name for name in names):
                    self._unread(one, "is not a list of ids or paths", "Separate them with commas.")
            elif one.name == "criterion":
                criteria.append(Statement(f"{row.id}.c{len(criteria) + 1}", one.text(), one.location))
        row.criteria = [_with_check(one) for one in criteria]

    def _criteria(self, row: Requirement, lines: list[Line], labels: set[Location]) -> Iterator[Statement]:
        """A label's line is no criterion, though the form's reader took it for one."""
        for one in row.criteria:
            node = self._nodes.get(one.location)
            if node and one.location in labels and node.fields[0].name != "when":
                continue
            yield one._replace(text=_without(one.text, node)) if node and node.lead else one
        if not row.criteria and lines and lines[0].block.kind == "item":
            items = [child for child in lines[0].children if child.lead and child in lines]
            for number, child in enumerate(items, 1):
                yield Statement(f"{row.id}.{number}", child.lead, child.block.location)

    def _task(self, task: Task, fields: list[Field]) -> None:
        reasons: list[str] = []
        for one in fields:
            self._read.update([one] if one.name in _OF_TASKS else [])
            if one.name == "serves":
                task.requirements += self._references.named(one, kind="requirement").requirements
            elif one.name == "files" and one.value:
                paths = _QUOTED.findall(one.value) or names_in(one.value)
                task.paths += [
                    path.removeprefix("./").rstrip("/") or "." for path in paths if " " not in path
                ]
            elif one.name == "after":
                reasons += self._after(task, one)
            elif one.name in ("independent", "why here"):
                reasons.insert(0, one.text())
            elif one.name == "risk" and (rating := choice(one, RATINGS, self._parsed)):
                for row in filter(None, map(self._requirements.get, task.requirements)):
                    row.risk = max(row.risk or rating, rating, key=RATINGS.index)
        task.requirements[:], task.paths[:] = dict.fromkeys(task.requirements), dict.fromkeys(task.paths)
        task.reason = reasons[0] if reasons else task.reason
        if (node := self._nodes.get(task.location)) and node.lead:
            task.title = _without(task.title, node)

    def _after(self, task: Task, field: Field) -> list[str]:
        """Plans also write `After:` opposite `Before:`, to show a change."""
        names, *reason = _REASON.split(field.value, maxsplit=1)
        if _NOBODY.match(names):
            return reason
        if not _NAMES_WORK.match(names):
            if field.value and not any(block.text.startswith("Before") for block in task.body):
                self._unread(field, "names no task", "Write it as `After: Task 1, because ...`.")
            return []
        marked = _EDGE_TYPE.search(names)
        kind: Literal["requires", "data", "ordering"] = (
            "requires" if not marked else "data" if marked[1] == "data" else "ordering"
        )
        edges = self._parsed.dependencies
        for earlier in self._references.named(field, names).tasks:
            if earlier != task.id:
                edges[earlier, task.id] = Dependency(kind, "".join(reason), field.location)
        if len(edges) > _MOST_EDGES:
            raise limits.exceeded(f"{_MOST_EDGES:,} dependencies in a plan", *field.location)
        return reason

    def _warn(self) -> None:
        for node in self._nodes.values():
            if slip := misspelt(node):
                fix = f"Did you mean `{slip[1]}:`?"
                self._parsed.warn(LABEL_UNREAD, f"`{slip[0]}:` is no label.", node.block.location, fix)
            for one in node.fields:
                is_rating = one.name == "risk" and word_of(one) in RATINGS
                is_ours = one.name in _OURS or is_rating or node.fields[0].name == "for"
                if is_ours and not node.lead and one not in self._read:
                    self._unread(one, "belongs to nothing here")

    def _unread(self, field: Field, why: str, fix: str | None = None) -> None:
        written = quote(f"{field.name.capitalize()}: {field.value}")
        self._parsed.warn(LABEL_UNREAD, f"{written} {why}.", field.location, fix)


def _kind(node: Line) -> str:
    """Of the section that a heading opens, or a line such as `Risks:`."""
    match = _SECTION.match(node.lead.rstrip(": ")) if node.is_title else None
    return list(_SECTIONS)[match.lastindex - 1] if match and match.lastindex else ""


def _targets(owner: Owner) -> Targets:
    return Targets([owner.id], []) if isinstance(owner, Task) else Targets([], [owner.id])


def _order_names(fields: list[Field]) -> set[str]:
    """A task that states its own place takes neither kind of default."""
    return {"after", "independent"} if any(one.name in ("after", "independent") for one in fields) else set()


def _is_risk_row(field: Field) -> bool:
    """`Risk:` and one word is a rating. With a sentence, it is a risk."""
    return field.name == "risk" and word_of(field) not in RATINGS and word_of(field).count("-") > 1


def _without(text: str, node: Line) -> str:
    """Less the labelled part of a line that it was made from."""
    labelled = node.block.text[len(node.lead) :].strip()
    return (text.replace(labelled, "").strip(" ;") or text) if node.fields else text


def _with_check(criterion: Statement) -> Statement:
    mark = _CHECKED.search(criterion.text)
    if not mark:
        return criterion
    text = criterion.text[: mark.start()]
    return criterion._replace(
        text=text, check="human-rubric" if mark[1] == "by review" else "not-machine-checkable"
    )
