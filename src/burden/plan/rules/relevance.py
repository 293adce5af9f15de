"""Is the plan about its goal at all? Naming a clause's id costs nothing."""

from collections.abc import Iterable, Iterator

from burden.core.findings import Rule
from burden.core.words import words_in
from burden.plan.view import Fault, PlanIndex

GOAL_IGNORED = Rule(
    "GOAL-IGNORED",
    "The plan names the goal's clauses by id, and shares no word with any of them.",
    "Check that this is the plan for this goal. If it is, as in another language, "
    "use the goal's own words in a requirement.",
)
_STEM = 4
_FEWEST_TERMS = 4
"""A shorter goal is easily restated in other words."""


def ignored_goal(view: PlanIndex) -> Iterator[Fault]:
    if view.is_first_rubric:
        return
    clauses = [row.text for row in view.context.goal.clauses if row.id in view.required_clauses]
    if not set(_terms(clauses[:1])).isdisjoint(_terms(_texts(view))):  # The usual case, at less cost.
        return
    asked = set(_terms(clauses))
    if len(asked) >= _FEWEST_TERMS and asked.isdisjoint(_terms(_texts(view))):
        message = "No requirement, criterion, task or path shares a word with the clauses that they cover."
        yield Fault(GOAL_IGNORED, "/requirements/0", message)


def _texts(view: PlanIndex) -> Iterator[str]:
    for row in view.plan.requirements:
        yield row.statement
        yield from (one.text for one in row.criteria)
    for item in view.plan.work_items:
        yield from (item.title, *item.paths)


def _terms(texts: Iterable[str]) -> Iterator[str]:
    """The start of each word, so that its forms match."""
    return (word.removesuffix("s")[:_STEM] for text in texts for word in words_in(text))
