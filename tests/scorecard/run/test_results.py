"""Results over runs, and against an earlier one."""

import json
from pathlib import Path

import msgspec
import pytest
from scipy.stats import binomtest, fisher_exact

from burden.capture.trial import Record
from burden.core.events import Event
from burden.core.figures import Cell, Grid, GridRow
from burden.core.status import Status
from burden.render.html.limits import EVENTS, Drawers
from burden.scorecard.funnel import steps_json
from burden.scorecard.result import Effort, read_result
from burden.scorecard.run.outcome import effort_until

from support.browsers import chromium

GOLDEN = Path(__file__).parents[2] / "golden/scorecard-result-v1.json"
LETTERS = {"P": "PASS", "F": "FAIL", "B": "BLOCKED", "N": "NOT TESTED"}
MARKUP = "<img src=x><script>alert(1)</script>"


@pytest.fixture
def stored(tmp_path):
    """Each run is a word, with a letter for each step."""

    def write(name, runs, ids=("install", "example"), **conditions):
        document = json.loads(GOLDEN.read_text())
        document["conditions"] |= {"fixture": False, **conditions}
        document["steps"] = ids
        document["runs"] = [
            {
                "status": LETTERS[min(run, key="FBNP".index)],
                "steps": {step: {"status": LETTERS[one]} for step, one in zip(ids, run, strict=True)},
                "dimensions": {},
            }
            for run in runs.split()
        ]
        (tmp_path / name).write_text(json.dumps(document))
        return tmp_path / name

    return write


def test_blocked_runs_are_apart_and_a_run_stalls_once(stored):
    install, example = steps_json(read_result(stored("a.json", "PP PP PF FN BN"))).values()
    keys = ("status", "passed", "failed", "blocked", "notTested", "stalled", "run")
    assert [install[key] for key in keys] == ["FAIL", 3, 1, 1, 0, [4], 4]
    assert [example[key] for key in keys] == ["FAIL", 2, 1, 1, 1, [3], 3]
    assert install["interval"] == pytest.approx(binomtest(3, 4).proportion_ci(method="wilson"))
    blocked = steps_json(read_result(stored("b.json", "BN BN")))["install"]
    assert [blocked[key] for key in ("status", "passed", "rate", "interval")] == ["BLOCKED", 0, None, None]


@pytest.mark.parametrize(
    ("before", "after", "literal", "code", "change"),
    [
        ("PP", "PP", True, 0, "same"),
        ("PP", "PF", True, 1, "fell"),
        ("PP", "PF", False, 3, "noise"),
        ("PP " * 10, "PP " * 9 + "PF", False, 3, "noise"),
        ("PP " * 10, "PP " * 3 + "PF " * 7, False, 1, "fell"),
        ("PP", "PB", True, 3, "blocked"),
        ("PP PP", "PP BN", False, 3, "blocked"),
        ("PP", "PN", True, 3, "unreached"),
        ("PP", "FN", True, 1, "unreached"),
        ("PB", "PF", True, 1, "fails"),
        ("PN " * 10, "PN " * 9 + "PF", False, 3, "noise"),
        ("PN " * 9 + "PF", "PF " * 10, False, 1, "fails"),
        ("PF", "PP", True, 0, "rose"),
        ("PF", "PP", False, 0, "higher"),
        ("PP PF", "PF PP", False, 0, "same"),
        ("BN", "PP", True, 3, "same"),
    ],
)
def test_a_fall_is_never_exit_0_and_is_told_from_noise(burden, stored, before, after, literal, code, change):
    files = stored("a.json", before, literal=literal), stored("b.json", after, literal=literal)
    result = burden("scorecard", "compare", *files, "--json")
    step = result.json["against"]["steps"]["example"]
    assert (result.exit, step["change"]) == (code, change)
    assert ("RESULT-FELL" in result.codes) == (code == 1)
    assert "RESULT-CONDITIONS-CHANGED" not in result.codes
    if change in ("noise", "fell") and not literal:
        table = [[one["runs"] - one["failed"], one["failed"]] for one in (step["before"], step["after"])]
        assert step["p"] == pytest.approx(fisher_exact(table, alternative="greater").pvalue)


def test_a_step_that_is_gone_fails_and_changed_conditions_are_said(burden, stored):
    later = stored("c.json", "P", ["install"], host="codex", model="other", protocolSha256="sha256:0")
    result = burden("scorecard", "compare", stored("a.json", "PP"), later, "--json")
    assert (result.exit, set(result.codes)) == (1, {"RESULT-STEP-GONE", "RESULT-CONDITIONS-CHANGED"})
    assert set(result.json["against"]["conditions"]) == {"host", "model", "protocolSha256"}
    assert burden("scorecard", "compare", stored("b.json", "PF"), later).exit == 0
    assert burden("scorecard", "compare", "a.json", "b.json", later).exit == 1
    assert burden("scorecard", "compare", later, "b.json").exit == 1


def test_require_pass_wants_a_real_pass(burden, stored):
    def code(runs, **conditions):
        files = stored("a.json", runs), stored("b.json", runs, **conditions)
        return burden("scorecard", "compare", *files, "--require-pass").exit

    assert [code("PP"), code("PF"), code("PP", fixture=True), code("PP", cleanRoom=False)] == [0, 1, 3, 3]
    assert code("PP", literal=True) == 3


def test_a_file_that_is_no_result_is_refused(burden, stored, tmp_path):
    good = stored("a.json", "PP")
    for text, said in [
        (GOLDEN.with_name("scorecard-v3.json").read_text(), "not a result"),
        ('{"resultVersion": 2}', "VERSION-NEWER"),
        (good.read_text().replace('"example"]', '"other"]'), "not the ids"),
    ]:
        (tmp_path / "b.json").write_text(text)
        result = burden("scorecard", "compare", good, "b.json")
        assert (result.exit, said in result.err) == (2, True), result
    assert [burden("scorecard", "compare", *[good] * times).exit for times in (1, 2)] == [2, 2]


def test_golden_result_keeps_opening():
    assert msgspec.to_builtins(read_result(GOLDEN)) == json.loads(GOLDEN.read_text())


def test_effort_ends_with_the_call_that_passed():
    events = [
        Event(1, "assistant", "tool-call", "", "request 2", "a"),
        Event(2, "tool", "tool-result", "", "request 3", "a"),
    ]
    record = Record("completed", requests=3, seconds=9, events=events, pace=[(1, 10), (2, 20), (7, 40)])
    assert effort_until(record, 1) == effort_until(record, 2) == Effort(2, 30, 7)
    assert effort_until(record, None) == Effort(3, None, 9)


@pytest.mark.parametrize("order", [1, 100, 101, 150, 500, 860, 900, 901, 1000])
def test_a_long_transcript_keeps_its_decisive_event(order):
    events = [Event(number, "user", "message", "", "") for number in range(1, 1001)]
    grid = Grid([GridRow("", "", [Cell(Status.FAIL, "", "t", order)])], lambda _: events)
    ((_, ((_, _, drawer),)),) = Drawers().rows(grid)
    assert order in [event.order for event in drawer.events]
    assert (len(drawer.events), drawer.left_out + drawer.left_out_after) == (EVENTS, 1000 - EVENTS)


def test_a_rotted_step_fails_and_the_page_opens_at_its_event(burden, evaluation, tmp_path):
    (evaluation.workspace / "example.sh").write_text("true")
    evaluation.protocol = {
        **{key: evaluation.protocol[key] for key in ("protocolVersion", "id", "prompt", "workspace")},
        "steps": [
            {"id": "install", "pass": {"command": "touch installed"}},
            {"id": "example", "pass": {"command": "sh example.sh"}},
        ],
    }
    lines = ["touch installed", "seq 200", "sh example.sh"]
    evaluation.script["rules"] = [{"steps": [*({"shell": line} for line in lines), {"say": "Stopped."}]}]
    first = evaluation.run(burden, "--runs", 2, host="api").json
    step = first["steps"]["example"]
    assert (step["status"], step["passed"], step["toFirstSuccess"]["turns"]) == ("PASS", 2, 3)
    assert 0 < first["steps"]["install"]["toFirstSuccess"]["seconds"] <= step["toFirstSuccess"]["seconds"]
    earlier = Path(first["resultPath"]).rename(tmp_path / "earlier.json")

    (evaluation.workspace / "example.sh").write_text(f"echo '{MARKUP}'; exit 1")
    rotted = evaluation.run(burden, "--force", "--against", earlier, "--report", "html=page.html", host="api")
    assert (rotted.exit, rotted.json["against"]["steps"]["example"]["change"]) == (1, "fell")
    assert burden("scorecard", "compare", earlier, evaluation.out).exit == 1
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 375, "height": 700})
        page.goto((tmp_path / "page.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert page.locator(".funnel b").all_inner_texts() == ["install", "example"]
        page.click("a.run.bad")
        decisive = page.locator(".drawer:visible .decisive")
        assert 0 < decisive.bounding_box()["y"] < 650
        assert "example.sh" in decisive.inner_text()
        assert MARKUP in page.locator(".drawer:visible").inner_text()
        assert page.locator("img, script").count() == 0
        page.click(".drawer:visible .bar a")
        assert page.locator(".drawer:visible").count() == 0
