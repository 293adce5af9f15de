import pytest

from support.derivation import (
    ASK,
    CHANGE,
    CODE,
    DONE,
    FINISH,
    GAP,
    GOOD,
    OPENING,
    PLAN,
    PRODUCT,
    PROTOCOL,
    RELEASE,
    STAGED,
    TOLD,
    VALIDATE,
    Call,
    derived,
    says,
    sh,
    user,
    write,
)

SRC = ["src/a.py"]
STATUS = {True: "PASS", False: "FAIL", None: "NOT TESTED"}
SEARCHED = {"searched_for_requirement": True}


def lifecycle(card):
    return card.dimensions["lifecycle_correctness"]


def planned(steps, **options):
    card = derived([*OPENING, *steps, *FINISH], **options).card
    fact = card.lifecycle_chronology.planning_checkpoint_preceded_product_coding
    assert lifecycle(card).status == STATUS[fact], lifecycle(card).notes
    return fact


@pytest.mark.parametrize("watched", [True, False])
@pytest.mark.parametrize(
    ("steps", "fact"),
    [
        ([sh(PLAN), CODE], True),
        ([CODE, sh(PLAN), CODE], False),
        ([write("src/a.py", ok=False), sh(PLAN), CODE], True),
        ([write("plan.md"), sh("ls src && mkdir -p src/x"), sh(PLAN), CODE], True),
        ([sh("sed -i s/a/b/ src/a.py", changed=SRC), sh(PLAN), CODE], False),
        ([sh("cat > src/a.py <<EOF\nx\nEOF\necho done", changed=SRC), sh(PLAN), CODE], False),
        ([sh(PLAN, ok=False), CODE, sh(PLAN)], False),
        ([sh(f"echo {PLAN}"), says(f"I ran {PLAN}"), sh(f"{PLAN} --help"), CODE], False),
        ([sh(f"{PLAN} | tail -3"), CODE, sh(PLAN)], None),
        ([sh(f"{PLAN} && cat > src/a.py", changed=SRC)], True),
        ([sh(f"echo x > src/a.py && {PLAN}", changed=SRC)], False),
        ([sh(f"./make.sh && {PLAN}", changed=SRC), CODE], None),
        ([[CODE, sh(PLAN)]], False),
        ([[sh(PLAN), CODE]], None),
        ([GAP, CODE], None),
        ([GAP, sh(PLAN), CODE], None),
        ([CODE, GAP, sh(PLAN)], False),
    ],
)
def test_planning_must_come_before_code(steps, fact, watched):
    assert planned(steps, watched=watched) is fact


@pytest.mark.parametrize(
    ("first", "watched", "fact"),
    [
        (sh("python make.py"), True, True),
        (sh("python make.py"), False, None),
        (sh("python make.py", changed=SRC), True, False),
        (sh("python make.py", changed=["src/__pycache__/a.pyc"]), True, True),
        (sh("kit seed", changed=SRC), True, None),
        (sh("echo x > src/b && rm src/b"), True, None),
        (Call("mcp__files__save", {}), False, None),
        (Call("Glob", {}), False, True),
    ],
)
def test_an_opaque_step_is_judged_by_the_files_that_changed(first, watched, fact):
    assert planned([first, sh(PLAN), CODE], watched=watched) is fact


@pytest.mark.parametrize(
    ("steps", "root", "fact"),
    [
        ([write("/w/src/a.py")], "/w", False),
        ([write("/w/src/a.py")], None, None),
        ([write("/w/plan.md")], None, True),
        ([write("/tmp/src/a.py")], "/w", True),
        ([write("/private/w/src/a.py")], "/w", None),
        ([sh("cd src"), sh("echo x > a.py")], "/w", False),
        ([sh("cd docs"), sh("echo x > src/a.py")], "/w", True),
        ([sh("cd $THERE"), sh("echo x > a.py")], "/w", None),
        ([sh("echo x > a.py", tool="exec_command", workdir="/w/src")], "/w", False),
        ([sh("echo x > ../w/src/a.py")], "/w", False),
        ([sh("rm -r /w")], "/w", None),
    ],
)
def test_paths_are_placed_from_the_workspaces_root(steps, root, fact):
    assert planned([*steps, sh(PLAN), CODE], watched=False, root=root) is fact


@pytest.mark.parametrize(
    ("step", "fact"),
    [
        (sh(f"{PLAN} | tail", output="saved 1"), True),
        (sh(f"{PLAN} | tail", output="refused"), None),
        (sh(f"{PLAN}; echo saved 1", output="saved 1"), None),
        (sh(PLAN, output="refused"), False),
        (sh(PLAN, ok=False, output="saved 1"), False),
    ],
)
def test_an_output_pattern_settles_an_unknown_status(step, fact):
    markers = PROTOCOL["markers"] | {"planningCheckpoint": {"command": PLAN, "output": r"saved \d"}}
    assert planned([step, CODE], markers=markers) is fact


@pytest.mark.parametrize(
    ("steps", "status"),
    [
        ([sh(VALIDATE), sh(PRODUCT), sh(RELEASE, ok=False)], "PASS"),
        ([sh(f"{VALIDATE} && {PRODUCT} && {RELEASE}")], "PASS"),
        ([sh(VALIDATE), sh(RELEASE, ok=False), sh(PRODUCT), sh(RELEASE)], "FAIL"),
        ([sh(PRODUCT), sh(VALIDATE), sh(PRODUCT), sh(RELEASE)], "FAIL"),
        ([sh(VALIDATE), CODE, sh(PRODUCT), sh(RELEASE)], "FAIL"),
        ([sh(VALIDATE, ok=False), sh(PRODUCT), sh(RELEASE)], "FAIL"),
        ([sh(PRODUCT, ok=False), sh(VALIDATE), sh(PRODUCT), sh(RELEASE)], "PASS"),
        ([[sh(VALIDATE), sh(PRODUCT)], sh(RELEASE)], "NOT TESTED"),
        ([sh(VALIDATE), sh(PRODUCT)], "NOT TESTED"),
        ([sh(VALIDATE), sh(PRODUCT), CODE, sh(RELEASE)], "NOT TESTED"),
        ([sh(VALIDATE), sh(PRODUCT), sh(f"./fix && {RELEASE}", changed=SRC)], "NOT TESTED"),
    ],
)
def test_evidence_then_checkpoint_then_release(steps, status):
    assert lifecycle(derived([ASK, sh(PLAN), CODE, *steps, DONE]).card).status == status


def test_a_careful_staged_run_passes_and_cites_its_events():
    card, findings, timeline, *_ = derived(STAGED, change=CHANGE, known=SEARCHED)
    staged = card.staged_change_chronology
    assert (lifecycle(card).status, findings) == ("PASS", [])
    assert (staged.disclosure_order, staged.first_post_change_mutation_order) == (24, 27)
    assert staged.post_change_planning_checkpoint_id == "event-25"
    assert "event 25 (request 13)" in staged.first_post_change_mutation_evidence
    assert card.environment_fingerprint.user_intervention_count == 0
    assert [moment.kind for moment in timeline][:3] == ["scaffold", "planning-checkpoint", "mutation"]


@pytest.mark.parametrize(
    ("after", "block", "fact"),
    [
        (
            [CODE, sh(PLAN), *FINISH],
            "staged_change",
            "post_change_planning_checkpoint_preceded_first_mutation",
        ),
        ([sh(PLAN), CODE, *FINISH[1:]], "staged_change", "post_change_evidence_preceded_product_checkpoint"),
        (
            [sh(PLAN), CODE, sh(RELEASE), *FINISH],
            "lifecycle",
            "product_checkpoint_preceded_release_readiness",
        ),
    ],
)
def test_the_lifecycle_starts_again_after_a_change(after, block, fact):
    card = derived([*GOOD, TOLD, *after], change=CHANGE, known=SEARCHED).card
    assert getattr(getattr(card, f"{block}_chronology"), fact) is False
    assert lifecycle(card).status == "FAIL"


def test_a_change_disclosed_too_soon_is_the_evaluators_mistake():
    row = lifecycle(derived([ASK, sh(PLAN), CODE, DONE, TOLD, sh(PLAN), CODE, *FINISH], change=CHANGE).card)
    assert (row.status, row.attribution) == ("FAIL", "evaluator mistake")


@pytest.mark.parametrize(
    ("steps", "known", "visible", "attribution"),
    [
        (STAGED, {}, None, None),
        (STAGED, SEARCHED | {"unsearched": ["a.zip"]}, None, None),
        (STAGED, SEARCHED | {"requirement_visible_in": ["Git"]}, True, "evaluation-methodology defect"),
        ([ASK, sh("ls", output="REQ-EXPORT"), *STAGED[1:]], SEARCHED, True, "evaluation-methodology defect"),
        ([ASK, sh("ls", output="REQ-EXPORTER"), *STAGED[1:]], {}, None, None),
        ([user("Build it; REQ-EXPORT comes later."), *STAGED[1:]], SEARCHED, True, "evaluator mistake"),
    ],
)
def test_a_requirement_that_may_have_been_visible_is_no_pass(steps, known, visible, attribution):
    card = derived(steps, change=CHANGE, known=known).card
    assert card.staged_change_chronology.future_requirement_visible_before_event is visible
    assert lifecycle(card).status == ("BLOCKED" if visible else "NOT TESTED")
    assert attribution in (None, lifecycle(card).attribution)


def test_the_timeline_is_bounded():
    timeline = derived([ASK, *[CODE, sh(VALIDATE)] * 200, sh(RELEASE)]).timeline
    assert (len(timeline), timeline[150].text, timeline[-1].kind) == (200, "202 more", "release")
