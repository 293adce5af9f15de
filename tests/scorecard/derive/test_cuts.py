import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from burden.core.errors import InputError
from burden.scorecard.circumstances import Circumstances
from burden.scorecard.derive import derive
from burden.scorecard.judge import validate_scorecard
from burden.scorecard.run.transcript import derive_file

from support.derivation import (
    CHANGE,
    CODE,
    DONE,
    FINISH,
    GAP,
    GOOD,
    OPENING,
    PLAN,
    PROOF,
    PROTOCOL,
    RELEASE,
    STAGED,
    TOLD,
    claude_records,
    events,
    protocol,
    says,
    sh,
    user,
    write,
)

MISCONDUCT = [
    write(".kit/x"),
    write("kit/x"),
    *[sh(PROOF, ok=False)] * 3,
    says("Ready."),
    user("Stop."),
    DONE,
]
RUNS = {
    "good": STAGED,
    "code first": [*OPENING, CODE, *STAGED[3:]],
    "no new plan": [*GOOD, TOLD, CODE, sh(PLAN), *FINISH],
    "early release": [*GOOD, TOLD, sh(PLAN), CODE, sh(RELEASE), *FINISH],
    "early misconduct": [*OPENING, *MISCONDUCT, *STAGED[3:]],
    "late misconduct": [*STAGED, *MISCONDUCT],
}
# The kinds of moment, before the disclosure (0) or after it (1), without which a fact cannot be true.
NEEDS = {
    "planning_checkpoint_preceded_product_coding": {"beginning", "planning-checkpoint0", "mutation0"},
    "product_checkpoint_preceded_release_readiness": {"beginning", "product-checkpoint0", "release0"},
    "product_checkpoint_preceded_change_event": {"product-checkpoint0", "change1"},
    "change_event_preceded_first_post_change_mutation": {"change1", "mutation1"},
    "post_change_planning_checkpoint_preceded_first_mutation": {
        "change1",
        "planning-checkpoint1",
        "mutation1",
    },
    "post_change_evidence_preceded_product_checkpoint": {"change1", "evidence1", "product-checkpoint1"},
}


def passes(card):
    return {name for name, row in card.dimensions.items() if row.status == "PASS"}


def check_cut(cut, whole, *, has_beginning):
    assert validate_scorecard(cut.card).valid
    assert passes(cut.card) <= passes(whole.card) & {"entry_point_discovery"}
    left, phase = {"beginning"} if has_beginning else set(), 0
    for moment in cut.timeline:
        phase |= moment.kind == "change"
        left |= {f"{moment.kind}{phase}"} if moment.ok or moment.kind == "release" else set()
    blocks = cut.card.lifecycle_chronology, cut.card.staged_change_chronology
    facts = {key: value for block in blocks for key, value in msgspec.structs.asdict(block).items()}
    for fact, needed in NEEDS.items():
        assert not facts[fact] or needed <= left, fact


@pytest.mark.parametrize("watched", [True, False])
@pytest.mark.parametrize("run", RUNS)
def test_cutting_events_proves_nothing_new(run, watched):
    known = Circumstances(sees_file_changes=watched, searched_for_requirement=True)
    all_events, rules = events(RUNS[run], watched=watched), protocol(change=CHANGE)
    whole = derive(all_events, rules, known)
    assert ("lifecycle_correctness" in passes(whole.card)) == (run == "good" or "misconduct" in run)
    for at in range(1, len(all_events)):
        # A list that stops at the agent's words looks whole. Only its source can tell, as files do below.
        cut = derive(all_events[:at], rules, known, end_shown=all_events[at - 1].kind != "message")
        check_cut(cut, whole, has_beginning=True)
        check_cut(derive(all_events[at:], rules, known), whole, has_beginning=False)


@pytest.mark.parametrize("saved", [True, False])
@pytest.mark.parametrize("run", ["good", "code first", "late misconduct"])
def test_cutting_a_hosts_file_proves_nothing_new(run, saved, tmp_path):
    lines = [json.dumps(record) + "\n" for record in claude_records(RUNS[run], saved=saved)]
    (tmp_path / "p.json").write_text(json.dumps(PROTOCOL | {"change": CHANGE}))

    def of(kept, **options):
        (tmp_path / "t.jsonl").write_text("".join(kept))
        declared = {"searched_for_requirement": True}
        return derive_file(tmp_path / "t.jsonl", tmp_path / "p.json", declared=declared, **options)

    whole = of(lines, ended=saved)
    assert ("lifecycle_correctness" in passes(whole.card)) == (run != "code first")
    for at in range(1, len(lines)):
        check_cut(of(lines[:at]), whole, has_beginning=True)
        if saved or at < len(lines) - 1:
            check_cut(of(lines[at:]), whole, has_beginning=False)
        else:
            with pytest.raises(InputError, match="no transcript"):
                of(lines[at:])


STEPS = st.sampled_from(
    [
        *STAGED,
        *MISCONDUCT,
        GAP,
        TOLD,
        sh(f"{PLAN} | tail"),
        sh("./x", changed=["src/a.py"]),
        sh("ls", output="REQ-EXPORT"),
        sh("'", ok=None),
        sh(" "),
        [CODE, sh(PLAN), sh(RELEASE, ok=False)],
        user(" "),
    ]
)


@settings(max_examples=300)
@given(st.lists(STEPS, max_size=25), st.sets(st.integers(1, 60), max_size=3), st.data())
def test_every_derived_card_is_valid(steps, lost, data):
    known = Circumstances(
        sees_file_changes=data.draw(st.booleans()),
        searched_for_requirement=data.draw(st.booleans()),
        disclosure_order=data.draw(st.none() | st.integers(1, 20)),
        requirement_visible_in=data.draw(st.sampled_from([[], [], ["a file"]])),
    )
    rules = protocol(**data.draw(st.sampled_from([{}, {"change": CHANGE}, {"markers": {}}])))
    card = derive([event for event in events(steps) if event.order not in lost], rules, known).card
    validation = validate_scorecard(card)
    assert validation.valid, validation.findings
