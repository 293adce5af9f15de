"""The order that a plan's layout gives its tasks: waves, phases, numbered groups and `[P]` marks."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise, product
from typing import NamedTuple

from burden.core.lazy import regex
from burden.plan.reading.blocks import Block, Location
from burden.plan.reading.feature import IMPORT_REF_UNKNOWN, Dependency, IdIndex, ParsedFeature, Task
from burden.plan.reading.requirements import STORY

_PHASE = regex(
    r"(?i)\W{0,4}(?:(?:phase|stage|step|wave|milestone|sprint|fase|etapa|étape|фаза|этап|giai đoạn"
    r"|阶段|階段|フェーズ|단계) ?(?:\d|[A-Z]\b|[IVX]+\b|[一二三四五六七八九十])"
    r"|第.{1,3}(?:阶段|階段|步)|\d{1,3}(?:[.)、:]| |단계)|final phase)"
)
_OF_STORY = regex(rf"(?<![A-Za-z]){STORY}(\d{{1,9}})")
_STORY_NEEDS = regex(
    rf"{STORY}(\d{{1,9}})(?: ?\([^()]*+\))?[:\uff1a]? ?(?i:depends on|requires|(?:can start )?after|依赖) ?"
    rf"((?>(?:{STORY}\d{{1,9}}(?:,? and |, ?| ?[+&/] ?)?)+))"
)
_NUMBERED = regex(r"(?:\[.{0,3}\]\*? ?)?(?:Task )?\d")
_PARALLEL = regex(r"\[P\]|\(P\)")
_WAVE = regex(r'"tasks" ?: ?\[([^\[\]]*+)\]')
_OBJECT = regex(r"\{[^{}]*+\}")
_NEEDS = regex(r'"(?:dependsOn|depends_on|dependencies)" ?: ?\[([^\[\]]*+)\]')
_OWN_ID = regex(r'"(?:wave|id)" ?: ?"?([^",}]++)')
_WAVE_MEMBER = regex(r'(?:^|,) ?(?:\{ ?"id" ?: ?)?"?(?:Task )?T?([A-Z]*+\.?\d[\w.]*+)')


class Stage(NamedTuple):
    """Tasks with no order among them."""

    tasks: list[str]
    location: Location


def order_stages(stages: Iterable[Stage], parsed: ParsedFeature) -> None:
    """Each stage follows the one before it."""
    _add(pairwise(stage for stage in stages if stage.tasks), parsed)


def _add(steps: Iterable[tuple[Stage, Stage]], parsed: ParsedFeature) -> None:
    """Every pair would be m times n edges. These m + n - 1 give each task a place, and all are true."""
    following: dict[str, list[str]] = {}
    for earlier, later in parsed.dependencies:
        following.setdefault(earlier, []).append(later)
    implied = {
        pair: after.location
        for before, after in steps
        for pair in (*product(before.tasks, after.tasks[:1]), *product(before.tasks[-1:], after.tasks))
        if pair not in parsed.dependencies
    }
    place = {task.id: at for at, task in enumerate(parsed.tasks)}
    may_loop = any(
        place.get(one, 0) >= place.get(other, 0) for one, other in (*parsed.dependencies, *implied)
    )
    for (earlier, later), location in implied.items():
        # What the author states wins over the layout, so the layout never closes a cycle.
        if not (may_loop and _leads_to(later, earlier, following)):
            parsed.dependencies[earlier, later] = Dependency("ordering", "", location)
            following.setdefault(earlier, []).append(later)


def _leads_to(start: str, goal: str, following: dict[str, list[str]]) -> bool:
    seen, waiting = {start}, [start]
    while waiting and goal not in seen:
        fresh = set(following.get(waiting.pop(), ())) - seen
        seen |= fresh
        waiting += fresh
    return goal in seen


def read_order(blocks: list[Block], parsed: ParsedFeature) -> None:
    """Call it after the stated dependencies are read."""
    if _read_waves(blocks, parsed):
        return
    lines = {block.location for block in blocks if _PARALLEL.search(block.text)}
    parallel = {task.id for task in parsed.tasks if task.location in lines}
    if parallel or any(map(phase_of, parsed.tasks)):
        needs = {
            match[1]: _OF_STORY.findall(match[2])
            for block in blocks
            if (match := _STORY_NEEDS.match(block.text))
        }
        _add(_phase_steps(parsed.tasks, parallel, needs), parsed)
    else:
        order_stages(_numbered_groups(blocks, parsed.tasks), parsed)


def _read_waves(blocks: list[Block], parsed: ParsedFeature) -> bool:
    """Kiro's graph. It is matched and not parsed, so that a comment or a stray comma loses nothing."""
    code = [block for block in blocks if block.kind == "code"]
    start = next((at for at, block in enumerate(code) if '"waves"' in block.text), len(code))
    text = " ".join(block.text for block in code[start:])
    lists = _WAVE.findall(_NEEDS.sub("", text))
    if not lists:
        return False
    known, location = IdIndex(task.id for task in parsed.tasks), code[start].location
    parts: dict[str, list[str]] = {}
    for task in parsed.tasks:
        parts.setdefault(task.id.rpartition(".")[0], []).append(task.id)

    def stage(listed: str) -> Stage:
        members = []
        for name in _WAVE_MEMBER.findall(listed.strip()):
            if not (found := known.between(f"T{name}", f"T{name}")):
                parsed.warn(IMPORT_REF_UNKNOWN, f"There is no task {name}.", location)
            members += [*found, *parts.get(f"T{name}", [])]
        return Stage(members, location)

    stated = [(stage(earlier), stage(later)) for earlier, later in _depends_on(text)]
    placed = {name for _, later in stated for name in later.tasks}
    waves = [wave for wave in map(stage, lists) if wave.tasks]
    steps = [(before, after) for before, after in pairwise(waves) if not placed.issuperset(after.tasks)]
    _add([*stated, *steps], parsed)
    # Kiro leaves its checkpoints out. Each follows what is written before it, and holds up no wave.
    listed = {name for wave in waves for name in wave.tasks}
    leaves = [Stage([task.id], task.location) for task in parsed.tasks if task.id not in parts]
    pairs = enumerate(pairwise(leaves))
    _add(
        (
            pair
            for at, pair in pairs
            if pair[1].tasks[0] not in listed or (not at and pair[0].tasks[0] not in listed)
        ),
        parsed,
    )
    return True


def _depends_on(text: str) -> Iterator[tuple[str, str]]:
    """Earlier and later tasks, as written. `dependsOn` names waves if it can throughout, or else tasks."""
    waves: dict[str, str] = {}
    rows: list[tuple[list[str], str]] = []
    names_waves = True
    for one in _OBJECT.findall(text):
        own, members, needs = _OWN_ID.search(one), _WAVE.search(one), _NEEDS.search(one)
        if members and needs:
            rows.append((re.findall(r'[^", ][^",]*', needs[1].strip()), members[1]))
            names_waves &= all(name in waves for name in rows[-1][0])
        elif own and needs:
            yield needs[1], own[1]
        if members:
            waves[own[1].strip() if own else str(len(waves) + 1)] = members[1]
    for names, later in rows:
        yield from ((waves[name], later) for name in names) if names_waves else [(",".join(names), later)]


def phase_of(task: Task) -> Block | None:
    """The file's title may start like a phase, and is then the only one."""
    phases = [heading for heading in task.headings if _PHASE.match(heading.text)]
    return next((heading for heading in phases if heading.depth > 1), phases[0] if phases else None)


def _phase_steps(
    tasks: list[Task], parallel: set[str], needs: dict[str, list[str]]
) -> Iterator[tuple[Stage, Stage]]:
    """Spec Kit's stories are independent: each follows the shared phase above, and the next awaits all."""
    shared: list[Stage] = []
    stories: list[Stage] = []
    ends: dict[str, Stage] = {}
    for phase, members in groupby(tasks, phase_of):
        if phase is None and not parallel:
            continue
        stages = _stages(list(members), parallel, phase)
        numbers = _OF_STORY.findall(phase.text) if phase else []
        is_story = bool(numbers) and not any(number in ends for number in numbers)
        yield from (
            (ends[name], stages[0]) for number in numbers for name in needs.get(number, []) if name in ends
        )
        ends |= dict.fromkeys(numbers, stages[-1])
        yield from ((end, stages[0]) for end in (shared if is_story else stories or shared))
        yield from pairwise(stages)
        if is_story:
            stories.append(stages[-1])
        else:
            shared, stories = [stages[-1]], []


def _stages(tasks: list[Task], parallel: set[str], phase: Block | None) -> list[Stage]:
    """Where some tasks are marked `[P]`, the others run one at a time. A subheading ends a run of marks."""
    if phase and not parallel:
        return [Stage([task.id for task in tasks], phase.location)]
    runs = [list(run) for _, run in groupby(tasks, lambda t: t.headings if t.id in parallel else t.id)]
    return [
        Stage([task.id for task in run], (phase if phase and run is runs[0] else run[0]).location)
        for run in runs
    ]


def _numbered_groups(blocks: list[Block], tasks: list[Task]) -> Iterator[Stage]:
    """Task 2, with 2.1 and 2.2, follows task 1. An id such as `T002` is only a name."""
    lines = {block.location for block in blocks if block.number or _NUMBERED.match(block.text)}
    numbered = [task for task in tasks if task.location in lines]
    for _, members in groupby(numbered, lambda task: task.id.partition(".")[0]):
        group = list(members)
        yield Stage([task.id for task in group], group[0].location)
