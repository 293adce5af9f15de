"""The tasks of a one-file plan, with their files and their order."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from burden.core.lazy import regex
from burden.plan.reading.blocks import Block
from burden.plan.reading.dependencies import read_stated
from burden.plan.reading.feature import ParsedFeature, Task
from burden.plan.reading.order import Stage, order_stages, phase_of
from burden.plan.reading.outline import COLON, TODOS, Node
from burden.plan.reading.paths import paths_in
from burden.plan.reading.tasks import TaskEntry

_DONE = regex(r"(?i)✅|[(\[](?:done|completed?)[)\]]")
_LABEL = regex(
    r"(?i)(?:serves|files?|after|independent|why here|for|run|guard|review|expected|fails when|does not show"
    rf"|boundary|rollback|risk|depends on) ?{COLON}"
)
_OWN_ORDER = regex(rf"(?i)(?:^|[.;] )(?:after|independent) ?{COLON}|\[P\]|\(parallel\b")
_FILES = regex(
    r"(?i)(?:(?:new )?files?|create|modify|edit|update|delete|remove|test|文件|新建|创建|新增|修改|删除|测试)"
    rf"(?: ?\([^()]*\))? ?{COLON}"
)
_NOT_CHANGED = regex(
    rf"(?i)(?:run|guard|expected|references?|read|see|consumes|fails when|does not show) ?{COLON}"
)
_FILES_TO_CHANGE = regex(r"(?i)(?:\w+ )?files? (?:to (?:be )?(?:creat|modif|chang|edit|updat).*|changes)")
_OUTLINE = regex(r"(?i)(?:\w+ )?(?:approach|solution)")
_NUMBERED_ROW = regex(r"\| ?(?:[A-Za-z]{1,5}[ -]?)?(\d[\d.]{0,8}) ?\|")
_TASK_COLUMN = regex(r"(?i)\|(?:[^|]*\|)? ?(?:task|work item|action)s? ?\|")
_ORDER_TOPICS = ("implementation order", "execution order", "order of implementation", "order of work")
_FENCED_TASK = regex(r"#{2,4} Task (\d{1,4})\b")


def read_single_tasks(blocks: list[Block], nodes: list[Node], parsed: ParsedFeature, form: str) -> list[Node]:
    found = next(filter(None, _candidates(nodes, form)), [])
    stages = {(node.word, node.number): node for node in nodes if node.is_heading and node.word}
    entries = []
    for node, following, name in zip(found, [*found[1:], None], _names(found), strict=False):
        body = blocks[node.index + 1 : _end(node, following, blocks)]
        # `- [x] Milestone 2: ...` sums up the section of that name, and the first to do so stands for it.
        if not node.is_heading and (section := stages.pop((node.word, node.number), None)):
            body += blocks[section.index + 1 : section.end] if section not in node.above() else []
        headings = [above.block for above in node.above() if above.block.kind == "heading"][::-1]
        name, title = parsed.unique(name, node.block.location), node.title or node.block.text
        paths = _paths(node.block, body)
        parsed.tasks.append(
            Task(name, title, node.block.location, [], paths, _is_ticked(node), body, headings)
        )
        entries.append(TaskEntry(name, title, [node.block, *(b for b in body if b.kind != "code")], headings))
    read_stated([block for block in blocks if block.kind != "code"], entries, parsed)
    _complete_paths(blocks, parsed)
    _read_order_section(nodes, found, parsed)
    _read_order(found, parsed)
    known = {task.id for task in parsed.tasks}
    for block in blocks:
        if block.kind == "code" and (task := _FENCED_TASK.match(block.text)) and f"T{task[1]}" not in known:
            parsed.unplaced(block, "is inside a code block", "If it is no example, close the ``` above it.")
    return found


def _candidates(nodes: list[Node], form: str) -> Iterator[list[Node]]:
    """The ways to list tasks, surest first. A plan often tells its work twice, so only one of them counts."""
    yield [
        item for node in nodes if node.block.text == TODOS for item in node.children if item.box is not None
    ]
    if form == "execplan":
        yield _boxes([item for node in nodes if node.topic.lower() == "progress" for item in node.below()])
    shown, work = _shown_and_work(nodes)
    visible, working = set(shown), set(work)
    named = [node for node in nodes if node.word == "task" and node.block.kind == "heading"]
    firsts = {node.number: node for node in sorted(named, key=lambda one: (one in visible, -one.index))}
    # superpowers puts its first tasks straight under `## File Map`, and a later part may count from 1 again.
    earlier = (node for node in named if node.index < firsts[node.number].index)
    kept = {*visible, *firsts.values(), *(node for node in earlier if _boxes(list(node.below())))}
    yield _innermost([node for node in named if node in kept])
    yield _innermost([node for node in shown if node.word == "task" and node.is_heading])

    steps = {node for node in work if node.word == "step" and node.is_heading}
    work = [node for node in work if steps.isdisjoint(node.above())]
    yield _boxes(work)
    numbered = [node for node in work if node.is_heading and node.number]
    numbered = [node for node in numbered if (node.word or node.parent in working) and not _is_aspect(node)]
    headed = _innermost([node for node in numbered if node.block.kind == "heading"] or numbered)
    yield [task for node in headed for task in _tabled(node) or [node]]

    # In `## 2. Add the route`, a `Changes:` list is that task's detail.
    parts = {node for node in shown if node.is_heading and node.number and not node.is_work}
    sections = [node for node in work if node.topic and node.is_work and parts.isdisjoint(node.above())]
    rows = [row for node in sections for row in _own_items(node) if not _LABEL.match(row.title)]
    rows = list(dict.fromkeys(rows))
    yield [row for row in rows if row.block.number is not None]
    files = [node for node in nodes if _FILES_TO_CHANGE.fullmatch(node.topic)]
    yield [part for node in files for part in node.children if part.is_heading and part.number]
    yield _boxes(shown)
    yield _innermost(
        [part for node in sections for part in node.children if part.is_heading and part in working]
    )
    yield rows
    yield [row for node in sections for row in node.children if _NUMBERED_ROW.match(row.title)]
    yield _innermost([node for node in shown if node in parts])
    bare = [node for node in shown if node.is_outermost_item and not any(a.is_heading for a in node.above())]
    yield [node for node in bare if node.block.number is not None]
    yield [row for node in files for row in node.items()]
    yield bare


def _tabled(phase: Node) -> list[Node]:
    """The numbered rows of a phase's table of tasks. A table of anything else is its detail."""
    rows: list[Node] = []
    header: Node | None = None
    for node in phase.children if phase.word == "phase" else ():
        header = (header or node) if node.title.startswith("|") else None
        if header and _TASK_COLUMN.match(header.title) and (row := _NUMBERED_ROW.match(node.title)):
            node.number, node.title = row[1].rstrip("."), node.title[row.end() :].strip("| ")
            rows.append(node)
    return rows


def _is_aspect(node: Node) -> bool:
    """`2a` is detail of a `2.` that states work of its own, which would be lost if it were only a group."""
    parent = node.parent
    if not parent or parent.word or not node.number[-1].islower() or parent.number != node.number[:-1]:
        return False
    return not parent.children[0].is_heading


def _shown_and_work(nodes: list[Node]) -> tuple[list[Node], list[Node]]:
    """What lies in no side section, and what of that lies in a work section."""
    tops = [node for node in nodes if node.is_heading and not node.parent and node.is_work]
    outlines = {node for node in tops if _OUTLINE.fullmatch(node.topic)}
    # Beside `## Steps`, `## Approach` is only an outline of them.
    hidden = outlines if len(outlines) < len(tops) else set()
    working: set[Node] = set()
    for node in nodes:
        # Among the work, `### 5. Tests` is more of it.
        is_numbered_work = node.parent in working and node.is_heading and node.number
        if node in hidden or node.parent in hidden or (node.is_aside and not is_numbered_work):
            hidden.add(node)
        elif node.parent in working or ((node.topic or node.is_heading) and node.is_work):
            working.add(node)
    return [node for node in nodes if node not in hidden], [node for node in nodes if node in working]


def _own_items(section: Node) -> list[Node]:
    """Those before its first subheading, also under a caption."""
    rows = [
        row
        for child in section.children
        if not child.is_heading and not child.is_aside
        for row in (child.children if child.topic else [child])
    ]
    return [row for row in rows if row.block.kind == "item"]


def _boxes(nodes: list[Node]) -> list[Node]:
    boxed = [node for node in nodes if node.box is not None and node.title]
    return [node for node in boxed if all(above.box is None for above in node.above())]


def _innermost(nodes: list[Node]) -> list[Node]:
    outer = {above for node in nodes for above in node.above()}
    return [node for node in nodes if node not in outer]


def _names(found: list[Node]) -> list[str]:
    """The plan's own numbers if they tell its tasks apart, and otherwise their places."""
    is_todo = any(node.parent and node.parent.block.text == TODOS for node in found[:1])
    own = [node.number or str(node.block.number or "") for node in found]
    is_named = all(node.word == "task" for node in found)
    if not is_todo and (is_named or (all(own) and len(set(own)) == len(own))):
        return [f"T{number}" for number in own]
    return [f"T{number}" for number in range(1, len(found) + 1)]


def _end(node: Node, following: Node | None, blocks: list[Block]) -> int:
    end, limit = node.end, following.index if following else len(blocks)
    if node.word == "task" and node.is_heading:
        # A sample's headings can escape from its fence, and then the task's steps go on below them.
        steps = [at for at in range(end, limit) if re.match(r"\[.\] Step \d", blocks[at].text)]
        end = (
            next((at for at in range(steps[-1], limit) if blocks[at].kind == "heading"), limit)
            if steps
            else end
        )
    while not node.is_heading and end < limit:
        block = blocks[end]
        if block.kind != "code" and not (block.kind == "text" and _LABEL.match(block.text)):
            break
        end += 1
    return end


def _is_ticked(node: Node) -> bool:
    boxes = [node.box] if node.box is not None else [one.box for one in node.below() if one.box is not None]
    if boxes:
        return all(box in ("x", "X", "✓", "✅") for box in boxes)
    return _DONE.search(node.block.text) is not None


def _paths(own: Block, body: list[Block]) -> list[str]:
    """A task that lists its files has said which they are. Other tasks name them in passing."""
    texts = [block.text for block in body if block.kind != "code" and not _NOT_CHANGED.match(block.text)]
    listed = [
        path for text in texts if (label := _FILES.match(text)) for path in _listed(text[label.end() :])
    ]
    return list(dict.fromkeys(listed or (path for text in (own.text, *texts) for path in paths_in(text))))


def _listed(text: str) -> list[str]:
    """After the label even a bare name is a file. What follows a dash or a bracket is a remark."""
    names = re.split(r" [-\u2013\u2014] | \(|\uff08", text, maxsplit=1)[0]
    return [path for name in re.split(r"[,、]| and ", names) for path in paths_in(f"File: {name.strip()}")]


def _complete_paths(blocks: list[Block], parsed: ParsedFeature) -> None:
    """A task may call a file by its name alone, and leave the path to the plan's list of files."""
    pathless = [task for task in parsed.tasks if not task.paths]
    by_name = defaultdict(set)
    for block in blocks if pathless else ():
        for path in paths_in(block.text) if block.kind != "code" and "/" in block.text else ():
            if "/" in path:
                by_name[path.rpartition("/")[2]].add(path)
    for task in pathless:
        names = dict.fromkeys(re.findall(r"(?<![\w/.-])[\w-]++(?:\.\w+)+", task.title))
        task.paths += [path for name in names if len(by_name[name]) == 1 for path in by_name[name]]


def _read_order_section(nodes: list[Node], found: list[Node], parsed: ParsedFeature) -> None:
    """A numbered list that calls the tasks by number, or by the file that each one's title starts with."""
    section = next((node for node in nodes if node.topic and node.topic.lower() in _ORDER_TOPICS), None)
    if not section or any(section in node.above() for node in found):
        return
    waiting = {task.id: re.match(r"`?(?:[\w.-]+/)*([\w-]+)\.[a-z]", task.title) for task in parsed.tasks}
    stages = []
    for item in (one.block for one in section.children if one.block.number is not None):
        words = set(re.findall(r"[\w-]+", item.text))
        numbered = re.match(r"Task (\d+(?:\.\d+)*)", item.text)
        named = [
            name
            for name, file in waiting.items()
            if (name == f"T{numbered[1]}" if numbered else file and file[1] in words)
        ]
        waiting = {name: file for name, file in waiting.items() if name not in named}
        stages.append(Stage(named, item.location))
    order_stages(stages, parsed)


def warn_of_loose_boxes(nodes: list[Node], tasks: list[Node], parsed: ParsedFeature) -> None:
    """Once `Task N` headings are the tasks, a checkbox outside them is work that nothing grades."""
    if not tasks or tasks[0].word != "task" or not tasks[0].is_heading:
        return
    inside = {block.location for task in parsed.tasks for block in task.body}
    loose = [
        node
        for node in nodes
        if node.box is not None and node.index > tasks[0].index and node.block.location not in inside
    ]
    stated = {row.location for row in parsed.requirements}
    stated.update(one.location for row in parsed.requirements for one in row.criteria)
    for node in _boxes(loose):
        if node.block.location not in stated and not any(one.is_aside for one in node.above()):
            fix = "If it is work, move it under a task, or give it a `Task N` heading of its own."
            parsed.unplaced(node.block, "is a checkbox outside every task", fix)


def _read_order(found: list[Node], parsed: ParsedFeature) -> None:
    """Each numbered task or stage follows the one before, unless it gives an order of its own."""
    stated = set(parsed.dependencies)
    placed = {later for _, later in stated}
    placed |= {task.id for task in parsed.tasks if any(_OWN_ORDER.search(block.text) for block in task.body)}
    pairs = [(stage, task) for node, task in zip(found, parsed.tasks, strict=True) if (stage := _stage(node))]
    groups = [[task for _, task in group] for _, group in groupby(pairs, key=lambda pair: pair[0])]
    stages = (Stage([task.id for task in one], (phase_of(one[0]) or one[0]).location) for one in groups)
    order_stages(stages, parsed)
    for pair in [pair for pair in parsed.dependencies if pair[1] in placed and pair not in stated]:
        del parsed.dependencies[pair]


def _stage(node: Node) -> object:
    for one in (node, *node.above()):
        if one.word == "phase" and not one.is_heading:
            return one.number
        if one.number or one.block.number is not None:
            return one
    return None
