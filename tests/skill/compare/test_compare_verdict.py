"""The verdict of `skill compare` as a pure function, and its error rates in a seeded simulation."""

import importlib
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from burden.core.status import Status
from burden.render import FORMATS, render
from burden.skill.compare.bounds import change, ratio
from burden.skill.compare.judge import COMPARE_UNCOVERED, judge, runs_wanted
from burden.skill.compare.model import MARGIN, MOST_MARGIN, Case, Evidence, Gap, Run, Script, Subject
from burden.skill.compare.report import compare_report

OUTCOMES = {"1": True, "0": False, "?": None}


def case(old, new, kind="success", name="a", none="", group=""):
    arms = (
        [Run(OUTCOMES[one], "sha256:" + "0" * 64, "", 100, 1.0) for one in arm] for arm in (old, new, none)
    )
    return Case(kind, name, *arms, group, name)


def perfect(number=10, kind="success", runs=5):
    return [case("1" * runs, "1" * runs, kind, f"t{at}") for at in range(number)]


def judged(cases, runs=5, **more):
    return judge(Evidence(cases, runs, **more))


def report_of(cases):
    evidence = Evidence(cases, 5)
    return compare_report(
        Subject("a", "b", ["SKILL.md"], "the suite of a"), evidence, judge(evidence), MARGIN
    )


def test_perfect_runs_pass_only_when_there_are_enough_and_the_advice_holds():
    assert judged(perfect()).verdict == "no worse"
    few = judged(perfect(2))
    assert (few.verdict, few.status.exit_code) == ("cannot tell", 3)
    assert few.measures[0].change.lower == pytest.approx(0.04 ** (1 / 10) - 1)
    assert judged(perfect(2, runs=few.runs_to_tell), few.runs_to_tell).verdict == "no worse"
    assert judge(Evidence(perfect(2), 5), margin=0.3).verdict == "no worse"


def test_a_fall_is_worse_and_a_rise_is_better():
    assert judged([case("11111", "11100")] * 10).status is Status.FAIL
    assert judged([case("11100", "11111")] * 10).verdict == "better"


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("11111", "00000", "cannot tell"),
        ("1" * 15, "0" * 15, "worse"),
        ("1" * 15, "00111" * 3, "cannot tell"),
        ("1" * 15, "00111" + "1" * 10, "no worse"),
    ],
)
def test_one_case_is_judged_by_itself_while_the_mean_holds(old, new, verdict):
    judgement = judged([case(old, new), *perfect(19), *[case("11110", "11111")] * 5])
    assert (judgement.measures[0].verdict, judgement.verdict) == ("no worse", verdict)


def test_only_a_case_that_fell_gets_a_second_look_and_the_mean_ignores_it():
    pairs = [("11111", "11110"), ("11111", "11111"), ("11100", "11111"), ("11111", "1111?")]
    assert runs_wanted([case(*pair) for pair in pairs], 5) == [15, 5, 5, 5]
    assert runs_wanted([case("11111", "00000")] * 2, 5) == [5, 5]
    looked = judged([case("1" * 15, "11110" + "1" * 10), *perfect()])
    assert looked.measures[0].change == judged([case("11111", "11110"), *perfect()]).measures[0].change


@pytest.mark.parametrize("apart", [{"kind": "recall"}, {"kind": "nearMisses"}, {"group": "codex"}])
def test_a_rise_in_one_measure_does_not_pay_for_a_fall_in_another(apart):
    assert judged([case("11000", "11111")] * 20 + [case("11111", "11100", **apart)] * 10).verdict == "worse"


@pytest.mark.parametrize(("old", "new"), [("11111", "111??"), ("111??", "11100")])
def test_unknown_runs_show_neither_a_fall_nor_its_absence(old, new):
    assert judged([case(old, new)] * 10).verdict == "cannot tell"


def test_unknown_runs_show_no_rise():
    assert judged([case("11???", "11111")] * 10).verdict == "no worse"


def test_a_gap_or_a_fixture_stops_a_pass_but_not_a_fall():
    gaps = [Gap(Status.BLOCKED, COMPARE_UNCOVERED.finding("Missing."))]
    assert judged(perfect(), gaps=gaps)[:2] == ("cannot tell", Status.BLOCKED)
    assert judged(perfect(), fixture=True).findings[0].code == "COMPARE-FIXTURE"
    assert judged([case("11111", "00000")] * 3, gaps=gaps).verdict == "worse"


@pytest.mark.parametrize("cases", [[], [case("00000", "00000")] * 10])
def test_what_any_version_would_pass_is_no_pass(cases):
    assert [one.code for one in judged(cases).findings] == ["COMPARE-UNCOVERED"]


@pytest.mark.parametrize(
    ("old", "new", "exit_code"),
    [(True, True, 0), (False, True, 0), (True, False, 1), (True, None, 3), (False, False, 3)],
)
def test_script_checks(old, new, exit_code):
    assert judged(perfect(), scripts=[Script("s", old, new)]).status.exit_code == exit_code


def test_tasks_that_need_no_skill_are_warned_of():
    def codes(none):
        return [one.code for one in report_of([case("11111", "11111", none=none)] * 10).findings]

    assert (codes("11111"), codes("11100")) == (["COMPARE-INSENSITIVE"], [])


def test_a_huge_comparison_renders_everywhere_and_fits_a_comment():
    report = report_of([case("11111", "10000", name=f"<b>@someone|{at}" + "x" * 300) for at in range(60)])
    pages = {name: render(report, name) for name in FORMATS}
    assert len(pages["markdown"].encode()) < 12_000
    assert "<b>@" not in pages["markdown"] + pages["html"]


@pytest.mark.parametrize("runs", [2, 3, 5, 15, 50])
def test_the_lower_bound_holds_for_every_fall_up_to_the_widest_margin(runs):
    counts, rates = np.arange(runs + 1), np.linspace(0, 1, 101)
    lower = np.array([[change(old, new, runs).lower for new in range(runs + 1)] for old in range(runs + 1)])
    chances = stats.binom.pmf(counts, runs, rates[:, None])
    missed = [
        chances[old] @ (lower > rates[new] - rates[old] + 1e-9) @ chances[new]
        for old in range(101)
        for new in range(max(0, old - round(100 * MOST_MARGIN)), old + 1)
    ]
    assert 0.02 < max(missed) <= 0.05


def test_the_ratio_is_paired_by_case():
    found = ratio([[10, 11, 9], [1000, 1100, 900]], [[20, 22, 18], [2000, 2200, 1800]])
    assert 1.5 < found.lower < found.estimate == pytest.approx(2)
    assert ratio([[10]], [[20]]) is ratio([[0, 0]], [[0, 0]]) is None


@pytest.fixture
def simulated(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    module = importlib.import_module("skill_compare")
    return lambda name: module.simulate(module.SCENARIOS[name], 300)[0]


@pytest.mark.parametrize("name", ["Equal at 0.9", "Equal at 0.9, and 20 prompts at 0.95"])
def test_equal_versions_are_seldom_told_apart(simulated, name):
    share = simulated(name)
    assert max(share["better"], share["worse"]) <= 0.05
    assert share["no worse"] > 0.3


def test_a_fall_is_found_and_one_just_past_the_margin_seldom_passes(simulated):
    assert simulated("0.9 to 0.6")["worse"] >= 0.9
    share = simulated("Just past the margin, from 0.9")
    assert share["better"] + share["no worse"] <= 0.05
