"""`skill init --generate`, against a simulated model."""

import json
from pathlib import Path

import pytest
import yaml

from burden.capture.wire.model import Reply, Usage
from burden.core.errors import InputError
from burden.core.tree import scan
from burden.skill.suite import drafts
from burden.skill.suite.edits import accept_drafts, with_drafts
from burden.skill.suite.read import read_suite

from support.endpoints import endpoint
from support.skills import write_skill

TASK = {"prompt": "How long is this? a, b", "expect": {"requiredTerms": ["lines"]}}
MARKED = {"modelLabelled": True}
DRAFTS = {
    "positive": [{"prompt": 'Yes: "#1"\nsetup: x', **MARKED}],
    "negative": [{"prompt": "no", **MARKED}],
    "tasks": [{"id": "new", **MARKED, **TASK}],
}


@pytest.fixture
def skill(tmp_path):
    return write_skill(tmp_path)


def sifted(skill, **reply):
    held = drafts.Held(["Count my lines"], [], [])
    sieve = drafts.Drafts(scan(skill), held, dict.fromkeys(DRAFTS, 0), 5)
    assert sieve.take(json.dumps(reply))
    return sum(map(len, sieve.drafted.entries.values())), dict(sieve.drafted.dropped)


def some(numbers):
    return json.dumps(
        {
            "positive": [f"How long is file {n}?" for n in numbers],
            "negative": [f"How wide is road {n}?" for n in numbers],
            "tasks": [TASK | {"prompt": f"Measure text {n}"} for n in numbers],
        }
    )


def saying(*texts):
    replies = iter(texts)
    return endpoint(lambda _: Reply(next(replies), usage=Usage(input=900, output=100), model="simulated"))


@pytest.fixture
def generate(burden, skill):
    flags = ("--generate", "--host", "api", "--model", "m", "--base-url")
    return lambda server, *more: burden("skill", "init", skill, *flags, server.url, *more)


def loaded(skill):
    return read_suite(skill / "evals/burden.yaml", skill)


@pytest.mark.parametrize(
    ("bad", "good", "reason"),
    [
        ("Use good-skill on it", "A good way to count it", drafts.NAMES),
        ("count my LINES!", "Count my lines twice", drafts.REPEATS),
        ("/clear", "Count and/or sum", drafts.REACHES),
        ("Count @~/notes.txt", "Count for me@example.com", drafts.REACHES),
        ("Count\u202e it", "数えて", drafts.MALFORMED),
        ("Count\ud800", "Count 🙂", drafts.MALFORMED),
        ({"prompt": "Count it"}, "Count it", drafts.MALFORMED),
    ],
)
def test_a_prompt_is_dropped_and_its_neighbour_kept(skill, bad, good, reason):
    assert sifted(skill, positive=[bad]) == (0, {reason: 1})
    assert sifted(skill, positive=[good]) == (1, {})


def test_a_prompt_with_both_labels_gets_neither(skill):
    assert sifted(skill, positive=["Sum it"], negative=["Sum it.", "Count my lines"]) == (
        0,
        {drafts.REPEATS: 3},
    )


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        *(({key: "x"}, drafts.REACHES) for key in ("setup", "files", "workspace", "allow", "modelLabelled")),
        *(({"expect": {key: ["x"]}}, drafts.REACHES) for key in ("command", "jsonSchema", "files")),
        ({"expect": {}}, drafts.CANNOT_FAIL),
        ({"expect": {"forbiddenTerms": ["zebra"]}}, drafts.CANNOT_FAIL),
        ({"expect": {"requiredTerms": ["long"]}}, drafts.CANNOT_FAIL),
        ({"expect": {"requiredTerms": ["lines", "the"]}}, drafts.CANNOT_FAIL),
        ({"expect": {"requiredTerms": ["lines"], "matches": [".*"]}}, drafts.CANNOT_FAIL),
        ({"expect": {"requiredTerms": ["lines"], "matches": [r"\w+"]}}, drafts.CANNOT_FAIL),
        ({"expect": {"requiredTerms": ["lines"], "forbiddenTerms": ["a|b"]}}, drafts.CANNOT_FAIL),
        ({"expect": {"requiredTerms": ["lines"], "forbiddenTerms": ["Lines"]}}, drafts.MALFORMED),
        ({"expect": {"matches": ["("]}}, drafts.MALFORMED),
        ({"expect": {"requiredTerms": ["\ud800"]}}, drafts.MALFORMED),
    ],
)
def test_a_task_is_dropped_and_its_neighbour_kept(skill, change, reason):
    assert sifted(skill, tasks=[TASK | change, TASK]) == (1, {reason: 1})


@pytest.mark.parametrize(
    ("text", "parses"),
    [
        (f"Here {{you}} go:\n```json\n{some([1])}\n```\nEnjoy.", True),
        (f'<think>{{"positive": 1</think>{some([1])}', True),
        (some([1])[:-9], False),
        ('{"positive": "one"}', False),
        ('{"error": "no"}', False),
        ("", False),
    ],
)
def test_which_replies_parse(skill, text, parses):
    sieve = drafts.Drafts(scan(skill), drafts.Held([], [], []), dict.fromkeys(DRAFTS, 0), 5)
    assert sieve.take(text) is parses


@pytest.mark.parametrize(
    "text",
    [
        "suiteVersion: 1 # mine",
        "suiteVersion: 1\ntriggers:   # mine\ntasks: []\n",
        "suiteVersion: 1\ntriggers:\n  positive: [a, 'b, c']  # mine\n  negative: d, e\ntasks:\n",
        "\ufeffsuiteVersion: 1\r\ntriggers:\r\n positive:\r\n - é # mine\r\n negative:\r\n - |\r\n  d\r\n",
        "suiteVersion: 1\ntasks:\n- id: a\n  prompt: b\n# mine\ntriggers:\n   positive: [\n    a,\n   ]\n",
        "suiteVersion: 1\ntriggers: {positive: [a], negative: b} # mine\n",
        '{"suiteVersion": 1, "tasks": [{"id": "a", "prompt": "b"}]} # mine',
    ],
)
def test_drafts_join_a_suite_as_it_was_typed_and_are_accepted(tmp_path, text):
    path = tmp_path / "burden.yaml"
    path.write_bytes(with_drafts(text, DRAFTS, path).encode())
    suite = yaml.safe_load(path.read_bytes())
    lists = suite | suite["triggers"]
    assert {kind: lists[kind][-1:] for kind in DRAFTS} == DRAFTS
    assert (accept_drafts(path), accept_drafts(path)) == (3, 0)
    after = path.read_bytes().decode()
    assert "# mine" in after
    assert "true" not in after
    assert (after[0], after.count("\r\n")) == (text[0], after.count("\n") * ("\r" in text))


def test_a_layout_that_drafts_would_change_is_refused():
    text = "suiteVersion: 1\ntriggers:\n  positive: &same\n    - a\n  unchecked: *same\n"
    with pytest.raises(InputError, match="no alias"):
        with_drafts(text, DRAFTS, Path("burden.yaml"))


def test_drafts_join_the_imports_up_to_the_floors_and_are_on_record(burden, skill, generate, tmp_path):
    (skill / "evals").mkdir()
    (skill / "evals/triggers.json").write_text('[{"query": "How long is file 1?", "should_trigger": true}]')
    policy = tmp_path / "policy.yaml"
    policy.write_text("policyVersion: 1\nfloors: {positivePrompts: 8}\n")
    assert burden("skill", "init", skill).exit == 0
    with saying(some(range(5)), some(range(5, 20))) as server:
        assert "1 to run" in generate(server, "--dry-run").out
        assert not server.requests
        result = generate(server, "--policy", policy)
        first = (skill / "evals/burden.yaml").read_bytes()
        assert (
            "Asked 0 questions, with 2 more on record" in generate(server, "--policy", policy, "--force").out
        )
    assert (
        "7 positive prompts, 5 negative prompts, 5 tasks.\nDropped 1 draft: 1 repeated another." in result.out
    )
    assert (skill / "evals/burden.yaml").read_bytes() == first
    assert [one.request.tools for one in server.requests] == [{}, {}]
    suite = loaded(skill)
    assert (len(suite.cases), str(suite.model_labelled)) == (13, "12 prompts and 5 tasks")
    assert suite.cases[0].id not in suite.model_labelled.prompts
    assert not suite.suite.triggers.unchecked
    assert "Accepted 17 drafts" in burden("skill", "accept", skill).out
    assert (loaded(skill).cases, loaded(skill).model_labelled) == (suite.cases, ([], []))


def test_a_written_suite_keeps_its_text_and_a_shortfall_is_said(skill, generate):
    own = "# Mine\nsuiteVersion: 1\ntriggers:\n  positive:\n    - Count it\n"
    (skill / "evals").mkdir()
    (skill / "evals/burden.yaml").write_text(own)
    with saying(some([1]), some([1])) as server:
        assert "fell short by 4 tasks" in generate(server).out
    assert (skill / "evals/burden.yaml").read_text().startswith(own)
    assert str(loaded(skill).model_labelled) == "2 prompts and 1 task"


def test_a_reply_that_does_not_parse_writes_nothing_and_fresh_asks_again(skill, generate):
    with saying("Sorry.", some(range(5))) as server:
        failed = generate(server, "--fresh")
        assert (failed.exit, (skill / "evals").exists()) == (2, False)
        assert '"Sorry."' in failed.err
        assert generate(server, "--fresh").exit == 0


def test_a_spent_budget_asks_nothing(skill, generate):
    with saying() as server:
        assert generate(server, "--max-tokens", "0").exit == 2
    assert (server.requests, (skill / "evals").exists()) == ([], False)


@pytest.mark.parametrize("flags", [["--generate"], ["--model", "m"], ["--dry-run"]])
def test_generate_and_a_model_come_together(burden, skill, flags):
    assert (burden("skill", "init", skill, *flags).exit, (skill / "evals").exists()) == (2, False)
