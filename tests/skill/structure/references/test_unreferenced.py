import pytest

from burden.skill.layout import EVIDENCE_FILES
from burden.skill.structure.references.reach import Reach
from burden.skill.structure.references.unreferenced import judge_unreached, unreached_files

from support.bundles_of_text import skill


def unreferenced(added="", files=None):
    tree, read_text = skill(added, files)
    findings = judge_unreached(unreached_files(tree, None, read_text), tree.files)
    return [finding.path for finding in findings if finding.code == "FILE-UNREFERENCED"]


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("See extra.md.", "references/extra.md"),
        ("详见references/extra.md文件", "references/extra.md"),
        ("`{baseDir}/assets/a.png`", "assets/a.png"),
        ("[a](assets/a%20b.png)", "assets/a b.png"),
        ("`assets/a b.png`", "assets/a b.png"),
        ("Fonts are in assets/fonts/.", "assets/fonts/serif/a.ttf"),
        ("The `themes` folder.", "themes/dark.json"),
        ("`references/*.md`", "references/extra.md"),
        ("`python -m scripts.extra`", "scripts/extra.py"),
    ],
)
def test_file_is_referenced_only_once_named(text, path):
    assert unreferenced(text, {path: None}) == []
    assert unreferenced("", {path: None}) == [path]


@pytest.mark.parametrize(
    ("code", "path"),
    [
        ("import os, helper as h", "scripts/helper.py"),
        ("from lib import (\n    a,\n    helper,\n)", "scripts/lib/helper.py"),
        ("from . import helper", "scripts/helper.py"),
        ("from ..core.helper import a", "core/helper.py"),
        ("from scripts.lib import a", "scripts/lib/__init__.py"),
        ("const a = require('./helper')", "scripts/helper.js"),
        ("import a from './helper.js'", "scripts/helper.ts"),
        ('source "$(dirname "$0")/helper.sh"', "scripts/helper.sh"),
        ('HERE / "schemas" / name', "scripts/schemas/a.xsd"),
    ],
)
def test_import_leads_to_a_file(code, path):
    assert unreferenced(files={"scripts/tidy.py": code, path: ""}) == []
    assert unreferenced(files={path: ""}) == [path]


def test_files_that_name_only_each_other_are_unreferenced():
    assert unreferenced(files={"a.md": "b.md", "b.md": "a.md"}) == ["a.md", "b.md"]


def test_ordinary_word_does_not_name_a_folder():
    assert unreferenced("Check the assets first.", {"assets/a.png": None}) == ["assets/a.png"]


def test_namesake_in_another_folder_is_not_referenced():
    assert unreferenced(files={"old/guide.md": ""}) == ["old/guide.md"]


def test_files_that_need_no_reference():
    paths = ["LICENSE.txt", "README.md", "evals/files/a.csv", "requirements.txt", *EVIDENCE_FILES]
    files = dict.fromkeys(paths, "") | {"agents/openai.yaml": "icon: ./icon.png", "icon.png": None}
    assert unreferenced(files=files) == []


def test_manifest_does_not_make_a_file_referenced():
    files = {"assets/manifest.json": '{"stray.md": ""}', "stray.md": ""}
    assert unreferenced("See assets/.", files) == ["stray.md"]


def test_script_reaches_what_it_imports_transitively():
    files = {
        "scripts/tidy.py": "import a",
        "scripts/a.py": "import b",
        "scripts/b.py": "",
        "scripts/c.py": "",
    }
    tree, read_text = skill(files=files)
    assert Reach(tree).walk(["scripts/tidy.py"], read_text) == files.keys() - {"scripts/c.py"}


@pytest.mark.parametrize(
    ("path", "near"),
    [
        ("scripts/test_tidy.py", "scripts/latest_tidy.py"),
        ("scripts/tidy.test.mjs", "test-notes.md"),
        ("tests/data/a.csv", "contests/a.csv"),
        ("requirements-dev.txt", "requirements.md"),
        ("scripts/tidy.py.lock", "scripts/lock.py"),
        ("pnpm-lock.yaml", "settings.yaml"),
    ],
)
def test_tests_manifests_and_locks_need_no_reference(path, near):
    assert unreferenced(files={path: "", near: ""}) == [near]


def test_test_accounts_for_its_data_but_not_for_code():
    files = {"test_a.py": "import unused\nopen('case.csv')", "unused.py": "", "case.csv": ""}
    assert unreferenced(files=files) == ["unused.py"]


def test_miscased_name_leads_on():
    assert unreferenced("Read FORMS.md.", {"forms.md": "fill.py", "fill.py": "", "form.md": ""}) == [
        "form.md"
    ]
