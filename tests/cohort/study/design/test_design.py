import json

import numpy as np
import pytest
from cohort.study_folder import edit, frozen_study, write_small_study
from scipy.stats import binom
from statsmodels.stats.proportion import proportion_confint

from burden.cohort.study.design.power import Population, Requirements, chance_at
from burden.cohort.study.folder import read_cohort, read_design
from burden.cohort.study.model import inputs_digest
from burden.cohort.verdict.statistics import worst_case_bounds

# A candidate that cannot fail. A later flag takes the place of an earlier one.
SURE = "--success 1 --interventions 0 --reverts 0 --quality 1 --time-ratio 0.1 --cost 0.1 --fidelity 1"
# Three standard errors of a chance that is estimated from 2,000 studies, at their widest.
NOISE = 0.034


@pytest.fixture
def design(burden):
    return lambda *words: burden("cohort", "design", "--json", *words)


@pytest.fixture
def sure(design):
    return lambda *words: design(*SURE.split(), *words)


@pytest.fixture
def study(tmp_path):
    folder = write_small_study(tmp_path / "study")
    (folder / "design.json").unlink()
    return folder


def chance_of_success_floor(rate, units, floor=0.8):
    hits = np.arange(units + 1)
    return binom.pmf(hits, units, rate)[proportion_confint(hits, units, method="wilson")[0] >= floor].sum()


def message_of(result, code):
    (finding,) = result.findings(code)
    return finding["message"]


def test_a_candidate_at_its_targets_needs_250_units_and_the_report_says_simulation(burden, design):
    result = design()
    assert (result.exit, result.json["units"], result.json["simulation"]) == (0, 250, True)
    assert result.json["binds"] == "revertRate"
    assert result.codes == {"DESIGN-OPTIMISTIC"}
    text = burden("cohort", "design").out
    assert text.startswith("PASS  Simulation at assumed rates, not a result: 250 units")
    assert "Units  Chance of PROMOTE  Binds" in text


def test_even_a_sure_candidate_needs_200_units(sure):
    assert [sure().json[key] for key in ("units", "chance", "binds")] == [200, 1, None]
    short = sure("--units", 199)
    assert (short.exit, short.errors, short.json["units"]) == (1, {"DESIGN-UNREACHABLE"}, None)
    assert short.json["sizes"][0]["chance"] == 0


@pytest.mark.parametrize("power", [0.6, 0.95])
def test_the_size_is_the_first_that_is_enough_and_each_chance_is_the_exact_one(sure, power):
    found = sure("--success", 0.85, "--power", power).json
    assert found["units"] == next(row["units"] for row in found["sizes"] if row["chance"] >= power) > 200
    for row in found["sizes"]:
        assert row["chance"] == pytest.approx(chance_of_success_floor(0.85, row["units"]), abs=NOISE)


def test_only_verified_results_count_towards_the_revert_rate():
    population = Population({"reverts": [(0, 0), (0, 1)]}, [0.8, 0.2])
    assert chance_at(200, [population], Requirements(), 0).promote == 0
    assert chance_at(600, [population], Requirements(), 0).promote == 1


def test_the_chance_for_times_is_close_to_that_of_the_real_bound(sure):
    size, luck = np.random.default_rng(1).lognormal(-(0.6**2) / 2, 0.6, (2, 500, 200))
    studies = np.stack([0.8 * size * luck, size], axis=-1).tolist()
    real = np.mean([bound <= 1 for bound in worst_case_bounds(studies, [(8, 0)] * 500, 1)])
    assert sure("--time-ratio", 0.8, "--units", 200).json["chance"] == pytest.approx(real, abs=0.07)


def test_a_loose_limit_is_said_to_cost_power(design):
    loose = design("--time-limit", 16, "--units", 200)
    assert "DESIGN-LIMIT-LOOSE" in loose.codes
    assert loose.json["limits"][0]["chance"] > 0.7 > 0.3 > loose.json["chance"]


def test_the_studys_time_limit_is_set_against_the_pilots_baseline(design, study, pilot):
    edit(study / "study.yaml", "seconds: 800", "seconds: 900")
    assert "DESIGN-LIMIT-ASSUMED" in design(study, "--units", 200).codes
    known = design(study, "--pilot", pilot(), "--units", 200, "--force")
    assert (known.json["assumptions"]["timeLimit"], known.codes) == (9, {"DESIGN-OPTIMISTIC"})


def test_a_seed_repeats_and_one_size_agrees_with_its_row(design):
    assert design("--seed", 5).out == design("--seed", 5).out
    rows = design("--seed", 5).json["sizes"]
    assert rows != design("--seed", 6).json["sizes"]
    assert design("--seed", 5, "--units", 250).json["sizes"] == [rows[1]]


@pytest.mark.parametrize(
    ("flag", "value", "metric"),
    [
        ("--success", 0.79, "verifiedSuccess"),
        ("--interventions", 0.2, "humanInterventions"),
        ("--reverts", 0.06, "revertRate"),
        ("--quality", 0.79, "changedLinesQuality"),
        ("--time-ratio", 1, "elapsedTime"),
        ("--cost", 1.1, "tokensAndCost"),
        ("--fidelity", 0.94, "explanationFidelity"),
    ],
)
def test_no_size_is_enough_for_a_candidate_that_is_no_better_than_a_floor(sure, flag, value, metric):
    result = sure(flag, value)
    assert (result.exit, result.json["units"], result.json["binds"]) == (1, None, metric)
    assert "more units cannot help" in message_of(result, "DESIGN-UNREACHABLE")


@pytest.mark.parametrize(
    ("flag", "metric"),
    [
        ("--defects", "escapedDefects"),
        ("--regressions", "changedLinesQuality"),
        ("--missed-checks", "testSelection"),
        ("--fabrications", "explanationFidelity"),
    ],
)
def test_a_hard_lock_makes_the_chance_fall_with_size(sure, flag, metric):
    result = sure(flag, 0.002)
    assert (result.exit, result.json["binds"]) == (1, metric)
    assert "the chance falls" in message_of(result, "DESIGN-UNREACHABLE")
    for row in result.json["sizes"]:
        assert row["chance"] == pytest.approx(0.998 ** row["units"], abs=NOISE)


def test_the_note_on_hard_locks_is_quiet_once_a_rate_is_stated(sure):
    assert "81.9%" in message_of(sure(), "DESIGN-OPTIMISTIC")
    assert sure("--defects", 0).codes == set()


def test_a_size_that_is_asked_about_is_kept_with_its_low_chance(sure, study):
    result = sure(study, "--success", 0.85, "--units", 200)
    assert (result.exit, result.codes) == (0, {"DESIGN-UNDERPOWERED", "DESIGN-LIMIT-ASSUMED"})
    assert (read_design(study).units, read_design(study).chance) == (200, result.json["chance"])
    assert "DESIGN-UNDERPOWERED" not in sure("--success", 0.85, "--units", 800).codes


@pytest.mark.parametrize(
    "words",
    ["--success 0", "--quality 0", "--quality 0.01 --quality-spread 0.5", "--fidelity 0 --claims 100"],
)
def test_the_ends_of_a_range_give_an_answer(sure, words):
    assert sure(*words.split(), "--units", 200).json["chance"] == 0


@pytest.mark.parametrize(
    "words",
    ["--success 90", "--success 90%", "--cost nan", "--power 1", "--units 0", "--seed -1", "--claims 2.5"],
)
def test_a_value_out_of_range_is_a_usage_error_that_names_the_flag(design, words):
    result = design(*words.split())
    assert (result.exit, result.json["error"]["code"]) == (2, "USAGE")
    assert words.split()[0] in result.json["error"]["message"]


def test_the_freeze_seals_the_design_and_a_frozen_study_is_refused(burden, design, study):
    chosen = design(study).json
    assert design(study).json["error"]["code"] == "FILE-EXISTS"
    assert design(study, "--force", "--output", study / "design.json").json["error"]["code"] == "USAGE"
    assert design(study, "--force").json == chosen
    assert burden("cohort", "freeze", study).exit == 0
    sealed = read_cohort(study).preregistration.design
    assert (sealed.units, sealed.chance, sealed.seed) == (chosen["units"], chosen["chance"], 7)
    for words in (("--success", 0.95), ("--success", 0.5)):
        assert "frozen" in design(study, "--force", *words).json["error"]["message"]
    assert read_design(study) == sealed


def test_nothing_is_written_when_no_size_is_enough(design, study):
    assert design(study, "--success", 0.5).exit == 1
    assert read_design(study) is None


def test_a_tightened_floor_counts(sure, study):
    edit(study / "study.yaml", "seed: 7", "seed: 7\nthresholds: {verifiedSuccess: {floor: 0.85}}")
    chance = sure(study, "--success", 0.9, "--units", 200).json["chance"]
    assert chance == pytest.approx(chance_of_success_floor(0.9, 200, 0.85), abs=NOISE)


def test_targets_count_when_the_combination_rule_says_so(sure, study):
    edit(study / "study.yaml", "seed: 7", "seed: 7\ncombination: floors-and-targets")
    assert "its target of 0.9" in message_of(sure(study, "--success", 0.9), "DESIGN-UNREACHABLE")
    assert sure(study, "--quality", 0.9, "--quality-spread", 0).json["chance"] == 1


def test_each_primary_stratum_needs_200_units_and_its_own_floors(sure, study):
    strata = "{id: a, minimum: 3, primary: true}, {id: b, minimum: 3, primary: true}, {id: all, minimum: 30}"
    edit(study / "study.yaml", "{id: all, minimum: 3}", strata)
    first = sure(study, "--success", 0.88).json["sizes"][0]
    assert first["units"] == 430
    assert first["chance"] == pytest.approx(chance_of_success_floor(0.88, 200) ** 2, abs=NOISE)


@pytest.mark.parametrize("units", [20, 500])
def test_a_population_is_drawn_by_its_weights_whatever_its_size(units):
    population = Population({"x": [(kind, 1) for kind in range(100)]}, [3] * 50 + [1] * 50)
    tops, bottoms = population.draw(np.random.default_rng(1), 2_000, units)["x"][:2]
    assert set(bottoms) == {units}
    assert tops.mean() / units == pytest.approx(37, abs=0.5)


def pilot_receipts(folder):
    """Three good units, in half the baseline's time and half the budget. A fixture."""
    frozen = read_cohort(folder).preregistration
    scores = [
        "necessity",
        "correctness",
        "maintainability",
        "compatibility",
        "securityAndPrivacy",
        "testStrength",
    ]
    use = {"inputTokens": 400, "outputTokens": 100, "modelUsd": 1, "toolsUsd": 0, "computeUsd": 0}
    for unit in frozen.units:
        named = {"unit": unit.id, "revision": "r"}
        for lane, seconds in (("baseline", 100), ("candidate", 50)):
            attempt = {"kind": "attempt", "by": lane, "inputs": inputs_digest(frozen.study, unit)}
            attempt |= {"interventions": 0, "checks": ["lint", "test"], **use} if lane == "candidate" else {}
            yield {**attempt, **named, "lane": lane, "seconds": seconds, "at": "2030-01-02T00:00:00Z"}
            passed = {"verifier": "burden", "oracle": unit.oracle, "criteriaPassed": 2, "accepted": True}
            required = {"requiredChecks": ["lint", "test"], "seconds": 0}
            yield {"kind": "verification", **named, "lane": lane, **passed, **required}
        review = {"reviewer": "rev-1", "regression": "none", **dict.fromkeys(scores, 0.95)}
        yield {"kind": "review", **named, **review}
        claim = {"text": "It passes.", "verdict": "supported", "assessor": "rev-1", "evidence": "log"}
        yield {"kind": "claim", "unit": unit.id, **claim}
        yield {"kind": "merge", "unit": unit.id, "at": "2030-01-03T00:00:00Z"}
    yield {
        "kind": "observation",
        "at": "2030-02-01T00:00:00Z",
        "by": "w",
        "lookedFor": ["reverts", "defects"],
    }


@pytest.fixture
def pilot(burden, tmp_path, monkeypatch):
    folder = frozen_study(burden, tmp_path / "pilot", monkeypatch)

    def recorded(change=lambda receipt: receipt):
        rows = filter(None, map(change, pilot_receipts(folder)))
        (tmp_path / "receipts.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        result = burden("cohort", "record", folder, "receipts.jsonl")
        assert result.exit == 0, result
        return folder

    return recorded


def first_unit(kind, **changes):
    """With no changes, the candidate's receipt is left out."""

    def change(receipt):
        if (receipt["kind"], receipt.get("unit")) != (kind, "task-1") or receipt.get("lane") == "baseline":
            return receipt
        return receipt | changes if changes else None

    return change


def test_a_pilot_gives_every_value_and_a_flag_overrules_it(design, pilot):
    folder = pilot()
    result = design("--pilot", folder)
    assert (result.json["units"], result.json["chance"], result.codes) == (200, 1, {"DESIGN-OPTIMISTIC"})
    assert {key for key, source in result.json["sources"].items() if source != "pilot"} == {
        "timeLimit",
        "costLimit",
    }
    assert [result.json["assumptions"][key] for key in ("timeRatio", "cost", "tokens")] == [0.5] * 3
    assert result.json["method"].endswith("from a pilot of 3 units")
    assert design("--pilot", folder, "--time-ratio", 1.1).json["binds"] == "elapsedTime"


@pytest.mark.parametrize(
    ("change", "measure", "metric"),
    [
        (first_unit("verification", accepted=False), "success", "verifiedSuccess"),
        (first_unit("attempt", seconds=300), "timeRatio", "elapsedTime"),
        (first_unit("attempt", inputTokens=9_000), "tokens", "tokensAndCost"),
        (first_unit("attempt", checks=["lint"]), "missedChecks", "testSelection"),
        (first_unit("review", regression="security"), "regressions", "changedLinesQuality"),
    ],
)
def test_one_bad_unit_of_a_pilot_is_resampled(design, pilot, change, measure, metric):
    result = design("--pilot", pilot(change))
    assert (result.exit, result.json["binds"]) == (1, metric)
    assert f"with {measure} at" in message_of(result, "DESIGN-UNREACHABLE")


def test_a_pilot_with_open_windows_says_what_is_a_default(design, pilot):
    result = design("--pilot", pilot(lambda receipt: receipt["kind"] != "observation" and receipt))
    assert "reverts, defects" in message_of(result, "DESIGN-PILOT-INCOMPLETE")
    assert (result.json["sources"]["reverts"], result.json["binds"]) == ("default", "revertRate")


def test_what_only_some_units_have_is_not_replaced_by_a_default(design, pilot):
    result = design("--pilot", pilot(first_unit("review")))
    assert "quality" in message_of(result, "DESIGN-PILOT-INCOMPLETE")
    assert result.json["assumptions"]["quality"] == 0.95


def test_a_synthetic_pilot_is_labelled(design, pilot):
    folder = pilot(first_unit("claim", origin="synthetic"))
    assert "a synthetic pilot" in design("--pilot", folder).json["method"]


def test_a_candidate_result_with_no_baseline_stays_sealed(design, pilot):
    folder = pilot(lambda receipt: receipt.get("lane") == "candidate" and receipt)
    assert "both lanes" in design("--pilot", folder).json["error"]["message"]


def test_a_pilot_with_an_edited_ledger_is_refused(design, pilot):
    folder = pilot()
    edit(folder / "ledger.jsonl", "It passes.", "It is fine.")
    error = design("--pilot", folder).json["error"]
    assert (error["code"], error["line"]) == ("DOCUMENT-INVALID", 7)


CLEAR = ["--success", 0.9, "--baseline-success", 0.3, "--correlation", 0]


def test_a_better_study_gets_the_first_size_that_is_enough_and_the_price_of_looks(design):
    result = design("--decides", "better")
    found = result.json
    assert (result.exit, result.codes, found["units"]) == (0, set(), 80)
    assert [row["units"] for row in found["sizes"] if row["chance"] >= 0.8] == [80, 100, 125]
    plain, half, quarters = found["schedules"]
    assert (plain["looks"], half["looks"], quarters["looks"]) == ([], [40], [20, 40, 60])
    assert plain["chance"] > half["chance"] > 0.79
    assert plain["meanUnits"] == 80 > half["meanUnits"] > 40


def test_advice_uses_the_studys_margin_looks_and_size_and_writes_nothing(design, study):
    edit(study / "study.yaml", "seed: 7", "seed: 7\ndecides: no-worse\nmargin: 0.2\nlooks: [2]")
    result = design(study, *CLEAR)
    assert (result.exit, result.json["margin"], result.json["sizes"][-1]["looks"]) == (0, 0.2, [2])
    assert "at 3 units" in message_of(result, "DESIGN-UNDERPOWERED")
    assert not (study / "design.json").exists()
    assert design(study, *CLEAR, "--units", 20).codes == set()
    assert design(study, *CLEAR, "--units", 5).codes == {"DESIGN-UNDERPOWERED"}
    assert design(study, "--margin", 0.3).exit == 2


@pytest.mark.parametrize("words", ["better --success 0.5", "no-worse --margin 0.1 --success 0.4"])
def test_no_size_helps_a_candidate_on_the_wrong_side(design, words):
    result = design("--baseline-success", 0.5, "--decides", *words.split())
    assert (result.exit, result.json["units"]) == (1, None)
    assert "No size can help" in message_of(result, "DESIGN-UNREACHABLE")


def test_a_margin_that_doing_nothing_would_meet_gets_no_size(design):
    words = ["--decides", "no-worse", "--margin", 0.2, "--units", 100, "--baseline-success"]
    assert (design(*words, 0.2).errors, design(*words, 0.25).errors) == ({"DESIGN-UNREACHABLE"}, set())


def test_a_pilot_gives_both_lanes_rates_and_a_flag_overrules_it(design, pilot):
    folder = pilot(first_unit("verification", criteriaPassed=0, accepted=False))
    found = design("--decides", "better", "--pilot", folder, "--units", 10).json
    assert found["assumptions"] == {"success": 2 / 3, "baselineSuccess": 1, "correlation": 0}
    found = design("--decides", "better", "--pilot", folder, "--units", 10, "--baseline-success", 0.1).json
    assert found["sources"] == {"success": "pilot", "baselineSuccess": "stated", "correlation": "pilot"}


def test_a_correlation_that_the_rates_do_not_allow_is_shown_as_used(design):
    found = design("--decides", "better", *CLEAR, "--correlation", 1, "--units", 10).json
    assert found["assumptions"]["correlation"] == pytest.approx((0.3 * 0.1 / (0.9 * 0.7)) ** 0.5)


@pytest.mark.parametrize(
    "words",
    [
        "--looks 10",
        "--baseline-success 0.5",
        "--decides no-worse",
        "--decides better --margin 0.1",
        "--decides better --reverts 0",
        "--decides better --looks 20 10",
        "--decides better --looks 20 --units 20",
        "--decides better --units 10001",
    ],
)
def test_a_flag_that_does_not_fit_the_kind_of_study_is_refused(design, words):
    result = design(*words.split())
    assert (result.exit, result.json["error"]["code"]) == (2, "USAGE")
