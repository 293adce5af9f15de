"""Where things go. Widths are percentages, so a drawing fits any screen while its marks keep their size."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from burden.core.figures import Interval, Node
from burden.render.html import limits

ROW = 60
"""Of a graph, in pixels. The style sheet has the same."""
_FARTHEST = 116
_ARROWS_INTO_A_NODE = 12


class Arrow(NamedTuple):
    path: str
    closes_cycle: bool
    width: int


class Layout(NamedTuple):
    nodes: list[Node]
    arrows: list[Arrow]
    arrows_left_out: int

    @property
    def width(self) -> int:
        return 10 + max((arrow.width for arrow in self.arrows), default=0)


def percent(value: float, low: float, high: float) -> str:
    return f"{100 * min(1, max(0, (value - low) / (high - low))):.2f}%"


def axis(row: Interval) -> Callable[[float], str]:
    given = (row.estimate, row.lower, row.upper, *(level.value for level in row.levels), *row.extent)
    values = [value for value in given if value is not None and math.isfinite(value)] or [0]
    low, high = min(values), max(values)
    margin = (high - low) * 0.12 or abs(high) or 1
    return lambda value: percent(value, low - margin, high + margin)


def layout(all_nodes: Sequence[Node]) -> Layout:
    """One node to a row, each below those that it waits for. Only a cycle makes an arrow point up."""
    ordered, cyclic = _topological_order(all_nodes)
    marked = [node._replace(problem="in a cycle") if node.id in cyclic else node for node in ordered]
    nodes = limits.keep(marked, limits.NODES)
    rows = {node.id: row for row, node in enumerate(nodes)}
    arrows = []
    for end, node in enumerate(nodes):
        starts = sorted({rows[name] for name in node.after if name in rows}, reverse=True)
        arrows += [_arrow(start, end) for start in starts[:_ARROWS_INTO_A_NODE]]
    return Layout(nodes, arrows, sum(len(set(node.after)) for node in ordered) - len(arrows))


def _arrow(start: int, end: int) -> Arrow:
    """The nodes begin at x = 0. A longer arrow bends farther to the left of them."""
    bend = round(_FARTHEST * (1 - 0.72 ** max(1, abs(end - start))))
    leaves, arrives = start * ROW + ROW // 2 + 8, end * ROW + ROW // 2 - 8
    return Arrow(f"M0 {leaves}C{-bend} {leaves} {-bend} {arrives} -2 {arrives}", start >= end, bend * 3 // 4)


def _topological_order(nodes: Sequence[Node]) -> tuple[list[Node], set[str]]:
    """Also the two ends of each edge that closes a cycle. graphlib gives no order where there is one."""
    by_id = {node.id: node for node in nodes}
    done: dict[str, Node] = {}
    cyclic: set[str] = set()
    for root, node in by_id.items():
        path = {} if root in done else {root: iter(node.after)}
        while path:
            name = next(reversed(path))
            before = next(path[name], None)
            if before is None:
                path.popitem()
                done[name] = by_id[name]
            elif before in path:
                cyclic |= {name, before}
            elif before in by_id and before not in done:
                path[before] = iter(by_id[before].after)
    return list(done.values()), cyclic
