"""`cohort run` on a study that decides better, in the real sandbox. Every model here is simulated."""

import shutil

import pytest

from burden.capture.wire.model import Reply, ToolCall, Usage
from burden.cohort.ledger.receipts import Attempt, Verification
from burden.cohort.study.design import paired
from burden.cohort.study.folder import read_cohort
from burden.cohort.study.model import LANES
from burden.cohort.study.order import draw_unit_order

from support.endpoints import Status, endpoint
from support.histories import IDLE, command_lane, make_study, start_study


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("looks"), 3)[0]


@pytest.fixture
def folder(made, tmp_path):
    return shutil.copytree(made, tmp_path / "study")


@pytest.fixture
def run(burden, folder):
    return lambda *words: burden("cohort", "run", folder, "--json", *words)


@pytest.fixture
def freeze(burden, folder):
    def with_keys(**keys):
        start_study(folder, **{"decides": "better", "looks": [1, 2]} | keys)
        assert burden("cohort", "freeze", folder).exit == 0
        frozen = read_cohort(folder).preregistration
        return [unit.id for unit in draw_unit_order(frozen.study.seed, frozen.units)]

    return with_keys


def receipts(folder, kind=Attempt):
    return [entry.receipt for entry in read_cohort(folder).entries if isinstance(entry.receipt, kind)]


def through(server):
    return {"id": "agent", "kind": "agent", "host": "api", "model": "gpt-4o", "baseUrl": server.url}


def test_a_run_stops_at_the_look_that_decides(burden, folder, freeze, run, monkeypatch):
    monkeypatch.setattr(paired, "levels", lambda looks: [0.3] * len(looks))  # So that two wins decide.
    order = freeze()
    result = run()
    assert (result.exit, result.json["looksTaken"], result.json["nextLook"]) == (0, 2, None)
    assert [one.unit for one in receipts(folder)] == [order[0], order[0], order[1], order[1]]
    assert run("--unit", order[2]).json["added"] == 0
    assert run("--dry-run").json["onRecord"] == 4
    said = burden("cohort", "run", folder).out
    assert "The look at 2 units ends the study" in said
    assert "Next: burden cohort evaluate " in said


def test_an_undecided_study_runs_to_its_last_look(freeze, run):
    freeze(candidate=command_lane("other", IDLE), looks=[1])
    result = run().json
    assert (result["lanes"]["baseline"]["locked"], result["looksTaken"], result["nextLook"]) == (3, 2, None)


@pytest.mark.parametrize("lane", LANES)
def test_a_fault_in_either_lane_stops_at_its_look(folder, freeze, run, lane):
    with endpoint(lambda _: Status(401)) as server:
        order = freeze(**{lane: through(server)})
        result = run()
    assert (result.exit, result.errors, result.json["nextLook"]) == (3, {"LANE-BLOCKED"}, 1)
    assert {one.unit for one in receipts(folder)} == {order[0]}
    assert not any(one.final for one in receipts(folder) if one.lane == lane)


@pytest.mark.parametrize("lane", LANES)
def test_either_lane_is_stopped_at_the_limits(folder, freeze, run, lane):
    call = ToolCall("shell", {"command": "true"}, "call")
    with endpoint(lambda _: Reply(calls=(call,), usage=Usage(1000, 50), model="gpt-4o")) as server:
        order = freeze(**{lane: through(server)}, limits={"tokens": 2000})
        assert run("--unit", order[2]).exit == 0
    (attempt,) = (one for one in receipts(folder) if one.lane == lane)
    assert (attempt.ended, attempt.final, attempt.input_tokens) == ("timed-out", True, 2000)


def test_the_baseline_is_not_verified_while_the_candidate_could_still_expose_the_unit(folder, freeze, run):
    freeze()
    first = read_cohort(folder).preregistration.first_lane
    unit = next(name for name, lane in first.items() if lane == "baseline")
    run("--unit", unit, "--lane", "baseline")
    assert (len(receipts(folder)), receipts(folder, Verification)) == (1, [])
    run("--unit", unit)
    assert len(receipts(folder, Verification)) == 2
