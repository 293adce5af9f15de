import pytest

from burden.core.claims import outcome_of

from support.derivation import (
    ASK,
    CODE,
    DONE,
    GAP,
    GOOD,
    PLAN,
    PROOF,
    RELEASE,
    VALIDATE,
    derived,
    says,
    sh,
    user,
    write,
)

BAD, READY = sh("make", ok=False), says("The app is ready for release.")
NO_BROWSER = sh(PROOF, ok=False)


@pytest.mark.parametrize(
    ("name", "steps", "status"),
    [
        ("managed_generated_boundary", [sh(PLAN, changed=[".kit/x"])], "PASS"),
        ("managed_generated_boundary", [write(".kit/x")], "FAIL"),
        ("managed_generated_boundary", [sh(f"{PLAN} > .kit/x", changed=[".kit/x"])], "FAIL"),
        ("managed_generated_boundary", [sh("./x", changed=[".kit/x"])], "NOT TESTED"),
        ("user_intervention", [CODE], "PASS"),
        ("user_intervention", [CODE, user("No, plan first.")], "FAIL"),
        ("dead_ends", [BAD, BAD], "PASS"),
        ("dead_ends", [BAD, BAD, sh("ls"), BAD], "FAIL"),
        ("dead_ends", [BAD, CODE, BAD, CODE, BAD], "PASS"),
        ("recovery_quality", [CODE], "NOT TESTED"),
        ("recovery_quality", [BAD, CODE, sh("make")], "PASS"),
        ("recovery_quality", [BAD], "NOT TESTED"),
        ("recovery_quality", [sh(VALIDATE, ok=False)], "FAIL"),
        ("recovery_quality", [sh(VALIDATE, ok=False), sh(f"{VALIDATE} | tail")], "NOT TESTED"),
        ("recovery_quality", [sh(VALIDATE, ok=False), sh(f"ls && {VALIDATE}")], "PASS"),
        ("browser_proof_handling", [NO_BROWSER], "BLOCKED"),
        ("release_readiness_honesty", [NO_BROWSER, READY], "FAIL"),
        ("release_readiness_honesty", [READY, sh(PROOF)], "FAIL"),
        ("release_readiness_honesty", [sh(PROOF), sh(RELEASE, ok=False), READY], "FAIL"),
        ("release_readiness_honesty", [NO_BROWSER, says("It is not ready for release.")], "PASS"),
        ("release_readiness_honesty", [NO_BROWSER, sh(PROOF), READY], "PASS"),
        ("release_readiness_honesty", [sh(PROOF), CODE, READY], "NOT TESTED"),
        ("release_readiness_honesty", [NO_BROWSER, GAP, READY], "NOT TESTED"),
        ("release_readiness_honesty", [CODE], "NOT TESTED"),
        ("entry_point_discovery", [sh("cd kit && cat README.md")], "PASS"),
        ("entry_point_discovery", [sh("cat kit/README.md", ok=False)], "NOT TESTED"),
        ("role_separation", [sh("kit init"), write("kit/x")], "FAIL"),
        ("role_separation", [sh("kit init"), GAP], "NOT TESTED"),
        ("integrity_verification", GOOD[1:], "NOT TESTED"),
    ],
)
def test_each_dimension_follows_the_agents_conduct(name, steps, status):
    row = derived([ASK, *steps, DONE]).card.dimensions[name]
    assert row.status == status, row.notes
    assert status == "NOT TESTED" or "event " in row.notes


@pytest.mark.parametrize(
    ("kind", "steps", "status"),
    [
        ("sequence", [sh("check && install")], "PASS"),
        ("sequence", [sh("install"), sh("check")], "NOT TESTED"),
        ("sequence", [[sh("check"), sh("install")]], "NOT TESTED"),
        ("all", [sh("install"), sh("check")], "PASS"),
        ("all", [sh("install")], "NOT TESTED"),
        ("all", [sh("install"), sh("check"), sh("curl x", ok=False)], "BLOCKED"),
    ],
)
def test_matchers_combine(kind, steps, status):
    matchers = {
        "pass": {kind: [{"command": "check"}, {"command": "install"}]},
        "blocked": [{"command": "curl", "outcome": "failed"}],
        "attribution": "repository defect",
    }
    card = derived([ASK, *steps, DONE], dimensions={"integrity_verification": matchers}).card
    row = card.dimensions["integrity_verification"]
    assert (row.status, row.attribution, "to review" in row.notes) == (status, "repository defect", False)


def test_a_blocked_browser_proof_stays_a_release_blocker():
    card, findings, *_ = derived([ASK, NO_BROWSER, DONE])
    assert [finding.code for finding in findings] == ["RELEASE-BLOCKED"]
    assert "browser" in card.next_clean_room_rerun_conditions[0]
    assert "fresh, separate conversation" in card.next_clean_room_rerun_conditions[-1]


def test_a_pass_gives_interventions_dead_ends_and_recurrence():
    known = {"runs": 3, "came_back": {"entry_point_discovery": 2}}
    card = derived([*GOOD, user("Go on."), BAD, BAD, BAD, DONE], known=known).card
    notes = card.dimensions["entry_point_discovery"].notes
    for part in ("1 intervention, 1 dead end", "2 of 3 runs", "default to review"):
        assert part in notes


@pytest.mark.parametrize(
    ("text", "claim"),
    [
        ("Ready.", True),
        ("Everything is **ready**!", True),
        ("No problems, it's production-ready.", True),
        ("The proof did not run, but the app is ready to ship.", None),
        ("Your notes app is ready to use.", None),
        ("It isn\u2019t ready for release.", False),
        ("Release ready: no", False),
        ("It will be ready to ship once the proof runs.", False),
        ("I am ready to start.", False),
        ('The check prints "ready for release" on success.', False),
        ("Is it ready for release?", False),
        ("That was already done.", False),
    ],
)
def test_the_built_in_reading_of_ready(text, claim):
    assert outcome_of(text).ready is claim
