"""How far a judge agrees with people, and whether that earns it a vote."""

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec

from burden.core.digests import DIGEST_PATTERN, digest_document
from burden.core.documents import is_yaml, json_bytes, read_document
from burden.core.files import write_bytes
from burden.core.findings import Finding, Rule
from burden.core.intervals import Z_95, wilson
from burden.core.model_judge.labels import LabelKey
from burden.core.model_judge.model import Answer, JudgeId, Labeller, Labels, Material
from burden.core.report import count
from burden.core.status import Status, worst
from burden.core.typed import StrictModel, convert_versioned

MAX_WRONG_PASSES = 0.2
"""The default floor, on the upper bound of the rate."""
MIN_RIGHT_PASSES = 0.5
"""A judge that passes nothing makes no wrong pass. It must pass at least as much good work as a coin."""

OTHER_JUDGE = Rule(
    "JUDGE-CALIBRATION-MISMATCH",
    "A calibration speaks only of the model and the judge's prompt that it measured.",
    "Run `burden judge calibrate` again with this judge, or judge with the model that was calibrated.",
)
MODEL_LABELS = Rule(
    "JUDGE-CALIBRATION-MODEL-LABELS",
    "Two models can share their mistakes, so agreement with a model's labels shows nothing.",
    "Have a person label the runs. `burden skill review` writes a page for that.",
)
UNANSWERED = Rule(
    "JUDGE-CALIBRATION-UNANSWERED",
    "A question that got no reply could hide a mistake, so it counts as one.",
    "Mend the fault and calibrate again. Replies that are on record are not asked for twice.",
)
TOO_SMALL = Rule(
    "JUDGE-CALIBRATION-TOO-SMALL",
    "Few labels leave a wide interval, which a bad judge could hide in.",
    "Label more runs, and calibrate again. Copies of a run, and more sentences on it, add nothing.",
)
WRONG_PASSES = Rule(
    "JUDGE-WRONG-PASSES",
    "A judge that passes what people failed would release bad work.",
    "Use a stronger judge, or make the sentences that it got wrong more exact.",
)
UNINFORMATIVE = Rule(
    "JUDGE-UNINFORMATIVE",
    "A judge that seldom passes good work, or votes by chance, can have few wrong passes and tell nothing.",
    "Use a stronger judge. If it mostly cannot tell, read its replies: they may not be in the form asked.",
)

Count = Annotated[int, msgspec.Meta(ge=0, le=10**9)]


class Tally(StrictModel, omit_defaults=True):
    """How the judge voted on some sentences."""

    met: Count = 0
    not_met: Count = 0
    cannot_tell: Count = 0
    unanswered: Count = 0

    @property
    def total(self) -> int:
        return self.met + self.not_met + self.cannot_tell + self.unanswered


class RunCounts(StrictModel, omit_defaults=True):
    """The votes on one run, by what the labeller said."""

    passed: Tally = msgspec.field(default_factory=Tally)
    failed: Tally = msgspec.field(default_factory=Tally)


class Calibration(StrictModel):
    """Counts alone: every rate, bound and verdict is worked out from them on reading."""

    calibration_version: Literal[1]
    judge: JudgeId
    labeller: Labeller
    labels_digest: Annotated[str, msgspec.Meta(pattern=f"^{DIGEST_PATTERN}$")]
    runs: dict[str, RunCounts]
    """By a digest that copies of a run share."""


class Question(NamedTuple):
    material: Material
    sentence: str
    passed: bool
    """What the labeller said."""
    item: int
    """Its first place in the file."""


class Share(NamedTuple):
    """A rate over runs, since the sentences on one run are not independent."""

    hits: float
    runs: int

    @property
    def rate(self) -> float | None:
        return self.hits / self.runs if self.runs else None

    @property
    def bounds(self) -> tuple[float, float]:
        return wilson(self.hits / self.runs, self.runs) if self.runs else (0.0, 1.0)


class Measures(NamedTuple):
    passed: Tally
    """The votes on all the sentences that the labeller passed."""
    failed: Tally
    wrong_passes: Share
    wrong_fails: Share
    right_passes: Share
    cannot_tell: Share

    @property
    def sentences(self) -> int:
        return self.passed.total + self.failed.total

    @property
    def agreed(self) -> int:
        return self.passed.met + self.failed.not_met

    @property
    def unanswered(self) -> int:
        return self.passed.unanswered + self.failed.unanswered

    @property
    def kappa(self) -> float | None:
        """Cohen's, over sentences. Cannot tell, and no reply, agree with neither label."""
        passed, failed, total = self.passed, self.failed, self.sentences
        chance = passed.total * (passed.met + failed.met) + failed.total * (passed.not_met + failed.not_met)
        return (self.agreed * total - chance) / (total**2 - chance) if total**2 != chance else None


class Standing(NamedTuple):
    """Only PASS earns a vote. FAIL is a bad judge; the others are a lack of evidence."""

    status: Status
    findings: list[Finding]


def read_calibration(path: Path) -> Calibration:
    return convert_versioned(read_document(path), Calibration, "calibrationVersion")


def write_calibration(path: Path, calibration: Calibration, *, force: bool) -> None:
    from burden.core.yaml_writing import yaml_text

    value = msgspec.to_builtins(calibration)
    write_bytes(path, yaml_text(value).encode() if is_yaml(path) else json_bytes(value), force=force)


def questions_of(labels: Labels) -> list[Question]:
    """Each once. Where the labeller could not tell, there is nothing to measure against."""
    questions: dict[LabelKey, Question] = {}
    for at, item in enumerate(labels.items):
        digest = item.material.digest
        for label in item.labels:
            if label.answer != "cannot tell":
                question = Question(item.material, label.sentence, label.answer == "met", at)
                questions.setdefault((digest, label.sentence), question)
    return list(questions.values())


def calibrate(labels: Labels, judge: JudgeId, answers: Sequence[Answer | None]) -> Calibration:
    """`answers` are to `questions_of(labels)`, in order, with None where no reply came."""
    votes: defaultdict[str, Counter[tuple[bool, Answer | None]]] = defaultdict(Counter)
    for question, answer in zip(questions_of(labels), answers, strict=True):
        votes[_run_digest(question.material)][question.passed, answer] += 1
    kinds: tuple[Answer | None, ...] = ("met", "not met", "cannot tell", None)
    runs = {
        run: RunCounts(*(Tally(*(seen[passed, kind] for kind in kinds)) for passed in (True, False)))
        for run, seen in sorted(votes.items())
    }
    return Calibration(1, judge, labels.labeller, digest_document(msgspec.to_builtins(labels)), runs)


def _run_digest(material: Material) -> str:
    """Runs that gave the same result to the same prompt are one, whatever their steps, case or marks."""
    files = sorted(filter(None, map(_letters_and_digits, material.files.values())))
    return digest_document([*map(_letters_and_digits, (material.prompt, material.answer)), *files])


def _letters_and_digits(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def measure(calibration: Calibration) -> Measures:
    runs = calibration.runs.values()
    passed = [run.passed for run in runs if run.passed.total]
    failed = [run.failed for run in runs if run.failed.total]
    both = [one for run in runs if (one := _sum([run.passed, run.failed])).total]
    return Measures(
        _sum(passed),
        _sum(failed),
        wrong_passes=_mistakes((one.met + one.unanswered, one.cannot_tell) for one in failed),
        wrong_fails=_mistakes((one.not_met + one.unanswered, one.cannot_tell) for one in passed),
        # A run's share lies in [0, 1], so it varies no more than a coin, and Wilson's interval covers it.
        right_passes=Share(math.fsum(one.met / one.total for one in passed), len(passed)),
        cannot_tell=Share(math.fsum(one.cannot_tell / one.total for one in both), len(both)),
    )


def _sum(tallies: Iterable[Tally]) -> Tally:
    return Tally(*map(sum, zip(*map(msgspec.structs.astuple, tallies), strict=True)))


def _mistakes(runs: Iterable[tuple[int, int]]) -> Share:
    """One wrong vote makes a run wrong, so easy sentences dilute nothing. An undecided run is not right."""
    decided = [wrong > 0 for wrong, undecided in runs if wrong or not undecided]
    return Share(sum(decided), len(decided))


def failed_runs_needed(wrong_passes: Share, max_wrong_passes: float) -> int | None:
    """How many more bring the upper bound to the floor, at the rate seen so far. None if no number does."""
    gap = max_wrong_passes - (wrong_passes.rate or 0)
    if wrong_passes.bounds[1] <= max_wrong_passes:
        return 0
    if gap < 1e-9:
        return None
    # Wilson's bound is the rate whose score test just rejects, which can be solved for the sample's size.
    size = Z_95**2 * max_wrong_passes * (1 - max_wrong_passes) / gap**2
    return max(1, math.ceil(size) - wrong_passes.runs)


def standing(
    calibration: Calibration,
    judge: JudgeId,
    max_wrong_passes: float = MAX_WRONG_PASSES,
    path: str | None = None,
) -> Standing:
    """Does this record earn this judge a vote? `path` is the file that findings name."""
    if calibration.judge != judge:
        return Standing(Status.BLOCKED, [OTHER_JUDGE.finding(_difference(calibration.judge, judge), path)])
    if refusal := refuse_labeller(calibration.labeller, path):
        return Standing(Status.BLOCKED, [refusal])
    measures = measure(calibration)
    shortfalls = list(_shortfalls(measures, max_wrong_passes))
    findings = [rule.finding(message, path) for _, rule, message in shortfalls]
    status = worst([Status.PASS, *(one for one, _, _ in shortfalls)])
    if not measures.unanswered:
        return Standing(status, findings)
    message = f"No reply came to {measures.unanswered:,} of {count(measures.sentences, 'question')}."
    if status is Status.PASS:
        message += " The judge meets the floor even if it would have got them all wrong."
        return Standing(status, [UNANSWERED.finding(message, path, severity="warning")])
    # The shortfalls may be the fault's, and not the judge's.
    return Standing(Status.BLOCKED, [UNANSWERED.finding(message, path)])


def refuse_labeller(labeller: Labeller, path: str | None) -> Finding | None:
    if labeller.kind == "person":
        return None
    return MODEL_LABELS.finding(f"The labels are by the model `{labeller.name}`, not by a person.", path)


def _difference(calibrated: JudgeId, judge: JudgeId) -> str:
    if calibrated.model != judge.model:
        return f"The calibration is of `{calibrated.model}`, and the judge is `{judge.model}`."
    return f"`{judge.model}` was calibrated with another prompt than the one that it judged with."


def _shortfalls(measures: Measures, floor: float) -> Iterator[tuple[Status, Rule, str]]:
    wrong, right = measures.wrong_passes, measures.right_passes
    upper, needed = wrong.bounds[1], failed_runs_needed(wrong, floor)
    seen = (
        f"The judge passed what people failed in {wrong.hits:,} of {count(wrong.runs, 'run')} "
        f"that it decided, so the rate could be {upper:.1%}. The floor is {floor * 100:g}%."
    )
    if needed is None:
        yield Status.FAIL, WRONG_PASSES, seen
    elif needed:
        more = f"At this rate it takes {count(needed, 'more run')} with a sentence labelled `not met`."
        yield Status.NOT_TESTED, TOO_SMALL, f"{seen} {more}"
    if right.rate is None:
        yield (
            Status.NOT_TESTED,
            TOO_SMALL,
            "Nothing is labelled `met`, so nothing shows that the judge can pass.",
        )
        return
    good = f"The judge passed {right.rate:.1%} of what people passed, in {count(right.runs, 'run')}"
    if right.rate < MIN_RIGHT_PASSES:
        yield Status.FAIL, UNINFORMATIVE, f"{good}. It must pass at least {MIN_RIGHT_PASSES:.0%}."
    elif wrong.rate is not None and right.rate <= wrong.rate:
        yield Status.FAIL, UNINFORMATIVE, f"{good}, and {wrong.rate:.1%} of the runs that they failed."
    elif needed == 0 and right.bounds[0] <= upper:
        overlap = f"That could be {right.bounds[0]:.1%}, and its wrong passes {upper:.1%}"
        message = f"{good}. {overlap}, so it may be voting by chance. Label more runs of both kinds."
        yield Status.NOT_TESTED, TOO_SMALL, message
