"""Can the work be done in some order, and does the plan say why in that one?"""

from collections.abc import Iterator

from burden.core.findings import Rule
from burden.plan.model import Edge
from burden.plan.rules.links import bad_ids
from burden.plan.view import Fault, PlanIndex
from burden.plan.wording import is_missing, same_words

DEP_NODES = Rule(
    "DEP-NODES",
    "The graph's nodes are not exactly the work items, so it does not order all the work.",
    "List each work item's id once in `dependencies.nodes`, and nothing else.",
)
DEP_EDGE = Rule(
    "DEP-EDGE",
    "An edge is incomplete or repeated, or the work items do not agree with the edges.",
    "Join two work items once, give the edge a `type`, and list its id in `incomingEdges` of its `to` alone.",
)
DEP_CYCLE = Rule(
    "DEP-CYCLE",
    "Work items wait for each other, so none of them can start.",
    "Remove an edge of the cycle, or split one of its items.",
)
DEP_RATIONALE = Rule(
    "DEP-RATIONALE",
    "An order with no reasons cannot be reviewed, or safely changed.",
    "Say in the edge's `rationale` what the later item needs from the earlier.",
)
DEP_BOILERPLATE = Rule(
    "DEP-BOILERPLATE",
    "Two edges give the same reason word for word, which suggests that neither was thought about.",
    "Say what is particular to each edge.",
    "warning",
)
_LONGEST_SHOWN = 20


def nodes(view: PlanIndex) -> Iterator[Fault]:
    plan, listed = view.plan, set()
    for node in plan.dependencies.nodes:
        if node in listed or node not in view.work_items:
            problem = "is listed twice" if node in listed else "is no work item"
            yield Fault(DEP_NODES, "/dependencies/nodes", f"The node `{node}` {problem}.")
        listed.add(node)
    for index, item in enumerate(plan.work_items):
        if item.id not in listed:
            yield Fault(DEP_NODES, f"/workItems/{index}", f"{item.id} is not among the nodes.")
    yield from bad_ids(plan.work_items, "/workItems")
    yield from bad_ids(plan.dependencies.edges, "/dependencies/edges")


def edges(view: PlanIndex) -> Iterator[Fault]:
    incoming: dict[str, list[str]] = {}
    pairs = set()
    for index, edge in enumerate(view.plan.dependencies.edges):
        problems = [
            f"names `{end}`, which is no work item"
            for end in (edge.from_, edge.to)
            if end not in view.work_items
        ]
        if (edge.from_, edge.to) in pairs:
            problems.append(f"repeats the edge from {edge.from_} to {edge.to}")
        if not edge.type:
            problems.append("has no type: requires, data or ordering")
        for problem in problems:
            yield Fault(DEP_EDGE, f"/dependencies/edges/{index}", f"{edge.id} {problem}.")
        pairs.add((edge.from_, edge.to))
        incoming.setdefault(edge.to, []).append(edge.id)
    for index, item in enumerate(view.plan.work_items):
        expected = sorted(incoming.get(item.id, ()))
        if sorted(item.incoming_edges) != expected:
            message = f"The `incomingEdges` of {item.id} must be [{', '.join(expected)}]."
            yield Fault(DEP_EDGE, f"/workItems/{index}/incomingEdges", message)


def acyclic(view: PlanIndex) -> Iterator[Fault]:
    """Take away what waits for nothing. Walking back from anything that is left must come round."""
    waits_for: dict[str, set[str]] = {}
    followers: dict[str, set[str]] = {}
    for edge in view.plan.dependencies.edges:
        waits_for.setdefault(edge.to, set()).add(edge.from_)
        followers.setdefault(edge.from_, set()).add(edge.to)
    free = list(followers.keys() - waits_for.keys())
    while free:
        done = free.pop()
        for follower in followers.get(done, ()):
            waits_for[follower].remove(done)
            if not waits_for[follower]:
                del waits_for[follower]
                free.append(follower)
    if not waits_for:
        return
    node, walked = min(waits_for), dict[str, int]()
    while node not in walked:
        walked[node] = len(walked)
        node = min(waits_for[node])
    cycle = [node, *reversed(list(walked)[walked[node] :])]
    if len(cycle) > _LONGEST_SHOWN:
        cycle = [*cycle[: _LONGEST_SHOWN - 2], f"({len(cycle) - _LONGEST_SHOWN + 1:,} more)", node]
    yield Fault(DEP_CYCLE, "/dependencies/edges", f"There is a cycle: {' -> '.join(cycle)}.")


def reasons(view: PlanIndex) -> Iterator[Fault]:
    rows, faults = view.plan.dependencies.edges, []
    for index, edge in enumerate(rows):
        if is_missing(edge.rationale):
            faults.append(
                Fault(DEP_RATIONALE, f"/dependencies/edges/{index}/rationale", f"{edge.id} has no rationale.")
            )
    for index, item in enumerate(view.plan.work_items):
        if is_missing(item.dependency_reason):
            fix = "Say in `dependencyReason` why the item stands where it does, or why it is independent."
            faults.append(
                Fault(
                    DEP_RATIONALE,
                    f"/workItems/{index}/dependencyReason",
                    f"{item.id} gives no reason for its place.",
                    fix,
                )
            )
    faults += view.filler("dependencies") + view.filler("workItems", ending="/dependencyReason")
    yield from faults
    first: dict[str, int] = {}
    for index, edge in enumerate(() if faults else rows):
        if (earlier := first.setdefault(same_words(edge.rationale), index)) != index:
            if not view.is_first_rubric and _is_one_statement(edge, rows[earlier]):
                continue
            message = f"{edge.id} has the same rationale as {rows[earlier].id}."
            yield Fault(DEP_BOILERPLATE, f"/dependencies/edges/{index}/rationale", message)


def _is_one_statement(edge: Edge, other: Edge) -> bool:
    """Stated phases give many edges one reason, and so does one item's list of what it waits for."""
    return edge.type == other.type == "ordering" or edge.to == other.to or edge.from_ == other.from_
