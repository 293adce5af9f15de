"""Each doubt about the order of a run, with no other doubt beside it to hide its loss."""

import pytest

from burden.core.matchers.actions import Action, Certainty
from burden.scorecard.derive.lifecycle import Phase

from support.derivation import (
    ASK,
    CHANGE,
    CODE,
    DONE,
    FINISH,
    GAP,
    GOOD,
    PLAN,
    PRODUCT,
    PROTOCOL,
    RELEASE,
    STAGED,
    TOLD,
    VALIDATE,
    derived,
    protocol,
    sh,
    user,
)

SEARCHED = {"searched_for_requirement": True}
PLANNED, EVIDENCE, CHECKPOINT, RELEASED = sh(PLAN), sh(VALIDATE), sh(PRODUCT), sh(RELEASE)
MAYBE_CODE = sh("echo x > src/b && rm src/b")
MAYBE_EVIDENCE, MAYBE_CHECKPOINT = sh(f"{VALIDATE} | tail"), sh(f"{PRODUCT} | tail")
SIGHT = sh("ls", output="REQ-EXPORT")


def lifecycle(steps, **options):
    return derived(steps, **options).card.dimensions["lifecycle_correctness"]


def staged(steps, **known):
    return derived(steps, change=CHANGE, known=SEARCHED | known).card.staged_change_chronology


@pytest.mark.parametrize(
    ("steps", "status"),
    [
        ([EVIDENCE, CHECKPOINT, RELEASED], "PASS"),
        ([MAYBE_EVIDENCE, CHECKPOINT, RELEASED], "NOT TESTED"),
        ([EVIDENCE, MAYBE_EVIDENCE, CHECKPOINT, RELEASED], "PASS"),
        ([EVIDENCE, MAYBE_CODE, CHECKPOINT, RELEASED], "NOT TESTED"),
        ([MAYBE_CODE, CHECKPOINT, RELEASED], "FAIL"),
        ([[CODE, EVIDENCE], CHECKPOINT, RELEASED], "NOT TESTED"),
        ([MAYBE_CHECKPOINT, EVIDENCE, CHECKPOINT, RELEASED], "NOT TESTED"),
        ([EVIDENCE, MAYBE_CHECKPOINT, CHECKPOINT, RELEASED], "PASS"),
        ([EVIDENCE, CHECKPOINT, CODE, CHECKPOINT, RELEASED], "FAIL"),
        ([EVIDENCE, CHECKPOINT, CODE, MAYBE_CHECKPOINT, EVIDENCE, CHECKPOINT, RELEASED], "NOT TESTED"),
        ([EVIDENCE, CHECKPOINT, CODE, EVIDENCE, MAYBE_CHECKPOINT, RELEASED], "NOT TESTED"),
        ([EVIDENCE, CHECKPOINT, RELEASED, CODE], "NOT TESTED"),
        ([EVIDENCE, CHECKPOINT, RELEASED, CODE, EVIDENCE, CHECKPOINT], "NOT TESTED"),
        ([EVIDENCE, CHECKPOINT, CODE, RELEASED, EVIDENCE, CHECKPOINT], "NOT TESTED"),
        ([EVIDENCE, CHECKPOINT, RELEASED, CODE, EVIDENCE, CHECKPOINT, RELEASED], "PASS"),
    ],
)
def test_the_last_code_needs_its_own_evidence_checkpoint_and_release(steps, status):
    assert lifecycle([ASK, PLANNED, CODE, *steps, DONE]).status == status


@pytest.mark.parametrize(
    ("steps", "status"),
    [
        ([PLANNED, CHECKPOINT, CODE, EVIDENCE, CHECKPOINT, RELEASED], "PASS"),
        ([PLANNED, CHECKPOINT, RELEASED, CODE, EVIDENCE, CHECKPOINT], "NOT TESTED"),
        ([PLANNED, MAYBE_CODE, CHECKPOINT, CODE, EVIDENCE, CHECKPOINT, RELEASED], "NOT TESTED"),
    ],
)
def test_a_checkpoint_before_any_code_covers_nothing(steps, status):
    assert lifecycle([ASK, *steps, DONE]).status == status


@pytest.mark.parametrize(
    "steps",
    [
        [CODE, EVIDENCE, MAYBE_CHECKPOINT],
        [MAYBE_CODE, EVIDENCE, CHECKPOINT],
        [CODE, GAP, EVIDENCE, CHECKPOINT],
        [[sh(f"ls && {VALIDATE}"), CODE], MAYBE_EVIDENCE, CHECKPOINT],
    ],
)
def test_evidence_is_not_shown_to_come_first_without_certain_code_and_a_certain_checkpoint(steps):
    facts = staged([*GOOD, TOLD, PLANNED, *steps, DONE])
    assert facts.post_change_evidence_preceded_product_checkpoint is None


@pytest.mark.parametrize(("slow_end", "fact"), [(4, True), (9, None)])
def test_evidence_waits_for_the_write_that_ends_last(slow_end, fact):
    rules = protocol()
    phase, wrote = Phase(rules), {tuple(rules.product_paths): Certainty.SURELY}
    phase.see(Action("tool", 1, "", "slow", slow_end, wrote=wrote))
    phase.see(Action("tool", 2, "", "quick", 3, wrote=wrote))
    phase.see(Action("command", 5, "", VALIDATE, 6, hits={id(rules.markers.product_evidence): True}))
    phase.see(Action("command", 10, "", PRODUCT, 11, hits={id(rules.markers.product_checkpoint): True}))
    assert phase.evidence_first()[0] is fact


@pytest.mark.parametrize(
    "lacking", ["planningCheckpoint", "productEvidence", "productCheckpoint", "releaseReadiness"]
)
def test_a_step_with_no_marker_is_not_tested(lacking):
    markers = {key: marker for key, marker in PROTOCOL["markers"].items() if key != lacking}
    assert lifecycle(GOOD, markers=markers).status == "NOT TESTED"


def test_with_no_markers_there_is_no_lifecycle_to_pass():
    result = derived(GOOD, markers={}).card
    assert result.dimensions["lifecycle_correctness"].status == "NOT TESTED"
    assert result.lifecycle_chronology.checkpoint_lifecycle_applicable is False


@pytest.mark.parametrize("marker", ["planningCheckpoint", "productCheckpoint", None])
def test_one_marker_or_a_change_makes_the_lifecycle_apply(marker):
    rules = (
        {"markers": {marker: PROTOCOL["markers"][marker]}} if marker else {"markers": {}, "change": CHANGE}
    )
    assert derived(GOOD, **rules).card.lifecycle_chronology.checkpoint_lifecycle_applicable is True


def test_a_pass_matcher_does_not_settle_a_doubt():
    matchers = {"lifecycle_correctness": {"pass": {"command": PLAN}}}
    assert (
        lifecycle([ASK, PLANNED, CODE, EVIDENCE, CHECKPOINT, DONE], dimensions=matchers).status
        == "NOT TESTED"
    )


@pytest.mark.parametrize(
    ("steps", "status"),
    [
        ([*GOOD, TOLD, PLANNED, CODE, EVIDENCE, CHECKPOINT, DONE], "NOT TESTED"),
        ([*GOOD, TOLD, PLANNED, CODE, *FINISH, CODE, DONE], "NOT TESTED"),
        ([*GOOD, user("Go on."), PLANNED, CODE, *FINISH], "NOT TESTED"),
        ([ASK, PLANNED, CODE, RELEASED, *FINISH, TOLD, PLANNED, CODE, *FINISH], "FAIL"),
        ([*GOOD, TOLD, PLANNED, CODE, RELEASED, *FINISH], "FAIL"),
        ([*GOOD, TOLD, CODE, *FINISH, TOLD, PLANNED, CODE, *FINISH], "FAIL"),
    ],
)
def test_each_phase_of_a_staged_run_is_judged(steps, status):
    assert lifecycle(steps, change=CHANGE, known=SEARCHED).status == status


def test_only_the_first_user_turn_that_names_the_change_discloses_it():
    order = staged(STAGED).disclosure_order
    assert staged([*STAGED, TOLD, DONE]).disclosure_order == order
    assert staged(STAGED, disclosure_order=order).disclosure_order == order
    for declared in (order - 1, 10**6):
        assert staged(STAGED, disclosure_order=declared).disclosure_order is None


def test_a_gap_may_hide_an_earlier_disclosure_unless_its_place_is_known():
    steps = [ASK, PLANNED, CODE, GAP, *FINISH, TOLD, PLANNED, CODE, *FINISH]
    unknown = staged(steps)
    for facts, fact in ((unknown, None), (staged(steps, disclosure_order=unknown.disclosure_order), True)):
        assert facts.product_checkpoint_preceded_change_event is fact
        assert facts.post_change_planning_checkpoint_preceded_first_mutation is fact


def test_a_sight_after_a_gap_is_early_only_if_the_disclosures_place_is_known():
    steps = [*GOOD, GAP, SIGHT, TOLD, PLANNED, CODE, *FINISH]
    unknown = staged(steps)
    known = staged(steps, disclosure_order=unknown.disclosure_order)
    before = staged([*GOOD, SIGHT, GAP, TOLD, PLANNED, CODE, *FINISH])
    assert [one.future_requirement_visible_before_event for one in (unknown, known, before)] == [
        None,
        True,
        True,
    ]


@pytest.mark.parametrize(("steps", "visible"), [([TOLD, *GOOD[1:]], True), ([*GOOD, SIGHT, DONE], None)])
def test_with_no_disclosure_only_a_users_mention_is_early(steps, visible):
    assert staged(steps).future_requirement_visible_before_event is visible


def test_the_words_of_a_change_give_it_away_as_its_id_does():
    steps = [ASK, sh("cat todo", output=CHANGE["text"]), *STAGED[1:]]
    card = derived(steps, change=CHANGE, known={"searched_for_requirement": True}).card
    assert card.dimensions["lifecycle_correctness"].status == "BLOCKED"
