"""What a report says of cases that a model drafted, until a person accepts them."""

from collections.abc import Sequence
from typing import NamedTuple

from burden.core.findings import Rule
from burden.core.report import Report, count

MODEL_LABELLED = Rule(
    "MODEL-LABELLED",
    "A model drafted these cases from the skill's own text, and no person has said that they are right.",
    "Read each in evals/burden.yaml and delete its `modelLabelled` line, or accept them all with "
    "`burden skill accept`. Then run again, which repeats no trial.",
    "warning",
)
_MOST_NAMED = 3


class ModelLabelled(NamedTuple):
    """By their ids in the suite."""

    prompts: Sequence[str]
    tasks: Sequence[str]

    def __str__(self) -> str:
        kinds = ((self.prompts, "prompt"), (self.tasks, "task"))
        return " and ".join(count(len(names), kind) for names, kind in kinds if names)


def with_model_labels(report: Report, labelled: ModelLabelled) -> Report:
    """In the headline too, since a format may shorten its list of findings."""
    names = [*labelled.prompts, *labelled.tasks]
    if not names:
        return report
    shown = ", ".join(f"`{name}`" for name in names[:_MOST_NAMED])
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    finding = MODEL_LABELLED.finding(
        f"No person has accepted {labelled} that a model drafted: {shown}{more}."
    )
    return report._replace(
        headline=f"{report.headline} {labelled} {'is' if len(names) == 1 else 'are'} model-labelled.",
        findings=[*report.findings, finding],
        data={**report.data, "modelLabelled": {"prompts": [*labelled.prompts], "tasks": [*labelled.tasks]}},
    )
