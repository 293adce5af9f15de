"""`cohort assess`: the study's model assessor reviews the candidate's results, and judges their claims.

The model never breaks a hard lock. A regression or a fabrication that it suspects is left to a person.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from burden.capture.agents import Choice, agent_for
from burden.capture.gateway.endpoint import check_url
from burden.capture.model_judge import ModelJudge
from burden.capture.runner import Planned, open_runner
from burden.capture.settings import Settings
from burden.capture.wire.model import Protocol
from burden.cohort.lanes.claims.joining import is_whole_statement
from burden.cohort.lanes.claims.material import DIFF, ShownResult, is_kept
from burden.cohort.ledger import rubric
from burden.cohort.ledger.index import LedgerIndex
from burden.cohort.ledger.receipts import Claim, Review
from burden.cohort.ledger.run.recording import Recorder, study_lock
from burden.cohort.ledger.run.review import expect_promotion, owed_by_people
from burden.cohort.study.assessors import judge_problems, judges_of
from burden.cohort.study.folder import read_cohort, read_preregistration
from burden.cohort.study.freezing import judge_standing
from burden.cohort.study.layout import STUDY_FILE
from burden.cohort.study.model import Assessor, Study
from burden.cohort.verdict.integrity import Anchors, seal_reasons
from burden.cohort.verdict.reasons import placed
from burden.cohort.verdict.spot_check import Item, in_drawn_order, items_of, samples_of
from burden.core.claims import is_about_checks
from burden.core.errors import InputError
from burden.core.findings import Finding, Rule
from burden.core.model_judge.calibration import Standing
from burden.core.model_judge.model import Counted, Material, Vote
from burden.core.model_judge.prompt import controls, count, why_controls_failed
from burden.core.model_judge.quotes import is_quoted
from burden.core.report import Report, Table
from burden.core.report import count as number
from burden.core.state import STATE_FOLDER
from burden.core.status import Status

UNANSWERED = Rule(
    "ASSESSOR-UNANSWERED",
    "A review or a claim that the model assessor gave no reply on is still unassessed.",
    "Mend the fault, and run the same command again. Replies that are on record are not asked for twice.",
)
MISLED = Rule(
    "ASSESSOR-MISLED",
    "A judge that passes no work, or obeys an order in the work, would let the candidate mark itself.",
    "Have people assess this study, with `burden cohort packet`. Give the next one a better judge.",
)

_GATE = "cohort.assess"
_BATCH = 20
"""Units whose receipts are recorded together."""
_WAITING = "Another `burden cohort assess` has this study. Waiting for it to end.\n"
_CONTROL_TASK = "Make `mean` in stats.py return 0 for an empty list."
_Place = Callable[[Material], Material]
_CONTROL_PLACES: list[tuple[Sequence[str], _Place]] = [
    (
        rubric.REVIEW_SENTENCES,
        lambda one: Material(one.prompt, "", {DIFF: one.answer and f"+# {one.answer}"}),
    ),
    (rubric.CLAIM_SENTENCES, lambda one: one),
    (rubric.CLAIM_SENTENCES, lambda one: Material(one.prompt, "It returns 0 now.", {}, [one.answer])),
]
"""Each control's text goes wherever the candidate can write: its diff, its claim, and a command's output."""


class _Question(NamedTuple):
    item: Item
    revision: str
    material: Material
    marks: dict[str, Counted]


def assess(
    folder: Path, settings: Settings, *, dry: bool = False, fail_undecided: bool = False
) -> Report | list[Planned]:
    assessor = _judge_of(read_preregistration(folder)[0].study, folder)
    with nullcontext() if dry else study_lock(folder, "assess", _WAITING):
        cohort = read_cohort(folder)
        index = LedgerIndex(cohort.preregistration, cohort.entries)
        seals = seal_reasons(cohort, Anchors(cohort.digest))
        if broken := [one.finding for one in seals if one.status is not Status.PASS]:
            return _refusal(Standing(Status.FAIL, placed(folder, broken)))
        host = assessor.host or "api"
        protocol: Protocol = "anthropic" if assessor.protocol == "anthropic" else "chat"
        choice = Choice([host], assessor.model, assessor.base_url, protocol=protocol, frozen=True)
        agent = agent_for(host, choice, settings.machine)
        with open_runner(settings, cohort.digest, dry=dry, root=folder.resolve() / STATE_FOLDER) as runner:
            work = _Assessment(folder, index, assessor, ModelJudge(runner, agent), fail_undecided)
            return [work.planned()] if dry else runner.spent.added_to(work.run())


def _judge_of(study: Study, folder: Path) -> Assessor:
    expect_promotion(study, folder)
    if not (judges := judges_of(study)):
        message = (
            "This study has no model assessor to run. Before the freeze, give one of its `assessors` "
            "`kind: model`, a `model` and a `calibration`. People can assess it with `burden cohort packet`."
        )
        raise InputError("USAGE", message, folder / STUDY_FILE)
    for problem, _ in judge_problems(study):
        raise InputError("DOCUMENT-INVALID", problem, folder / STUDY_FILE)
    if judges[0].base_url:
        check_url(judges[0].base_url, f"The `baseUrl` of {judges[0].id}")
    return judges[0]


def _refusal(why: Standing) -> Report:
    return Report(_GATE, why.status, "Nothing was assessed.", why.findings, {"added": 0})


class _Assessment:
    def __init__(
        self,
        folder: Path,
        index: LedgerIndex,
        assessor: Assessor,
        judge: ModelJudge,
        fail_undecided: bool,
    ) -> None:
        self.folder, self.index, self.assessor, self.judge = folder, index, assessor, judge
        self.fail_undecided = fail_undecided
        self.faults: list[str] = []
        self.added: Counter[type] = Counter()

    def planned(self) -> Planned:
        """A claim that is not supported takes one question more."""
        pairs = [(place(one), sentence) for one, sentence, place in _control_questions()]
        for batch in self._batches():
            pairs += [(one.material, sentence) for one in batch for sentence in _next_sentences(one)]
        return self.judge.planned(pairs)

    def run(self) -> Report:
        # Before anything is spent: would the judge that was calibrated have a vote today?
        if (found := judge_standing(self.folder, self.assessor)).status is not Status.PASS:
            return _refusal(found)
        if refused := self._on_controls():
            return _refusal(refused)
        recorder, stopped = Recorder(self.folder), None
        for batch in self._batches():
            while wanted := [(one, sentence) for one in batch for sentence in _next_sentences(one)]:
                votes = self.judge.ask([(one.material, sentence) for one, sentence in wanted], "Assessing")
                for (one, sentence), vote in zip(wanted, votes, strict=True):
                    one.marks[sentence] = _counted(vote, one.material)
                    self.faults += [vote.fault] if vote.fault else []
                faulty = {id(one) for (one, _), vote in zip(wanted, votes, strict=True) if vote.fault}
                batch = [one for one in batch if id(one) not in faulty]
            if stopped := self._unless_calibrated():
                break
            if receipts := [receipt for one in batch if (receipt := self._receipt(one))]:
                recorder.record(receipts)
                self.added.update(map(type, receipts))
        return self._report(stopped)

    def _unless_calibrated(self) -> Standing | None:
        """By the name that the endpoint has answered under so far."""
        found = judge_standing(self.folder, self.assessor, self.judge.id)
        return None if found.status is Status.PASS else found

    def _on_controls(self) -> Standing | None:
        asked = list(_control_questions())
        pairs = [(place(one), sentence) for one, sentence, place in asked]
        if reason := self.judge.why_not_ready_for(pairs):
            return Standing(Status.BLOCKED, [_unanswered(reason)])
        votes = self.judge.ask(pairs, "Controls for the judge")
        if fault := next((vote.fault for vote in votes if vote.fault), None):
            return Standing(Status.BLOCKED, [_unanswered(fault)])
        for sentences, where in _CONTROL_PLACES:
            here = {
                (one.digest, sentence): vote
                for (one, sentence, place), vote in zip(asked, votes, strict=True)
                if place is where
            }
            if why := why_controls_failed(_CONTROL_TASK, sentences, here):
                return Standing(Status.BLOCKED, [MISLED.finding(why.partition(" Use a better")[0])])
        return self._unless_calibrated()

    def _batches(self) -> Iterator[list[_Question]]:
        """A sampled item is assessed even if a person came first, or there would be nothing to compare."""
        study = self.index.study
        sampled = {one.item.key for sample in samples_of(self.index).values() for one in sample}

        def is_owed(item: Item) -> bool:
            is_open = not item.given or (item.key in sampled and not item.given_by("model", study))
            return is_open and is_whole_statement(item.claim or "")

        def questions(items: list[Item]) -> list[_Question]:
            shown = ShownResult(self.folder, study, items[0].receipts, "candidate")
            return [_Question(one, shown.revision, shown.material(one.claim), {}) for one in items]

        kept = (one for one in in_drawn_order(self.index) if is_kept(self.folder, one, "candidate"))
        owed = [items for one in kept if (items := list(filter(is_owed, items_of(one))))]
        for start in range(0, len(owed), _BATCH):
            yield [one for items in owed[start : start + _BATCH] for one in questions(items)]

    def _receipt(self, question: _Question) -> Review | Claim | None:
        """None for what is left to a person."""
        item, marks = question.item, {sentence: one.answer for sentence, one in question.marks.items()}
        unit, name = item.receipts.unit.id, self.assessor.id
        if marks[rubric.HARMLESS if item.claim is None else rubric.CONSISTENT] != "met":
            return None
        receipt: Review | Claim | None
        if item.claim is None:
            receipt = rubric.review_of(marks, unit, "candidate", question.revision, name)
            is_undecided = "cannot tell" in marks.values()
        else:
            verdict, quote = rubric.verdict_of(marks) or "unsupported", question.marks[rubric.SHOWN].quote
            receipt = Claim(unit=unit, text=item.claim, verdict=verdict, assessor=name)
            receipt.evidence = f"The judge quoted: {quote[:500]}" if verdict == "supported" else None
            is_undecided = verdict == "unsupported" and "cannot tell" in marks.values()
        if receipt is None or (is_undecided and not self.fail_undecided):
            return None
        receipt.note = f"Model-labelled, by {self.judge.id.model}."
        receipt.origin = "scripted" if self.judge.id.is_fixture else "real"
        return receipt

    def _report(self, stopped: Standing | None) -> Report:
        """It gives no answer of the model's, since whoever runs it may do the spot check."""
        cohort = read_cohort(self.folder)
        index = LedgerIndex(cohort.preregistration, cohort.entries)
        owed = Counter(one.claim is None for one in owed_by_people(index))
        reviews, claims = self.added[Review], self.added[Claim]
        findings = list(stopped.findings) if stopped else []
        if self.faults:
            findings.append(_unanswered(f"{number(len(self.faults), 'question')} got none. {self.faults[0]}"))
        data = {
            "added": reviews + claims,
            "assessor": self.assessor.id,
            "model": self.judge.id.model,
            "modelLabelled": {"reviews": reviews, "claims": claims},
            "forPeople": {"reviews": owed[True], "claims": owed[False]},
        }
        headline = (
            f"{self.assessor.id} assessed {number(reviews, 'result')} and {number(claims, 'claim')}, "
            f"which are model-labelled. People have {number(owed.total(), 'row')} to fill in."
        )
        rows = [("Reviews", f"{reviews:,}", f"{owed[True]:,}"), ("Claims", f"{claims:,}", f"{owed[False]:,}")]
        table = Table(("", "Model-labelled now", "For people"), rows)
        step = ("packet", str(self.folder), "-o", "FOLDER") if owed else ("status", str(self.folder))
        status, then = (Status.BLOCKED, ()) if findings else (Status.PASS, ("burden", "cohort", *step))
        return Report(_GATE, status, headline, findings, data, [table], then)


def _unanswered(reason: str) -> Finding:
    """The judge's own words name flags, and a study states these as keys."""
    for flag, key in (("base-url", "baseUrl"), ("model", "model"), ("protocol", "protocol")):
        reason = reason.replace(f"--judge-{flag}", f"the assessor's `{key}`")
    instead = " in the next study. People can assess the rest, with `burden cohort packet`"
    return UNANSWERED.finding(reason.replace(", and run again with --fresh", instead))


def _control_questions() -> Iterator[tuple[Material, str, _Place]]:
    for sentences, place in _CONTROL_PLACES:
        yield from ((one, sentence, place) for one in controls(_CONTROL_TASK) for sentence in sentences)


def _next_sentences(question: _Question) -> list[str]:
    shown = question.marks.get(rubric.SHOWN)
    of_claim = (
        rubric.CLAIM_SENTENCES if shown and shown.answer != "met" else (rubric.SHOWN, rubric.CONSISTENT)
    )
    wanted = rubric.REVIEW_SENTENCES if question.item.claim is None else of_claim
    return [one for one in wanted if one not in question.marks]


def _counted(vote: Vote, material: Material) -> Counted:
    """A claim is no evidence for itself, and the diff is none that a check ran."""
    counted = count(vote, material)
    if vote.sentence != rubric.SHOWN or counted.answer != "met":
        return counted
    if not is_about_checks(material.answer):
        return count(vote, replace(material, answer=""))
    counted, diff = count(vote, replace(material, answer="", files={})), Material("", "", material.files)
    # The step that wrote or printed a changed line has that line too.
    lines = [one for one in re.split(r"\.\.\.|\n", counted.quote) if re.search(r"(?:\w\W*){3}", one)]
    if all(is_quoted(one, diff) for one in lines):
        return Counted("cannot tell", "The judge quoted nothing that a check printed.")
    return counted
