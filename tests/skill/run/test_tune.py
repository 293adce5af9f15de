"""`skill tune`, against a simulated model that routes by the words of the description."""

import json
import re
import subprocess

import pytest

from burden.capture import hosts
from burden.capture.actions import UseSkill

from support.endpoints import Status, endpoint
from support.models import does, says
from support.skills import write_skill

POSITIVE = [f"Request {n}: total this invoice" for n in range(7)]
NEGATIVE = [f"Request {n}: water this fern" for n in (7, 8)]
GOOD = "Use for: any invoice."


def by_words(host, *proposals):
    answers = iter(proposals)

    def handler(request):
        if "You write the description" in request.text:
            return says(f"<description>{next(answers)}</description>")
        listed = request.text.partition(hosts.load(host).listing("good-skill"))[2].partition("\n")[0]
        topic = re.search(r"Request \d: \w+ this (\w+)", request.text)
        return does(host, UseSkill("good-skill"), request) if topic and topic[1] in listed else says("No.")

    return handler


@pytest.fixture
def tune(burden, tmp_path):
    def run(server, *flags, host="api", positive=POSITIVE):
        triggers = {"runs": 1, "positive": positive, "negative": NEGATIVE, "neighbours": ["evals/plants"]}
        (root / "evals/burden.yaml").write_text(json.dumps({"suiteVersion": 1, "triggers": triggers}))
        model = ("--host", host, "--model", "m", "--base-url", server.url)
        return burden("skill", "tune", root, "--json", *model, *flags)

    root = write_skill(tmp_path, frontmatter="name: good-skill\ndescription: Helps.\n")
    write_skill(root / "evals", "plants", frontmatter="name: plants\ndescription: For gardens.\n")
    run.file = root / "SKILL.md"
    return run


def test_poor_description_is_mended_on_claude_code(tune):
    original = tune.file.read_text()
    with endpoint(by_words("claude-code", GOOD)) as server:
        result = tune(server, host="claude-code")
    assert (result.exit, result.json["test"]["p"], result.codes) == (0, 1 / 32, set())
    assert tune.file.read_text() == original
    subprocess.run(["git", "apply", result.json["patchFile"]], check=True)
    assert tune.file.read_text() == original.replace("Helps.", f'"{GOOD}"')
    texts = [one.request.text for one in server.requests]
    (asked,) = [text for text in texts if "You write the description" in text]
    assert len(re.findall(r"Request \d", asked)) == len(result.json["seen"]) == 3
    assert not any(f"Request {name.split('-')[1]}" in asked for name in result.json["heldOut"])
    assert all("For gardens." in text for text in texts if "Request " in text)


def test_greedy_proposal_loses_and_a_second_test_is_shown_as_that(tune):
    with endpoint(by_words("api", "Any invoice or fern.", GOOD, "Totals an invoice.")) as server:
        greedy = tune(server, "--proposals", "1", "--apply")
        assert (greedy.exit, greedy.codes, greedy.json["patch"]) == (1, {"TUNE-NO-BETTER"}, None)
        first, again = tune(server), tune(server)
        assert (first.exit, again.codes, again.json["spent"]["attempts"]) == (0, set(), 0)
        assert "TUNE-REPEATED" in tune(server, "--dry-run").codes
        second = tune(server, "--proposer-model", "other", "--apply")
    assert (second.exit, second.codes, second.json["earlierTests"]) == (0, {"TUNE-REPEATED"}, 1)
    assert "description: Totals an invoice.\n" in tune.file.read_text()


def test_proposer_on_another_endpoint_and_protocol_gets_only_its_question(tune):
    with endpoint(by_words("api")) as agent, endpoint(by_words("api", GOOD)) as proposer:
        flags = ("--proposer-base-url", proposer.url, "--proposer-protocol", "anthropic")
        result = tune(agent, *flags, "--proposer-model", "writer")
    (asked,) = proposer.requests
    assert (result.exit, result.json["chosen"]) == (0, GOOD)
    assert asked.path.endswith("/messages")


def test_nothing_is_spent_on_a_dry_run_or_on_too_few_prompts(tune):
    with endpoint(by_words("api")) as server:
        dry, few = tune(server, "--dry-run"), tune(server, positive=POSITIVE[:4])
    assert [row["trials"] for row in dry.json["plan"]] == [9, 4, 12, 6]
    assert (few.exit, few.codes, server.requests) == (3, {"TUNE-TOO-FEW-PROMPTS"}, [])


def test_trials_that_do_not_complete_are_no_misses(tune):
    with endpoint(lambda _: Status(401)) as server:
        result = tune(server)
    assert (result.json["status"], result.codes) == ("BLOCKED", {"TUNE-BLOCKED"})
