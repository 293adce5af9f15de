"""SARIF, JUnit and Markdown, through the real commands."""

import json
import re
import shutil
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

from support.candidates import Candidate
from support.cards import ENV, STATUS, write_card
from support.derivation import FINISH, OPENING, PLAN, PROTOCOL, claude_records, sh, write
from support.formats import HOSTILE, SPELLED, outcomes, reports, words
from support.plans import pair
from support.skills import BODY, write_skill

ROOT = Path(__file__).parents[2]
BROKEN = BODY + "\nSee [this](references/gone.md).\n"
NOTES = "/dimensions/lifecycle_correctness/notes"


def grade(edits=None):
    for name, value in zip(("plan.json", "context.json"), pair(edits), strict=True):
        Path(name).write_text(json.dumps(value, indent=1))
    return ["plan", "grade", "plan.json", "--context", "context.json"]


def study():
    return shutil.copytree(ROOT / "tests/golden/cohort-v1", "study")


def gate(*options):
    Path("here").mkdir()
    return ["skill", "gate", Candidate(Path("here")).write(), *options]


def validate(edits, *options):
    return ["scorecard", "validate", write_card("card.json", edits), *options]


COMMANDS = {
    "skill check": lambda: ["skill", "check", write_skill(".")],
    "skill check, broken": lambda: ["skill", "check", write_skill(".", body=BROKEN)],
    "skill gate": gate,
    "skill gate, as a fixture": lambda: gate("--fixture-demo"),
    "plan grade": grade,
    "plan grade, broken": lambda: grade({"/requirements": []}),
    "plan selfcheck": lambda: ["plan", "selfcheck"],
    "plan verify": lambda: ["plan", "verify", ROOT / "tests/golden/plan-record-v1.json"],
    "scorecard validate": lambda: validate({}),
    "scorecard validate, valid and failed": lambda: validate({STATUS: "FAIL"}),
    "scorecard validate, blocked": lambda: validate({STATUS: "BLOCKED"}, "--require-pass"),
    "scorecard compare": lambda: [
        *("scorecard", "compare", write_card("a.json"), write_card("b.json", {STATUS: "FAIL"}))
    ],
    "cohort status": lambda: ["cohort", "status", study()],
    "cohort evaluate": lambda: ["cohort", "evaluate", study()],
    "cohort compare": lambda: ["cohort", "compare", ROOT / "examples/cohort-results.csv"],
    "unusable input": lambda: ["skill", "check", "nowhere"],
}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_format_is_green_exactly_when_the_command_passes(burden, name):
    got = reports(burden, *COMMANDS[name]())
    status, passed = got.json["status"], got.exit == 0
    assert (status == "ERROR") == (name == "unusable input")
    assert all(result["level"] != "error" for result in got.sarif["results"]) == passed
    assert (set(outcomes(got.junit).values()) == {"PASS"}) == passed
    assert (got.junit.failures + got.junit.errors == 0, got.junit.skipped) == (passed, 0)
    assert ("✅" in got.raw["markdown"]) == passed
    assert f" {status}: " in words(got.markdown[0])
    assert got.sarif["properties"]["status"] == status


@pytest.mark.parametrize(
    "name", ["skill check, broken", "skill gate", "plan grade, broken", "cohort evaluate"]
)
def test_sarif_results_have_what_code_scanning_requires(burden, name):
    run = reports(burden, *COMMANDS[name]()).sarif
    assert run["results"]
    for result in run["results"]:
        rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
        assert rule["id"] == result["ruleId"] != rule["shortDescription"]["text"]
        assert all(0 < len(rule[key]["text"]) <= 1024 for key in ("fullDescription", "help"))
        path = Path(unquote(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]))
        assert not path.is_absolute()
        assert path.exists()
    assert len({str(result["partialFingerprints"]) for result in run["results"]}) == len(run["results"])


def test_sarif_place_is_relative_and_encoded_and_its_fingerprint_outlives_a_move(burden, tmp_path):
    def only_result(body):
        skill = write_skill(tmp_path / "a b#é", body=body)
        (result,) = reports(burden, "skill", "check", skill).sarif["results"]
        return result["locations"][0]["physicalLocation"], result["partialFingerprints"]

    (place, before), (moved, after) = only_result(BROKEN), only_result("\n\n" + BROKEN)
    assert place["artifactLocation"]["uri"] == "a%20b%23%C3%A9/good-skill/SKILL.md"
    assert (moved["region"]["startLine"] - place["region"]["startLine"], after) == (2, before)


@pytest.mark.parametrize(
    ("status", "shown"),
    [("FAIL", "Failure FAIL"), ("BLOCKED", "Error BLOCKED"), ("NOT TESTED", "Error NOT TESTED")],
)
def test_junit_shows_what_is_unknown_as_an_error(burden, status, shown):
    cases = outcomes(reports(burden, *validate({STATUS: status}, "--require-pass")).junit)
    assert (cases.pop("verdict"), cases.pop("lifecycle_correctness")) == (shown, shown)
    assert list(cases.values()) == ["PASS"] * 12


def test_junit_claims_no_pass_for_a_part_that_was_not_required(burden):
    suite = reports(burden, *validate({STATUS: "BLOCKED"})).junit
    assert "lifecycle_correctness" not in outcomes(suite)
    assert {one.name: one.value for one in suite.properties()}[
        "Dimension: lifecycle_correctness"
    ] == "BLOCKED"


@pytest.mark.parametrize(
    ("name", "key"),
    [("skill gate", "layers"), ("plan grade, broken", "dimensions"), ("cohort evaluate", "metrics")],
)
def test_junit_has_a_case_for_each_part(burden, name, key):
    got = reports(burden, *COMMANDS[name]())
    assert list(outcomes(got.junit)) == ["verdict", *got.json[key]]


def test_junit_has_a_case_for_each_skill_with_its_own_findings(burden):
    write_skill("all", "one")
    write_skill("all", "two", body=BROKEN)
    suite = reports(burden, "skill", "check", "all").junit
    assert outcomes(suite) == {"verdict": "Failure FAIL", "all/one": "PASS", "all/two": "Failure FAIL"}
    assert "REF-BROKEN  all/two/SKILL.md" in list(suite)[2].result[0].text


@pytest.mark.parametrize(
    ("command", "label"),
    [
        (COMMANDS["skill gate, as a fixture"], "fixture"),
        (lambda: validate({ENV + "model": "scripted (fixture)"}), "fixture"),
        (COMMANDS["cohort evaluate"], "synthetic"),
        (COMMANDS["cohort compare"], "exploratory"),
    ],
)
def test_label_is_in_the_title_of_each_format(burden, command, label):
    got = reports(burden, *command())
    titles = got.sarif["properties"]["title"], got.junit.name, words(got.markdown[0])
    assert all(label in title for title in titles)


def test_closing_comes_last(burden):
    got = reports(burden, *validate({"/next_clean_room_rerun_conditions": ["Last words."]}))
    for name in ("sarif", "junit", "markdown"):
        assert re.search(r"Last words\.(\W|</[\w-]+>)*$", got.raw[name]), name


def hostile_prompt():
    candidate = Candidate(Path())
    candidate.cases["cases"][0] |= {"id": HOSTILE, "prompt": HOSTILE}
    return ["skill", "gate", candidate.write()]


def hostile_transcript():
    records = claude_records([*OPENING, write(f"src/{HOSTILE}"), sh(PLAN), *FINISH], saved=False)
    Path("t.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    Path("p.json").write_text(json.dumps(PROTOCOL))
    return ["scorecard", "derive", "t.jsonl", "--protocol", "p.json", "-o", "card.json"]


def hostile_lane():
    Path("r.csv").write_text("task,agent,passed\n" + "".join(f"{n},a,1\n{n},{HOSTILE},0\n" for n in range(9)))
    return ["cohort", "compare", "r.csv", "--baseline", "a"]


@pytest.mark.parametrize(
    "command",
    [
        lambda: ["skill", "check", write_skill(HOSTILE, body=BROKEN).parent],
        hostile_prompt,
        lambda: grade({"/id": HOSTILE, "/requirements": []}),
        lambda: validate({STATUS: "FAIL", NOTES: HOSTILE}, "--require-pass"),
        hostile_transcript,
        hostile_lane,
        lambda: ["skill", "check", HOSTILE],
    ],
    ids=["folder", "prompt", "plan", "notes", "transcript", "lane", "error"],
)
def test_users_text_stays_text(burden, command):
    got = reports(burden, *command())
    for name, text in got.raw.items():
        for line in text.split("\n"):
            assert line.isprintable(), name
            assert not line.lstrip().startswith("::"), name
            assert "##[" not in line, name
    # A scorecard quotes only the start of a call.
    spelled = SPELLED.partition(" [l]")[0] if command is hostile_transcript else SPELLED
    assert spelled in words(got.markdown)
    # Word by word, since a table may wrap it.
    assert all(word in words(ElementTree.fromstring(got.raw["junit"])) for word in spelled.split())
    for element in got.markdown.iter():
        assert "@octocat" not in (element.tail or "") + ("" if element.tag == "code" else element.text or "")
    for result in got.sarif["results"]:
        assert not re.search(r"[\[\]{}]", re.sub(r"\\.|\{\{|\}\}", "", result["message"]["text"]))


@pytest.mark.parametrize("name", ["skill gate", "cohort evaluate", "unusable input"])
def test_sarif_result_with_no_line_still_has_a_region(burden, name):
    results = reports(burden, *COMMANDS[name]()).sarif["results"]
    assert min(one["locations"][0]["physicalLocation"]["region"]["startLine"] for one in results) == 1


@pytest.mark.parametrize(("kept", "uri"), [("skills", "skills"), ("../elsewhere", "linked")])
def test_sarif_follows_a_link_as_long_as_it_stays_in_the_checkout(burden, monkeypatch, kept, uri):
    Path("checkout").mkdir()
    monkeypatch.chdir("checkout")
    write_skill(kept, body=BROKEN)
    Path("linked").symlink_to(kept)
    (result,) = reports(burden, "skill", "check", "linked/good-skill").sarif["results"]
    assert (
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == f"{uri}/good-skill/SKILL.md"
    )
