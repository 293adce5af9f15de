import shlex
from datetime import date
from pathlib import Path

import pytest

from burden.capture import hosts
from burden.cohort.study.folder import read_study
from burden.cohort.study.model import Unit
from burden.cohort.study.sealing import Sealer
from burden.cohort.study.units_table import read_cells, read_units, table_bytes, units_bytes
from burden.cohort.units.recipe_file import read_recipe, recipe_bytes
from burden.core.digests import digest_bytes
from burden.core.errors import InputError

from support.histories import FIX, TEST, make_history
from support.repositories import Repository

GOLDEN = Path(__file__).parents[2] / "golden" / "cohort-recipe-v1"
LANES = ("--candidate-command", shlex.join(FIX), "--baseline-command", "true")


def test_a_study_goes_from_flags_to_a_freeze_with_no_edit(burden, tmp_path):
    repo, study = make_history(tmp_path / "repository").repository.root, tmp_path / "study"
    recipe = ("--prepare", "true", "--test", TEST)
    started = burden("cohort", "init", study, "--repo", repo, "--decides", "better", *LANES, *recipe)
    assert (started.exit, TEST in started.out) == (0, True)
    assert f"--repo {repo} --units 40\n" in started.out
    mined = burden("cohort", "mine", study, "--repo", repo, "--json")
    assert (mined.exit, mined.codes, mined.json["units"]) == (0, set(), 1)
    frozen = burden("cohort", "freeze", study)
    assert (frozen.exit, "LIMIT-DEFAULTED" in frozen.out) == (0, False)
    assert f"Next: burden cohort run {study}" in frozen.out


def test_a_commands_file_outside_the_study_is_sealed_too(burden, tmp_path):
    repo, study = make_history(tmp_path / "repository").repository.root, tmp_path / "study"
    (script := tmp_path / "old.sh").write_text("my-agent > agent.log 2>&1\n")
    lanes = (*LANES[:3], f"sh {script}", "--prepare", "true", "--test", TEST)
    burden("cohort", "init", study, "--repo", repo, "--decides", "better", *lanes)
    burden("cohort", "mine", study, "--repo", repo)
    burden("cohort", "freeze", study)
    frozen = script.read_text()
    script.write_text("true\n")
    refused = burden("cohort", "run", study, "--json")
    assert (refused.exit, refused.errors) == (1, {"CONFIGURATION-CHANGED"})
    script.write_text(frozen)
    assert burden("cohort", "run", study).exit == 0
    script.unlink()
    (study / "study.yaml").write_text((study / "study.yaml").read_text() + "# Saved again.\n")
    judged = burden("cohort", "evaluate", study, "--json")
    assert "SOURCE-STALE" not in judged.codes
    assert "The baseline crashed before any model had answered it" in judged.out


def test_the_proposed_recipe_is_written_and_shown(burden, tmp_path):
    repo = make_history(tmp_path / "repository").repository.root
    result = burden("cohort", "init", tmp_path / "study", "--repo", repo)
    recipe = read_recipe(tmp_path / "study")
    assert "pytest" in recipe.test
    assert recipe.prepare in result.out
    assert "FILL-IN" in result.out
    assert "--units 200\n" in result.out


def test_a_repository_with_no_recipe_asks_for_one(burden, tmp_path):
    repo = Repository(tmp_path / "repository", {"main.c": ""}).root
    result = burden("cohort", "init", tmp_path / "study", "--repo", repo)
    assert (result.exit, "--test" in result.err, (tmp_path / "study").exists()) == (2, True, False)


def test_lanes_share_flags_and_their_files_are_copied_in(burden, tmp_path):
    skill, notes, folder = tmp_path / "pdf", tmp_path / "AGENTS.md", tmp_path / "study"
    (skill / "scripts").mkdir(parents=True)
    (skill / "SKILL.md").write_text("A skill.\n")
    (skill / "scripts/run").touch(0o755)
    notes.write_text("Run the tests.\n")
    shared = ("--decides", "no-worse", "--margin", "0.1", "--host", "claude-code", "--model", "1.10")
    own = ("--candidate-skill", skill, "--candidate-instructions", notes, "--baseline-model", "no")
    assert burden("cohort", "init", folder, *shared, *own, "--cutoff", "2025-01-31", "--looks", "9").exit == 0
    study = read_study(folder)
    candidate, baseline = study.candidate, study.baseline
    assert (study.decides, study.margin, study.looks) == ("no-worse", 0.1, [9])
    assert (candidate.model, baseline.model, baseline.training_cutoff) == ("1.10", "no", date(2025, 1, 31))
    assert candidate.version == baseline.version == hosts.load("claude-code").version()
    assert (folder / candidate.instructions).read_text() == "Run the tests.\n"
    assert (folder / candidate.skills[0] / "scripts/run").stat().st_mode & 0o100
    assert (baseline.skills, baseline.instructions) == ([], "none")


def test_a_commands_file_is_found_from_where_it_was_typed(burden, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "agent.py").touch()
    assert burden("cohort", "init", "study", "--candidate-command", "python3 agent.py").exit == 0
    study = read_study(tmp_path / "study")
    assert (study.candidate.command[1], study.baseline.kind) == (str(tmp_path / "agent.py"), "manual")


@pytest.mark.parametrize(
    ("words", "part"),
    [
        (("--decides", "better"), "--candidate-host"),
        (("--decides", "better", *LANES[:2]), "--baseline-host"),
        (("--decides", "no-worse", *LANES), "--margin"),
        (("--decides", "better", "--margin", "0.1", *LANES), "--margin"),
        (("--looks", "5", *LANES), "--decides"),
        (("--host", "claude"), "claude-code"),
        (("--test", "true"), "--repo"),
        (("--candidate-command", "sh nowhere.sh"), "it is not there"),
        (("--cutoff", "May", *LANES), "2025-03-31"),
        (("--skill", "nowhere", *LANES), "SKILL.md"),
    ],
)
def test_bad_flags_write_nothing(burden, tmp_path, words, part):
    result = burden("cohort", "init", tmp_path / "study", *words)
    assert (result.exit, part in result.out + result.err, (tmp_path / "study").exists()) == (2, True, False)


def test_the_golden_recipe_still_reads():
    recipe = read_recipe(GOLDEN)
    assert recipe.test == "python3 -m pytest"
    assert recipe_bytes(recipe) == (GOLDEN / "recipe.yaml").read_bytes()


def test_a_units_date_is_a_column_only_where_there_is_one(tmp_path):
    unit, path = Unit("u", "a", "all", *[digest_bytes(b"")] * 4), tmp_path / "units.csv"
    assert b"dated" not in units_bytes([unit])
    unit.dated = date(2025, 3, 31)
    path.write_bytes(units_bytes([unit]).replace(b"dated", b"Dated"))
    assert read_units(path, Sealer(tmp_path)) == [unit]
    (row,) = read_cells(path)
    path.write_bytes(table_bytes([row | {"dated": "3/31/25"}]))
    with pytest.raises(InputError, match="not a date"):
        read_units(path, Sealer(tmp_path))
    path.write_bytes(path.read_bytes().replace(b"dated", b"date"))
    assert read_units(path, Sealer(tmp_path))[0].dated is None
