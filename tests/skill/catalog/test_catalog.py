"""`burden skill catalog`, on made-up libraries. The models are scripted."""

import json
from collections import Counter

import numpy as np
import pytest
from playwright.sync_api import expect

from burden.skill.catalog.similarity import Index

from support.browsers import chromium
from support.libraries import add_skill
from support.reviews import HOSTILE, opened, profile

STRAY = "Merge these two spreadsheets and chart the totals"
BODY = "".join(f"Step {number}: do the next thing with care.\n" for number in range(10))


@pytest.fixture
def library(tmp_path):
    root = tmp_path / "library"
    prompts = ["Rotate the pages of my scanned document", STRAY, "Use the pdf-tools skill on spreadsheets"]
    add_skill(root, "pdf-tools", "Split, rotate and sign pages of scanned documents.", prompts=prompts)
    add_skill(root, "sheets", "Merge spreadsheets, and chart their totals.")
    add_skill(root, "weather", "Forecast rain and wind for a city.")
    return root


def catalog(burden, *words):
    return burden("skill", "catalog", *words, "--json")


def by_name(result):
    return {skill["name"]: skill for skill in result.json["skills"]}


def test_prompt_that_looks_like_another_skill_is_a_hint_and_fails_nothing(burden, library):
    result = catalog(burden, library)
    (contest,) = result.json["contests"]
    assert (contest["skill"], contest["rival"], contest["prompt"]) == ("pdf-tools", "sheets", STRAY)
    assert result.json["prompts"] == {
        "method": "TF-IDF",
        "ranked": 2,
        "nameTheirSkill": 1,
        "skillsWithNone": 2,
    }
    assert (result.exit, result.json["copies"]) == (0, [])
    text = burden("skill", "catalog", library).out
    assert "first for 1 of 2 prompts: a hint" in text
    assert STRAY in text


def test_own_suite_is_read_and_a_broken_one_is_reported(burden, library):
    for name, text in (
        ("sheets", "triggers: {positive: [Will it rain?], negative: [Sign it]}"),
        ("weather", "["),
    ):
        (library / name / "evals").mkdir()
        (library / name / "evals/burden.yaml").write_text(f"\ufeffsuiteVersion: 1\r\n{text}\r\n", "utf-8")
    result = catalog(burden, library)
    assert [(one["skill"], one["rival"]) for one in result.json["contests"]][1:] == [("sheets", "weather")]
    (finding,) = result.findings("CATALOG-SUITE-UNREAD")
    assert finding["path"].endswith("weather/evals/burden.yaml")


def test_skill_called_only_by_name_is_no_rival_and_is_hidden_where_the_host_knows_the_field(burden, library):
    add_skill(library, "charts", STRAY, extra="disable-model-invocation: true\n")
    result = catalog(burden, library)
    assert [one["rival"] for one in result.json["contests"]] == ["sheets"]
    listing = by_name(result)["charts"]["listing"]
    assert (listing["claude-code"], listing["gemini"]) == ("not offered", "whole")


def test_near_copies_are_grouped_and_a_namesake_is_listed_once(burden, library):
    add_skill(library, "one", "Bake bread at home.", body=BODY)
    add_skill(library, "two", "Repair a bicycle.", body=BODY + "And one more line of its own.\n")
    add_skill(library, "half", "Tune a piano.", body=BODY[: len(BODY) // 2])
    add_skill(library / "z", "weather", "Forecast rain and wind for a city!")
    result = catalog(burden, "library")
    assert result.json["copies"] == [
        {"part": "body", "skills": ["library/one", "library/two"]},
        {"part": "description", "skills": ["library/weather", "library/z/weather"]},
    ]
    assert result.json["listings"][0]["shown"]["whole"] == 6


def test_status_and_hosts_are_those_of_check(burden, library):
    file = library / "sheets/SKILL.md"
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes())
    (library / "weather/SKILL.md").write_bytes(b"\xff no frontmatter")
    result = catalog(burden, library)
    skills = by_name(result)
    assert {host: codes for host, codes in skills["sheets"]["hosts"].items() if codes} == {
        "codex": ["HOST-ENCODING"]
    }
    assert skills["sheets"]["listing"]["codex"] == "dropped"
    assert not any(skills["pdf-tools"]["hosts"].values())
    assert (result.exit, skills["weather"]["status"], skills["weather"]["hosts"]) == (1, "FAIL", None)


@pytest.mark.parametrize("form", ["text", "json", "sarif", "junit", "markdown", "html"])
def test_one_skill_with_nothing_to_compare_renders(burden, tmp_path, form):
    folder = add_skill(tmp_path, "alone", "...", prompts=["?"])
    assert burden("skill", "catalog", folder, "--format", form).exit == 0


@pytest.mark.parametrize(
    ("step", "outcome", "code"),
    [({"skill": "sheets"}, "confirmed", 1), ({"skill": "pdf-tools"}, "cleared", 0), (None, "undecided", 3)],
)
def test_trials_decide_a_hint(burden, library, tmp_path, step, outcome, code):
    rules = [{"steps": [*filter(None, [step]), {"say": "Done."}]}]
    (tmp_path / "model.json").write_text(json.dumps({"scriptVersion": 1, "rules": rules}))
    words = (library, "--host", "api", "--model-script", "model.json", "--runs", 1)
    assert catalog(burden, *words, "--dry-run").json["trials"] == 1
    result = catalog(burden, *words)
    (trial,) = result.json["contests"][0]["trials"]
    assert (trial["outcome"], result.exit, result.json["fixture"]) == (outcome, code, True)
    assert ("CATALOG-PROMPT-TAKEN" in result.codes) == (outcome == "confirmed")


def test_trials_that_cannot_run_are_no_pass(burden, library, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("PATH", "")
    result = catalog(burden, library, "--host", "codex")
    assert (result.json["status"], result.codes) == ("BLOCKED", {"CATALOG-BLOCKED"})


def test_index_gives_the_cosines_of_plain_matrices():
    draw = np.random.default_rng(0)
    documents = [draw.integers(0, 2000, 300).tolist() for _ in range(30)] + [[]]
    counts = np.array([[one[term] for term in range(2000)] for one in map(Counter, documents)])
    weights = np.where(counts, 1 + np.log(counts.clip(1)), 0) * np.log(32 / (0.5 + (counts > 0).sum(0)))
    weights /= np.linalg.norm(weights, axis=1, keepdims=True).clip(1e-9)
    index = Index(documents)
    for rows in (index.among_themselves(), index.scores(documents)):
        assert np.allclose(list(rows), weights @ weights.T, atol=1e-5)


def test_page_searches_and_sorts_a_thousand_skills_and_keeps_text_as_text(burden, library, tmp_path):
    for number in range(996):
        add_skill(library, f"made-up-{number}", f"Job {number} " + "x" * number)
    hostile = HOSTILE.replace("\U000e0041", "").replace("\U0001f600", "")
    add_skill(library, "odd", hostile, prompts=[f"{HOSTILE[:30]} rain and wind for a city, a forecast"])
    burden("skill", "catalog", library, "--format", "html", "--output", "page.html")
    with chromium() as browser, profile(browser) as context:
        page = opened(context, tmp_path / "page.html")
        names = page.locator(".directory tr:not([hidden]) summary")
        expect(names).to_have_count(1000)
        for first in ("made-up-0", "made-up-995"):
            page.locator("th button", has_text="Characters").click()
            expect(names.first).to_have_text(first)
        page.locator("input").fill("ONERROR alert")
        expect(names).to_have_text(["odd"])
        expect(page.locator("[role=status]")).to_have_text("1 of 1,000 shown")
        names.click()
        expect(page.locator("details[open]").first).to_contain_text("</script><script>alert(1)</script>")
        assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)


def test_real_minilm_finds_a_rival_that_shares_no_word_with_the_prompt(burden, tmp_path):
    add_skill(tmp_path / "library", "taxes", "File income returns.", prompts=["My puppy vomits"])
    add_skill(tmp_path / "library", "vet", "Treat sick dogs and cats.")
    assert catalog(burden, "library").json["contests"] == []
    assert [one["rival"] for one in catalog(burden, "library", "--embeddings").json["contests"]] == ["vet"]


def test_folder_with_no_model_is_refused(burden, library):
    result = catalog(burden, library, "--embeddings-dir", library)
    assert (result.exit, result.json["error"]["code"]) == (2, "FILE-UNUSABLE")
