"""A one-file plan as a tree of headings, captions and list items, and what its headings mean."""

import re
from collections.abc import Iterator

from msgspec import Struct, field

from burden.core.lazy import regex
from burden.plan.reading.blocks import Block

TODOS = "To-dos"
COLON = "[:\uff1a]"
BOX = regex(r"\[([ xX\-~/✓✅]?)\](?!\()\*? ?")

_TASK = (
    "task|tarea|tarefa|tâche|aufgabe|attività|zadanie|задача|görev|任务|任務|タスク|작업|태스크|work item|t"
)
_STEP = "step|paso|passo|étape|schritt|krok|шаг|bước|步骤|步驟|ステップ|手順|단계|change|fix|commit|pr"
_PHASE = (
    "phase|milestone|stage|part|wave|chunk|sprint|slice|workstream|fase|etapa|hito|meilenstein|jalon"
    "|этап|фаза|阶段|階段|里程碑|フェーズ|マイルストーン|m"
)
_NUMBER = (
    r"(?:[A-Z]-?)?\d{1,4}(?:\.\d{1,4}){0,4}[A-Za-z]?(?![A-Za-z\d])|[A-Z](?![\w'])|[一二三四五六七八九十]{1,3}"
)
_GAP = r"[\s:\uff1a.)\]、\-\u2013\u2014]*+"
_NAMED = regex(
    rf"\W{{0,6}}(?:\d{{1,4}}[.)] )?(?i:(?P<task>{_TASK})|(?P<step>{_STEP})|(?P<phase>{_PHASE}))"
    rf"(?:[ -]#?|(?![A-Za-z]))(?P<number>{_NUMBER})(?P<gap>{_GAP})"
)
_NUMBER_FIRST = regex(
    rf"\W{{0,6}}第? ?(?P<number>{_NUMBER}) ?(?:(?P<step>步|단계)|(?P<phase>阶段|階段))(?P<gap>{_GAP})"
)
_NUMBERED = regex(
    r"[^\w`]{0,6}(?P<number>[A-Z]?\d{1,3}(?:\.\d{1,3}){0,4}[a-z]?|[A-Z](?=[.)] )"
    r"|[一二三四五六七八九十]{1,3}(?=、))(?P<gap>[.):、\uff1a] ?|(?<=\.\d) |(?<=\.\d\d) "
    r"| [-\u2013\u2014] )(?!\d)"
)
_ASIDE = regex(
    r"(?i)(?:(?:final|manual|automated|key|open|known|current|existing|design|technical|global|potential"
    r"|post-\w+|pre-\w+|functional|non-functional|end-to-end|e2e|unit|integration|critical|important"
    r"|relevant) ){0,2}(?:(?:verif|validat|acceptance|success|risk|roll ?back|assumption|question"
    r"|non[- ]?goal|out[- ]of[- ]scope|reference|future|follow[- ]?up|prerequisite|self[- ]review|decision"
    r"|requirement|constraint|consideration|alternative|trade-?off|edge case|definition of done|done when"
    r"|exit criteria|not in scope|what we.{1,4} not|idempoten|surprises|outcomes|artifacts|hand-?off"
    r"|appendix|root cause|table of contents|dependenc|estimat|riesgo|risco|risque|risik|vérif|validaci"
    r"|validaç|criteri|critéri|critère|requisito|pruebas|objetivo|contexto|fuera de|провер|риск|требован"
    r"|критери|контекст)\w*|(?:tests?|testing|qa|context|background|overview|summary|goals?|objectives?"
    r"|purpose|problems?|notes?|scope|sources|state|findings|research|analysis|architecture|review|options?"
    r"|issues?|benefits|files?|timeline)\b|验证|驗證|验收|驗收|测试|測試|风险|風險|背景|目标|目標|需求|回滚"
    r"|参考|注意|概述|现状|検証|テスト|確認|リスク|概要|目的|要件|完了条件|受け?入れ?|검증|테스트|배경|목표"
    r"|개요|요구|위험|리스크)"
)
_WORK = regex(
    r"(?i)(?:[\w-]+ ){0,3}(?:tasks|task (?:list|breakdown)|steps|to-?dos?|to do|changes|phases|milestones"
    r"|work items|action items|work breakdown|implementation(?: \w+){0,2}|(?:execution|build) order"
    r"|plan(?: of work)?|step[- ]by[- ]step|changes (?:required|needed|to make|by file))|(?:proposed "
    r"|recommended )?(?:approach|solution|fix(?:es)?)|checklist|progress|work|execution|roadmap"
    r"|what to (?:implement|build|do|change)"
    r"|(?:\w+ ){0,2}(?:tareas|pasos|cambios|fases|tarefas|passos|etapas|tâches|étapes|aufgaben|schritte"
    r"|umsetzung\w*|änderungen|implementa(?:ción|ção)|implémentation|задачи|шаги|этапы|план|реализаци\w"
    r"|изменения)(?: \w+){0,2}|.{0,8}(?:任务|任務|步骤|步驟|实施|實施|实现|實作|改动|修改|変更|タスク|手順"
    r"|実装|ステップ|작업|구현|단계|변경).{0,5}"
)
_LATER = regex(r"(?i)(?:next|repro\w*|no) |.*\b(?:to reproduce|agent workflow)")
_ONLY_TO_READ = regex(r"(?i)\((?:for )?(?:reference|future|later|out of scope)\b")
_REMARK = regex(rf" ?_?[(\uff08].*|{COLON}.*| [-\u2013\u2014] .*")
_LONGEST_CAPTION = 40
_BELOW_HEADINGS = 7


class Node(Struct, eq=False):
    block: Block
    index: int
    """Its block's place in the file's blocks."""
    end: int
    """The place of the first block that is not its own."""
    parent: "Node | None" = None
    children: "list[Node]" = field(default_factory=list)
    is_heading: bool = False
    """A heading, or a line such as `**Step 1: ...**` that stands for one."""
    word: str = ""
    """`task`, `step` or `phase`, if such a word comes with its number."""
    number: str = ""
    title: str = ""
    """Without its box, word and number."""
    topic: str = ""
    """Of a heading or a caption: its title without a remark."""
    box: str | None = None

    @property
    def is_work(self) -> bool:
        return bool(self.word) or (bool(_WORK.fullmatch(self.topic)) and not self.is_aside)

    @property
    def is_aside(self) -> bool:
        """It is about the work, as Risks and Verification are. `Step 5: Tests` is work."""
        if self.word or not self.topic:
            return False
        return bool(_ASIDE.match(self.topic) or _LATER.match(self.topic) or _ONLY_TO_READ.search(self.title))

    def above(self) -> "Iterator[Node]":
        node = self.parent
        while node:
            yield node
            node = node.parent

    def below(self) -> "Iterator[Node]":
        waiting = self.children[::-1]
        while waiting:
            yield (node := waiting.pop())
            waiting += node.children[::-1]

    def items(self) -> "list[Node]":
        """The outermost list items, also those under its subheadings and captions."""
        return [node for node in self.below() if node.is_outermost_item]

    @property
    def is_outermost_item(self) -> bool:
        return self.block.kind == "item" and not (self.parent and self.parent.block.kind == "item")


def outline(blocks: list[Block]) -> list[Node]:
    """Every block but code, in order. The title is left out, since it encloses everything."""
    nodes: list[Node] = []
    stack: list[Node] = []
    title = _title(blocks)
    for index, block in enumerate(blocks):
        if block.kind == "code":
            continue
        node = _node(block, index, len(blocks))
        while stack and not _holds(stack[-1], node):
            stack.pop().end = index
        if block is title:
            continue
        if stack:
            node.parent = stack[-1]
            stack[-1].children.append(node)
        stack.append(node)
        nodes.append(node)
    return nodes


def _title(blocks: list[Block]) -> Block | None:
    first = [block for block in blocks if block.kind == "heading" and block.depth == 1]
    if not first:
        return None
    node = _node(first[0], 0, 0)
    has_peers = any(_node(block, 0, 0).word == node.word for block in first[1:])
    is_section = (node.word and has_peers) or node.topic.lower() in ("goal", "requirements", "tasks")
    return None if is_section else first[0]


def _node(block: Block, index: int, end: int) -> Node:
    node = Node(block, index, end, is_heading=block.kind == "heading")
    text = block.text.removeprefix("> ")
    if box := BOX.match(text):
        node.box, text = box[1], text[box.end() :]
    if block.kind == "item" and text.startswith("("):
        text = re.sub(r"^\(\d{4}-\d\d-\d\d[^()]{0,30}\) ?", "", text)  # An ExecPlan dates its progress.
    named = _NAMED.match(text) or (None if text.isascii() else _NUMBER_FIRST.match(text))
    # In prose, `Task 2 adds the column` only speaks of a task.
    if named and (node.is_heading or named["gap"].strip() or node.box is not None):
        node.word = next(word for word in ("task", "step", "phase") if named.groupdict().get(word))
        node.is_heading |= block.kind == "text" and block.depth == 0
    else:
        named = _NUMBERED.match(text) if block.kind != "text" else None
    node.number, node.title = (named["number"], text[named.end() :]) if named else ("", text)
    if node.is_heading or (block.kind == "text" and _is_caption(text)):
        node.topic = re.sub(r"^\W+|\W+$", "", _REMARK.sub("", node.title))
    return node


def _is_caption(text: str) -> bool:
    """A short line, such as `**Acceptance:**`, that names the list below it."""
    return len(text) <= _LONGEST_CAPTION and not re.search(rf"{COLON} ?\S|\.$", text)


def _level(node: Node) -> int:
    if node.block.text == TODOS:
        return 0  # Cursor appends it as `###`, whatever section comes last.
    return node.block.depth if node.block.kind == "heading" else _BELOW_HEADINGS + (node.word != "phase")


def _holds(owner: Node, node: Node) -> bool:
    if owner.is_heading:
        return not node.is_heading or _level(node) > _level(owner) > 0
    if node.is_heading:
        return False
    if owner.block.kind == "item":
        return node.block.depth > owner.block.depth
    return bool(owner.topic) and node.block.kind == "item" and node.block.depth >= owner.block.depth
