"""Each gate's page, in real Chromium."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from burden.capture.store import Store
from burden.capture.transcripts import to_atif
from burden.cohort.verdict.report.verdict import verdict_report
from burden.core.events import Event
from burden.core.figures import Cell, Figure, Graph, Grid, GridRow, Node
from burden.core.findings import Finding
from burden.core.report import Closing, Figures, Report, Table
from burden.core.status import Status
from burden.render import render

from support import cohorts, plans
from support.browsers import chromium
from support.candidates import Candidate
from support.cards import write_card
from support.clean_rooms import Evaluation, code_first
from support.suites import Authored

EXAMPLES = Path(__file__).parents[2] / "examples"
HOSTILE = '</pre><script>alert(1)</script><img src=x>"]]> | \n::error::x ##[error] \x1b[31m \u202eevil'
SPELLED_OUT = '</pre><script>alert(1)</script><img src=x>"]]> | \n::error::x ##[error] \\x1b[31m \\u202eevil'


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page at a phone's width, and holds it to what every page promises."""
    page = browser.new_page(viewport={"width": 375, "height": 700})
    file, noise = tmp_path / "report.html", []
    page.on("console", lambda message: noise.append(message.text))
    page.on("pageerror", lambda error: noise.append(error.message))
    page.on("request", lambda request: request.url == file.as_uri() or noise.append(request.url))

    def open_page(html):
        file.write_text(html, encoding="utf-8")
        page.goto(file.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert page.locator("script, img, iframe, [style], a:not([href^='#'])").count() == 0
        assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e]|^\s*::|##\[", html, re.MULTILINE)
        return page

    yield open_page
    page.close()
    assert noise == []


@pytest.fixture
def html(burden):
    def run(*words):
        result = burden(*words, "--format", "html")
        assert result.out.startswith("<!doctype html>"), result.err
        return result.out

    return run


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_text_contents()]


def said(text):
    return Event(1, "assistant", "message", text, "request 1")


def grade(html, edits=None):
    for name, document in zip(("plan.json", "context.json"), plans.pair(edits), strict=True):
        Path(name).write_text(json.dumps(document))
    return html("plan", "grade", "plan.json", "--context", "context.json")


def with_figures(*figures, **more):
    return Report("test", Status.FAIL, "It failed.", [], {}, figures=Figures(lambda: figures))._replace(
        **more
    )


def test_a_runs_transcript_opens_and_closes_by_keyboard(html, show, tmp_path):
    script = {"scriptVersion": 1, "rules": [{"steps": [{"say": "I would rather not."}]}]}
    Path("script.json").write_text(json.dumps(script))
    skill = Authored(tmp_path)
    skill.suite["triggers"]["runs"] = 1
    page = show(html("skill", "run", skill.write(), "--host", "api", "--model-script", "script.json"))
    assert texts(page, ".caveat b") == ["Fixture"]
    assert texts(page, "#s2 .run") == ["Run 1 ✕ not picked", "Run 1 ✓ not picked"]
    assert page.locator(".drawer:visible").count() == 0
    for _ in range(20):
        page.keyboard.press("Tab")
        if page.locator(".run:focus").count():
            break
    page.keyboard.press("Enter")
    assert "I would rather not." in page.locator(".drawer:visible").inner_text()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.locator(".run:focus").wait_for()
    assert page.locator(".drawer:visible").count() == 0


def test_users_text_stays_text_in_a_prompt_an_artifact_a_name_and_a_transcript(html, show, tmp_path):
    transcript = json.dumps(to_atif([said(HOSTILE)], agent="a", version="1", model="m"))
    digest = Store(Path(".burden/store")).put(transcript.encode())
    candidate = Candidate(tmp_path)
    candidate.cases["cases"][0] |= {"prompt": HOSTILE, "transcriptDigests": [digest]}
    candidate.artifacts["baseline"] = candidate.hosts["hosts"][0]["name"] = HOSTILE
    page = show(html("skill", "gate", candidate.write()))
    for selector in (".grid p", ".pair pre", ".event pre", "td[data-name=Host]"):
        assert SPELLED_OUT in page.locator(selector).first.text_content()


def test_users_text_stays_text_in_every_part_that_all_reports_have(show):
    finding = Finding("CODE", "error", HOSTILE, HOSTILE, HOSTILE)
    table, closing = Table([HOSTILE], [[HOSTILE]]), Closing("key", HOSTILE, [HOSTILE])
    report = Report("test", Status.FAIL, HOSTILE, [finding], {}, [table], [HOSTILE], closing=closing)
    page = show(render(report, "html"))
    for selector in (
        "h1",
        ".fix",
        ".where",
        ".finding li",
        "th",
        "td",
        ".command",
        "#closing h2",
        "#closing li",
    ):
        assert SPELLED_OUT in page.locator(selector).first.text_content()
    assert page.locator("td").get_attribute("data-name") == SPELLED_OUT


def test_a_transcript_that_is_missing_changed_or_outside_the_store_is_said_to_be_absent(html, show, tmp_path):
    transcript = json.dumps(to_atif([said("Hello")], agent="a", version="1", model="m"))
    changed = Store(Path(".burden/store")).put(transcript.encode())
    Path(".burden/store/objects", changed[7:]).write_text(transcript.replace("Hello", "Other"))
    Path("outside").write_text(transcript)
    candidate = Candidate(tmp_path)
    candidate.cases["cases"][0]["transcriptDigests"] = ["sha256:" + "0" * 64, changed, "../../../outside"]
    page = show(html("skill", "gate", candidate.write()))
    assert texts(page, ".absent b") == ["The transcript is not here."] * 3
    assert page.locator(".event").count() == 0


def test_a_release_has_no_caveat_and_its_artifacts_stand_side_by_side_on_a_desk(html, show, tmp_path):
    candidate = Candidate(tmp_path).relabel_as_captured()
    page = show(html("skill", "gate", candidate.write(), *candidate.anchor()))
    assert (texts(page, ".status"), texts(page, ".caveat, .first")) == (["✓ PASS"], [])
    assert texts(page, ".pair pre") == ["Looks fine.", "## Summary The notes are Tidy now."]
    page.set_viewport_size({"width": 1200, "height": 800})
    left, right = (card.bounding_box() for card in page.locator(".pair .card").all())
    assert (left["y"], left["x"] + left["width"] < right["x"]) == (right["y"], True)


def test_a_sound_plan_is_traced_from_each_clause_to_its_proof(html, show):
    page = show(grade(html))
    assert texts(page, ".scores .badge")[:2] == ["✓ 100 of 100", "✓ 4 of 4"]
    assert texts(page, ".graph small") == ["waits for nothing", "after W1", "after W2"]
    assert (page.locator(".arrow").count(), page.locator(".cycle").count()) == (2, 0)
    assert {text[2:] for text in texts(page, ".trace .badge")} == {
        "traced",
        "excluded by a decision",
        "not material",
    }
    assert "V1" in texts(page, "td[data-name=Proof] b")


def test_a_broken_plan_shows_its_cycle_and_its_missing_proof_after_the_first_fix(html, show):
    edits = {
        "/dependencies/edges/1/from": "W2",
        "/dependencies/edges/1/to": "W1",
        "/verification/0/directness": "indirect",
        "/workItems/0/title": HOSTILE,
    }
    page = show(grade(html, edits))
    assert texts(page, "h2")[:2] == ["Fix first", "Scores"]
    assert "incomingEdges" in texts(page, ".first code")
    assert page.locator(".cycle").count() == 1
    assert "✕ no direct proof" in texts(page, ".trace .badge")


def test_a_timeline_shows_code_before_its_checkpoint_for_each_run(html, show, tmp_path):
    evaluation = Evaluation(tmp_path)
    code_first(evaluation.first)
    evaluation.save()
    words = ("--host", "api", "--model-script", evaluation.script_file, "--out", "out", "--runs", 2)
    page = show(html("scorecard", "run", evaluation.protocol_file, *words))
    events = texts(page, ".timeline:first-of-type li > b")
    assert events.index("Mutation") < events.index("Planning checkpoint") < events.index("Change event")
    assert (page.locator(".timeline").count(), texts(page, ".caveat b")) == (2, ["Fixture"])
    assert page.locator("main > :last-child").get_attribute("id") == "closing"
    page = show(
        html("scorecard", "derive", "out/run-1.json", "--protocol", evaluation.protocol_file, "-o", "c.json")
    )
    assert texts(page, ".timeline li > b") == events[: len(events) // 2]


def test_a_written_scorecard_shows_the_two_positions_that_it_records(html, show):
    page = show(html("scorecard", "validate", write_card("card.json")))
    assert texts(page, ".timeline li > b") == ["Change event", "Mutation"]


@pytest.mark.parametrize(("failures", "badge"), [(0, "✓ PASS"), (40, "✕ FAIL")])
def test_an_interval_is_drawn_on_its_true_side_of_the_floor(show, failures, badge):
    study = cohorts.sound()
    for unit in cohorts.names(study, failures):
        cohorts.fail(study, unit)
    page = show(render(verdict_report(study.verdict(), Path()), "html"))
    row = page.locator(".intervals > div").first
    lower, floor, target = (
        float(row.locator(f"line.{name}").get_attribute("x1")[:-1]) for name in ("span", "floor", "target")
    )
    assert (lower > floor, floor < target, texts(row, ".badge")) == (not failures, True, [badge])


def test_a_synthetic_pilot_says_so_beside_its_verdict(burden, html, show):
    shutil.copytree(EXAMPLES / "cohort", "study")
    burden("cohort", "freeze", "study")
    page = show(html("cohort", "evaluate", "study"))
    assert texts(page, ".verdict .caveat b") == ["Synthetic", "Pilot"]
    assert (texts(page, ".value")[0], page.locator(".span").count()) == ("not measured", 0)


def test_a_comparison_is_labelled_exploratory_in_light_and_in_dark(html, show):
    page = show(html("cohort", "compare", EXAMPLES / "cohort-results.csv", "--baseline", "old"))
    assert texts(page, ".caveat b") == ["Exploratory"]
    assert texts(page, "#s2 .intervals b") == ["Success difference", "Time ratio", "Cost ratio"]
    background = "getComputedStyle(document.body).backgroundColor.match(/\\d+/g).map(Number)"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert max(page.evaluate(background)) < 50 < 200 < min(light)


def test_a_huge_report_stays_small_keeps_its_problems_and_says_what_it_left_out(show):
    nodes = [Node(f"W{n}", "x" * 300, [f"W{n + 1}"], "BROKEN" * (n == 5_000)) for n in range(10_000)]
    findings = [Finding("CODE", "error", "Wrong.", f"Mend {n % 500}.") for n in range(20_000)]
    table = Table(["Status"], [[Status.PASS]] * 5_000 + [[Status.FAIL]])
    html = render(with_figures(Figure("Graph", "", Graph(nodes)), findings=findings, tables=[table]), "html")
    page = show(html)
    assert len(html) < 500_000
    assert (texts(page, ".graph .bad b")[0], texts(page, "td")[-1]) == ("W5000", "✕ FAIL")
    for part in (
        "9,920 of 10,000 items",
        "16,000 of 20,000 findings",
        "20 of 40 places",
        "4,801 of 5,001 rows",
    ):
        assert part in html


def test_the_room_for_transcripts_goes_first_to_runs_that_failed():
    rows = [GridRow("case", "", [Cell(Status.PASS, "", "fine")] * 10)] * 5
    rows.append(GridRow("case", "", [Cell(Status.FAIL, "", "broken")]))
    grid = Grid(rows, lambda digest: [said(digest * 2_000)] * 300)
    html = render(with_figures(Figure("Runs", "", grid)), "html")
    assert len(html) < 4_000_000
    for part in ("brokenbroken", "to keep this page small", "Left out: 100 events", "8,000 more characters"):
        assert part in html


def test_the_same_evidence_gives_the_same_bytes_and_json_loads_no_figure():
    def run(seed, *more):
        program = "import sys; from burden.cli.main import main; main(); print(*sys.modules, file=sys.stderr)"
        words = [
            sys.executable,
            "-c",
            program,
            "plan",
            "grade",
            "plan.yaml",
            "--context",
            "context.yaml",
            *more,
        ]
        return subprocess.run(words, cwd=EXAMPLES / "plan", env={"PYTHONHASHSEED": seed}, capture_output=True)

    first, second = run("1", "--format", "html"), run("2", "--format", "html")
    assert (first.stdout, b"burden.plan.figures" in first.stderr) == (second.stdout, True)
    assert not re.search(rb"\.figures|jinja2", run("1", "--json").stderr)
