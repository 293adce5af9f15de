"""Each kind of false error, beside the nearest true one. And one finding for one cause."""

import base64
import hashlib
import json
import shutil

import pytest

from burden.skill.structure.read import markdown_texts
from burden.skill.structure.references.bundle import PathIndex
from burden.skill.structure.references.rules import judge_references
from burden.skill.structure.references.unreferenced import unreached_files
from burden.skill.structure.secrets import secrets_in

from support.bundles_of_text import skill
from support.skills import BODY, write_skill


def errors(added="", files=None):
    tree, read_text = skill(added, files)
    found = judge_references(PathIndex(tree), markdown_texts(tree, read_text))
    return [finding.code for finding in found if finding.severity == "error"]


@pytest.mark.parametrize(
    ("script", "sign", "no_sign"),
    [
        ("scripts/train/go.py", "The model is in `src/model.py`.", "The model is small."),
        ("scripts/go.py", "`$KIT_HOME/scripts/go.py`", "`$KIT_HOME/scripts/other.py`"),
        ("scripts/go.py", "`${KIT:-~/kit}/scripts/go.py`", "`${SKILL_DIR}/scripts/go.py`"),
    ],
)
def test_script_of_the_users_project(script, sign, no_sign):
    assert errors(f"`python {script}`", {"references/guide.md": sign}) == []
    assert errors(f"`python {script}`", {"references/guide.md": no_sign}) == ["REF-BROKEN"]


@pytest.mark.parametrize(
    ("text", "exit_code"),
    [
        ("Run all commands from the repo root.", 0),
        ("See `scripts/train/go.py` and `src/model.py`.", 0),
        ("`$KIT/scripts/other.py`", 0),
        ("It reads `src/model.py` in any repository.", 1),
    ],
)
def test_script_in_a_skill_with_no_scripts(burden, tmp_path, text, exit_code):
    root = write_skill(tmp_path, body=f"{text}\n\n## Go\n\n`python scripts/go.py`\n")
    shutil.rmtree(root / "scripts")
    assert burden("skill", "check", root).exit == exit_code


@pytest.mark.parametrize("script", ["scripts/gone.py", "{baseDir}/scripts/a/gone.py", "scripts/a/tidy.py"])
def test_skills_own_script_is_missing_whatever_is_said_of_a_project(script):
    files = {"references/guide.md": "Run it from the repo root."}
    assert errors(f"`python {script}`", files) == ["REF-BROKEN"]


def test_script_that_each_part_of_the_skill_has():
    assert errors("`bash scripts/go.sh`", {"a/scripts/go.sh": "", "b/scripts/go.sh": ""}) == []
    assert errors("`bash scripts/go.sh`", {"a/scripts/go.sh": ""}) == ["REF-BROKEN"]


@pytest.mark.parametrize(
    ("text", "is_error"),
    [
        ("## Report template\n\n### Results\n\n![Chart](figures/chart.png)", False),
        ("## Output format\n\n- [Details](details.md)", False),
        ("## Output format\n\nFollow [this](details.md).", True),
        ("## Output format\n\n- [Details](references/details.md)", True),
        ("## Output format\n\n- [Report](report-template.md)", True),
        ("## Output format\n\nText.\n\n## More\n\n- [Details](details.md)", True),
        ("## Templates\n\n- [Details](details.md)", True),
        ("# Report template\n\n- [Details](details.md)", True),
        ("[Decision](adr/NNNN-title.md) [Log](logs/YYYY-MM-DD.md)", False),
        ("[Decision](adr/0001-title.md)", True),
    ],
)
def test_link_in_an_output_template(text, is_error):
    assert errors(text) == ["REF-BROKEN"] * is_error


@pytest.mark.parametrize(
    ("path", "opening", "is_error"),
    [
        ("references/a.md", "---\ntitle: A\nms.topic: tutorial\n---\n", False),
        ("references/a.md", "---\nsource_url: https://example.com/a\n---\n", False),
        ("references/a.md", "# A\n\n> Source: <https://example.com/a>\n", False),
        ("references/a.md", "---\ntitle: A\n---\nSee https://example.com/a\n", True),
        ("references/sample-report.md", "", False),
        ("references/examples.md", "", True),
        ("skill-card.md", "", False),
        ("card.md", "", True),
    ],
)
def test_page_that_was_written_for_another_place(path, opening, is_error):
    found = errors(files={path: f"{opening}\n![a](media/a.png) [b](../../core/b.md)"})
    assert found == ["REF-BROKEN", "REF-ESCAPES"] * is_error


@pytest.mark.parametrize(("link", "is_error"), [("skills/other/SKILL.md", False), ("docs/guide.md", True)])
def test_readme_link_to_a_file_of_the_same_name(link, is_error):
    assert errors(files={"README.md": f"[a]({link})"}) == ["REF-BROKEN"] * is_error


@pytest.mark.parametrize("link", ["../scripts/gone.py", "Guide.md"])
def test_copied_page_still_answers_for_links_into_the_skill(link):
    assert errors(files={"references/a.md": f"Source: https://example.com\n\n[a]({link})"}) == ["REF-BROKEN"]


@pytest.mark.parametrize("name", ["skill.oms.sig", "skill-card.md", "SKILLCARD.yaml", "BENCHMARK.md"])
def test_registrys_files_need_no_reference_at_the_top(name):
    tree, read_text = skill(files={name: "", f"more/{name}": ""})
    assert unreached_files(tree, None, read_text) == [f"more/{name}"]


@pytest.mark.parametrize("pattern", ["specs/spec_*.yaml", "spec_<action>.yaml", "specs/spec_{action}.yaml"])
def test_pattern_leads_to_the_files_that_it_fits(pattern):
    others = ["specs/other.yaml", "specs/spec_a.json"]
    tree, read_text = skill(f"Start from `{pattern}`.", dict.fromkeys(["specs/spec_a.yaml", *others], ""))
    assert unreached_files(tree, None, read_text) == others


@pytest.mark.parametrize(
    "value",
    [
        "AIza" + "SyA1B2C3D4E5F6G7H8I9J0K1L2M3N4O5P6Q",
        "ghp" + "_aBcDeFgHiJkLmNoPqRsTuVwXyZ9182736450",
        "ghp" + "_7Hq2Lm9Xw4Rt8Kp3Zd5Vb6YourTokenHere0",
        "ghp" + "_fake7Hq2Lm9Xw4Rt8Kp3Zd5Vb6Nc1Js0Gy7T",
        "api_key = 'q1w2e3r4t5y6u7i8o9p0zLkM'",
        "sk-" + "ant-api03-not-a-real-key-7Hq2Lm9Xw4Rt8Kp3",
    ],
)
def test_made_up_key_is_quiet(value):
    assert list(secrets_in(value.encode())) == []


def test_random_keys_are_all_found():
    for number in range(500):
        digest = hashlib.sha512(b"%d" % number).digest()
        noise = base64.b64encode(digest, b"ab")
        for key in (b"ghp_" + noise[:36], b"AIza" + noise[:35], b"sk-" + digest.hex()[:32].encode()):
            assert len(list(secrets_in(key))) == 1, number


@pytest.mark.parametrize(("heading", "exit_code"), [("Error patterns", 0), ("Design patterns", 1)])
def test_error_patterns_are_a_section_on_failure(burden, tmp_path, heading, exit_code):
    root = write_skill(tmp_path, body=BODY.replace("Error handling", heading))
    assert burden("skill", "check", root, "--profile", "release").exit == exit_code


@pytest.fixture
def repeats(tmp_path):
    body = BODY + "\nSee `references/gone.md`.\n\n[a](references/gone.md#a) [b](references/lost.md)\n"
    files = {"references/a.md": "[a](gone.md)\n\n[a](references/gone.md)\n"}
    return write_skill(tmp_path / "all", body=body, files=files)


def test_one_missing_file_is_one_finding_with_its_places(burden, repeats):
    gone, lost = burden("skill", "check", repeats, "--json").findings("REF-BROKEN")
    assert (gone["severity"], "places" in lost) == ("error", False)
    assert gone["places"][0] == {"path": gone["path"], "line": gone["line"]}
    assert [one["line"] for one in gone["places"] if one["path"].endswith("a.md")] == [1, 3]


@pytest.mark.parametrize("form", ["text", "markdown", "html", "junit"])
def test_every_format_shows_the_other_places(burden, repeats, form):
    assert "a.md:3" in burden("skill", "check", repeats, "--format", form).out


def test_sarif_relates_the_other_places(burden, repeats):
    gone, lost = json.loads(burden("skill", "check", repeats, "--format", "sarif").out)["runs"][0]["results"]
    assert (len(gone["relatedLocations"]), "relatedLocations" in lost) == (2, False)


def test_ignoring_one_place_does_not_hide_the_others(burden, repeats, tmp_path):
    (tmp_path / "policy.yaml").write_text("policyVersion: 1\nignore: [SKILL.md]\n")
    result = burden("skill", "check", repeats, "--policy", tmp_path / "policy.yaml", "--json")
    assert (result.exit, [len(one["places"]) for one in result.findings("REF-BROKEN")]) == (1, [2])


def test_each_skill_keeps_its_own_finding(burden, tmp_path):
    for name in ("one", "two"):
        write_skill(tmp_path, name=name, body=BODY + "\n[a](../shared.md)\n\n[a](../shared.md#b)\n")
    found = burden("skill", "check", tmp_path, "--json").findings("REF-ESCAPES")
    assert [len(one["places"]) for one in found] == [2, 2]


def test_unused_folder_is_one_finding(burden, tmp_path):
    files = dict.fromkeys(["old/a.txt", "old/deep/b.txt", "data/used.txt", "data/c.txt", "data/d.txt"], "")
    root = write_skill(tmp_path, body=BODY + "\nRead used.txt.\n", files=files)
    found = burden("skill", "check", root, "--profile", "release", "--json").findings("FILE-UNREFERENCED")
    assert [len(one.get("places", ())) for one in found] == [0, 0, 2]
