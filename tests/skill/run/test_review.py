"""`skill review`, on runs of a simulated model. A test presses the keys."""

import json
import re
import shutil
from pathlib import Path

import pytest

from burden.capture.actions import Shell, Write
from burden.core.model_judge.labels import index_labels, read_labels

from support.browsers import chromium
from support.endpoints import endpoint
from support.folders import write_folder
from support.models import does, says
from support.reviews import HOSTILE, marks, opened, press, profile, saved

CANDIDATE = Path(".burden/release/good-skill")
SENTENCES = ["It sums up the notes.", f"It is calm. {HOSTILE.partition(chr(0xFEFF))[0]}."]
GOLDEN = Path(__file__).parents[2] / "golden"


@pytest.fixture
def judged(quick):
    quick.suite["tasks"][0]["expect"] = {"rubric": SENTENCES}
    return quick


def runs_on(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page.read_text())[1])


def test_labels_from_the_keyboard_decide_the_layer(burden, on_api, judged, model, tmp_path):
    steps = [
        Write("__proto__", HOSTILE.replace("\0", "")),
        Shell(r"echo a > 10; echo b > 9; printf 'c\r\n' > '<img src=x>'; printf '</script>\0\377'"),
    ]

    def hostile(request):
        reply = model(request)
        if "Tidy notes.txt" not in request.text:
            return reply
        done = sum(turn.role == "tool" for turn in request.turns)
        if done < len(steps):
            return does("api", steps[done], request)
        return says(reply.text + HOSTILE)

    with endpoint(hostile) as server, chromium() as browser, profile(browser) as context:
        assert on_api(judged, server).json["layers"]["artifact"] == "NOT TESTED"
        asked = len(server.requests)
        assert (
            "4 sentences to mark, on 2 distinct runs"
            in burden("skill", "review", CANDIDATE, "-o", "r.html").out
        )
        page = opened(context, tmp_path / "r.html")
        names = [text.rpartition(" 1 line")[0] for text in page.locator("#run summary").all_text_contents()]
        assert {"10", "9", "<img src=x>"} <= {*names}

        def mark(good, poor):
            key = good if "# Summary" in page.text_content("#run") else poor
            press(page, key, key)

        mark("1", "2")
        press(page, "s")
        page.keyboard.type("Test\n")
        before = marks(page)
        page.reload()
        assert marks(page) == before != []
        half = saved(page, tmp_path / "half.json")
        press(page, "u")
        mark("1", "2")
        right = saved(page, tmp_path / "right.json")
        press(page, "k")
        mark("2", "1")
        press(page, "ArrowLeft")
        mark("2", "1")
        reversed_ = saved(page, tmp_path / "reversed.json")

        assert {digest for digest, _ in index_labels(read_labels(right))} == {
            run["digest"] for run in runs_on(tmp_path / "r.html")
        }
        results = [on_api(judged, server, "--labels", file) for file in (half, reversed_, right)]
        assert [result.json["layers"]["artifact"] for result in results] == ["NOT TESTED", "FAIL", "PASS"]
        assert len(server.requests) == asked


def test_page_does_not_change_with_the_arms_the_votes_or_the_labels(burden, on_api, judged, model):
    judged.suite["tasks"][0]["expect"] = {"rubric": [*SENTENCES, "The agent loads the good-skill skill."]}
    with endpoint(model) as server:
        on_api(judged, server)
    assert burden("skill", "review", judged.root, "-o", "first.html").exit == 0
    other = Path(shutil.copytree(CANDIDATE, "elsewhere/good-skill"))
    evidence = json.loads((other / "evals/artifacts.json").read_text())
    task = evidence["tasks"][0]
    task |= {"withSkill": task["baseline"], "baseline": task["withSkill"][:1], "excused": SENTENCES[:1]}
    task["baseline"][0]["votes"] = [{"sentence": SENTENCES[0], "reply": "met"}]
    labeller = {"kind": "person", "name": "Test"}
    task["baseline"][0]["labels"] = [{"sentence": SENTENCES[0], "answer": "met", "labeller": labeller}]
    (other / "evals/artifacts.json").write_text(json.dumps(evidence))
    assert str(other) in burden("skill", "review", other, "-o", "second.html").out
    assert Path("first.html").read_bytes() == Path("second.html").read_bytes()
    assert [run["sentences"] for run in runs_on(Path("first.html"))] == [SENTENCES] * 2

    again = ("skill", "review", judged.root, "-o")
    assert "--force" in burden(*again, "first.html").err
    assert burden(*again, "first.html", "--force").exit == 0
    for folder in (judged.root, CANDIDATE):
        assert "part of the skill" in burden(*again, folder / "review.html").err
    (judged.root / ".burden").mkdir()
    assert burden(*again, judged.root / ".burden/review.html").exit == 0


def test_plugins_page_has_the_runs_of_every_skill(burden, tmp_path):
    candidate = Path(shutil.copytree(GOLDEN / "plugin-candidate-v1/tidy", ".burden/release/tidy"))
    assert "No run here has a rubric" in burden("skill", "review", candidate, "-o", "r.html").err
    files = sorted(candidate.glob("skills/*/evals/artifacts.json"))
    for file in files:
        run = {"output": "", "assertions": [], "material": {"prompt": file.parts[-3], "answer": ""}}
        task = {"id": "t", "contract": {"rubric": SENTENCES}, "withSkill": [run], "baseline": [run]}
        file.write_text(json.dumps(json.loads(file.read_text()) | {"tasks": [task]}))
    source = {".claude-plugin/plugin.json": '{"name": "tidy"}', "skills/other/SKILL.md": ""}
    assert burden("skill", "review", write_folder(tmp_path / "source", source), "-o", "r.html").exit == 0
    assert [run["material"]["prompt"] for run in runs_on(Path("r.html"))] == ["good-skill", "other"]


def test_folder_with_no_candidate_is_refused_and_nothing_is_written(burden, skill):
    result = burden("skill", "review", skill.write(), "-o", "r.html")
    assert (result.exit, str(CANDIDATE) in result.err) == (2, True)
    assert burden("skill", "review", "nowhere", "-o", "r.html").exit == 2
    assert not Path("r.html").exists()
    assert not Path(".burden").exists()
