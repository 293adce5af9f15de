import csv
import json

import pytest

from burden.cohort.study.sealing import Sealer
from burden.cohort.study.units_table import read_units
from burden.cohort.units.task import load_task
from burden.cohort.units.verifier import run_tests

from support.histories import TEST, make_history, start_study, tasks

GOOD = "def add_1(value):\n    return 1 + value\n"


@pytest.fixture
def history(tmp_path):
    return make_history(tmp_path / "repository")


@pytest.fixture
def study(tmp_path):
    return start_study(tmp_path / "study")


@pytest.fixture
def add(burden, study, history):
    def run(*words):
        return burden(
            "cohort", "add", study, "--repo", history.repository.root, "--test", TEST, "--json", *words
        )

    return run


def amended(history, files, message="Make add_1 add"):
    """The first fix, with these files as well."""
    repository = history.repository
    repository.git("reset", "--quiet", "--soft", "HEAD~")
    for path, text in files.items():
        repository.write(path, text)
    return repository.commit(message)


def test_a_fix_becomes_a_unit_that_the_freeze_seals(add, burden, study, history):
    result = add("HEAD")
    assert (result.exit, result.codes) == (0, set())
    (task,) = tasks(study)
    assert task.brief == "Make add_1 add, where it subtracts\n"
    assert (task.hidden.fixed, task.hidden.kept) == (
        ["tests.test_part1::test_adds_1"],
        ["tests.test_name::test_name"],
    )
    assert task.base.files["calc/part1.py"].data.endswith(b"value - 1\n")
    assert "tests/test_part1.py" not in task.base.files
    table = (study / "units.csv").read_text()
    assert "@" not in table
    assert history.commits[0][:7] not in table
    (canary,) = (text.encode() for text in task.canaries.values())
    home = study / "units" / task.unit.id
    holders = {path.name for path in home.rglob("*.*") if canary in path.read_bytes()}
    assert holders == {"unit.json", "oracle.tar", "reference.tar"}

    assert burden("cohort", "freeze", study).exit == 0
    refused = add("HEAD")
    assert (refused.exit, "frozen" in refused.out) == (2, True)
    file = home / "hidden/unit.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"test": "true"}))
    assert "SOURCE-STALE" in burden("cohort", "evaluate", study, "--json").codes


def test_options_reach_the_unit_and_earlier_rows_stay(add, study, tmp_path):
    digest = "sha256:" + "a" * 64
    table = "Unit;Author;Stratum;Base;Brief;Oracle;Required checks\r\n"
    table += f"old;Zoë;all;{digest};{digest};{digest};lint"
    (study / "units.csv").write_text(table, encoding="utf-8-sig")
    (tmp_path / "brief.txt").write_bytes(b"\xef\xbb\xbfIt subtracts.\r\nSee #12.\r\n")
    result = add("HEAD", "--author", "ann", "--reserve", "--brief", "brief.txt", "--check", "lint=ruff.*=")
    old, new = read_units(study / "units.csv", Sealer(study))
    assert (result.exit, old.author, new.author, new.reserve) == (0, "Zoë", "ann", True)
    task = load_task(study, new)
    assert (task.brief, task.required_checks) == ("It subtracts.\nSee #12.\n", {"lint": "ruff.*="})


def test_the_same_change_twice_is_repeated(add, study, history):
    assert add("HEAD", "HEAD").errors == {"UNIT-REPEATED"}
    copy = amended(history, {"tests/test_more.py": "def test_more():\n    pass\n"}, "A backport")
    assert add(copy).errors == {"UNIT-REPEATED"}
    assert len(tasks(study)) == 1


@pytest.mark.parametrize(
    ("files", "code", "words"),
    [
        ({"calc/part1.py": GOOD}, "UNIT-UNSUITABLE", "no test"),
        ({"tests/test_b.py": "def test_b():\n    pass\n"}, "UNIT-UNSUITABLE", "only tests"),
        (
            {"calc/part1.py": GOOD, "tests/test_b.py": "def test_b():\n    pass\n"},
            "UNIT-UNPROVEN",
            "No test fails",
        ),
        ({"calc/part1.py": GOOD, "tests/test_b.py": "def test_b():\n    1 / 0\n"}, "UNIT-UNPROVEN", "test_b"),
    ],
)
def test_a_refused_commit_says_why_and_adds_nothing(add, study, history, files, code, words):
    for path, text in files.items():
        history.repository.write(path, text)
    result = add(history.repository.commit("Tidy"))
    assert (result.exit, result.errors) == (1, {code})
    assert words in result.findings(code)[0]["message"]
    assert not (study / "units").exists()
    assert not (study / "units.csv").exists()


def test_a_first_commit_has_no_base(add, history):
    assert "no parent" in add(history.repository.first).findings("UNIT-UNSUITABLE")[0]["message"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["nowhere"], "not one commit"),
        (["HEAD~..HEAD"], "not one commit"),
        (["HEAD", "--author", "ann@example.com"], "pseudonym"),
        (["HEAD", "--stratum", "al"], "Did you mean `all`"),
        (["HEAD", "--check", "lint"], "NAME=PATTERN"),
        (["HEAD", "--test", "./build && ./verify"], "--check tests=PATTERN"),
        (["HEAD", "--check", "lint=(?=x)"], "RE2"),
        (["HEAD", "--prepare", "echo no such package; exit 3"], "no such package"),
    ],
)
def test_bad_usage_names_its_cause(add, words, said):
    result = add(*words)
    assert (result.exit, said in result.out) == (2, True)


def test_the_base_is_exact_whatever_git_archive_would_do(add, study, history):
    repository = history.repository
    repository.write(".gitattributes", "tests export-ignore\nversion.txt export-subst\n")
    repository.write("version.txt", "$Format:%H$\n")
    repository.write("run.sh").chmod(0o755)
    repository.write("old.txt")
    (repository.root / "docs").mkdir()
    (repository.root / "docs/link").symlink_to("../version.txt")
    (repository.root / "vendor").mkdir()
    repository.git("update-index", "--add", "--cacheinfo", f"160000,{repository.first},vendor")
    repository.commit("Set up")
    (repository.root / "old.txt").unlink()
    repository.write("calc/new.py", "")
    repository.write("tests/test_new.py", "import calc.new\ndef test_new():\n    pass\n")
    result = add(repository.commit("Add the module calc.new"))
    (task,) = tasks(study)
    base = task.base
    assert result.codes == {"UNIT-SUBMODULES"}
    assert (base.files["version.txt"].data, base.links) == (b"$Format:%H$\n", {"docs/link": "../version.txt"})
    assert base.files["run.sh"].executable
    assert "tests/test_name.py" in base.files
    assert base.paths - task.solved.paths == {"old.txt"}


def test_a_flaky_or_failing_test_is_no_criterion(add, study, history, monkeypatch):
    def in_turn(tree, command, *rest):
        turn = 2 * (b"value - " in tree.files["calc/part1.py"].data) + int(rest[-1][-1])
        return run_tests(tree, f"export TURN={turn}; {command}", *rest)

    # The real runs, each told its turn, so that a test can be flaky for certain.
    monkeypatch.setattr("burden.cohort.units.adding.run_tests", in_turn)
    tests = "import os\n" + "".join(
        f"def test_{name}():\n    assert os.environ['TURN'] in '{passing}'\n"
        for name, passing in {"on_base": "012", "on_reference": "0", "never": ""}.items()
    )
    (finding,) = add(amended(history, {"tests/test_odd.py": tests})).findings("UNIT-TESTS-LEFT-OUT")
    assert finding["message"].count("tests.test_odd::") == 3
    assert tasks(study)[0].unit.criteria == 2


def test_a_missing_price_is_told_while_it_can_still_be_set(add, study):
    start_study(study, prices={"computePerHour": 0})
    result = add("HEAD")
    assert (result.exit, result.codes) == (0, {"LEG-UNPRICED"})
    assert "before the freeze" in result.findings("LEG-UNPRICED")[0]["fix"]


def test_unittest_alone_is_refused_with_a_way_on(add):
    result = add("HEAD", "--test", "python3 -m unittest")
    assert "Leave out --test" in result.findings("UNIT-UNPROVEN")[0]["fix"]


def test_any_runner_that_writes_junit_xml_will_do(add, study, history):
    script = """grep -q + calc/part1.py || mark='<failure/>'
    echo "<testsuite><testcase name='adds'>$mark</testcase></testsuite>" > "$BURDEN_JUNIT"
    """
    result = add(amended(history, {"check.sh": script}, "add_1 gives the wrong sum"), "--test", "sh check.sh")
    (task,) = tasks(study)
    assert (result.codes, task.criteria) == ({"UNIT-UNCONTROLLED", "UNIT-SETTINGS-GIVEN"}, ["adds"])
    assert "check.sh" in task.oracle.files


def test_units_share_one_prepared_environment_which_is_read_only(burden, study, tmp_path):
    history = make_history(tmp_path / "two", fixes=2)
    prepare = 'mkdir "$BURDEN_ENV/bin"; printf "#!/bin/sh\\n# $RANDOM$RANDOM" > "$BURDEN_ENV/bin/tool"'
    prepare += '; chmod +x "$BURDEN_ENV/bin/tool"; test ! -e tests/test_part2.py'
    options = ["--prepare", prepare, "--test", f'tool && ! touch "$BURDEN_ENV/x" && {TEST}']
    assert burden("cohort", "add", study, *history.commits, "--repo", tmp_path / "two", *options).exit == 0
    assert len(list(study.rglob("environments/*"))) == 1


def test_a_copy_of_the_project_in_the_environment_is_refused(add):
    prepare = 'mkdir -p "$BURDEN_ENV/lib/site-packages"; cp -r calc "$BURDEN_ENV/lib/site-packages"'
    (finding,) = add("HEAD", "--prepare", prepare).findings("UNIT-CODE-INSTALLED")
    assert "calc/part1.py" in finding["message"]


def test_a_password_is_kept_out_of_the_environment(add, study, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", "https://ann:hunter2hunter2@index.invalid/simple")
    result = add("HEAD", "--prepare", 'echo "$PIP_INDEX_URL" > "$BURDEN_ENV/pip.conf"')
    assert (result.exit, "pip.conf holds a password" in result.out) == (2, True)
    assert not any(b"hunter2" in path.read_bytes() for path in study.rglob("*") if path.is_file())
    assert add("HEAD", "--prepare", 'echo index.invalid > "$BURDEN_ENV/pip.conf"').exit == 0


def test_the_owners_own_columns_outlast_an_added_unit(add, study):
    digest = "sha256:" + "a" * 64
    header = "unit,ticket,author,stratum,base,brief,oracle,requiredChecks"
    (study / "units.csv").write_text(f'{header}\nold,"A-1, A-2",Zoe,all,{digest},{digest},{digest},lint\n')
    assert add("HEAD").exit == 0
    old, new = csv.DictReader((study / "units.csv").read_text("utf-8-sig").splitlines())
    assert (old["id"], old["ticket"], new["ticket"], "unit" in old) == ("old", "A-1, A-2", "", False)
