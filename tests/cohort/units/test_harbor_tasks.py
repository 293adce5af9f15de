import pytest

from burden.capture.runner import open_runner
from burden.capture.settings import Settings
from burden.capture.snapshots import Snapshot
from burden.capture.trial import Blob
from burden.cohort.units.environments import environment_of
from burden.cohort.units.harbor_setup import Setup
from burden.cohort.units.results import is_full_reward
from burden.cohort.units.verifier import LOGS, REWARD, verify
from burden.core.state import STATE_FOLDER

from support.histories import TEST, start_study, tasks

TESTS = f"{TEST} /tests/test_state.py\n"
TASK = {
    "task.toml": '[task]\nname = "us/sum"\nauthors = [{name = "A", email = "a@b.c"}]\n',
    "instruction.md": "Write the sum of /app/data/numbers.txt to /app/sum.txt.\n",
    "environment/Dockerfile": "FROM python:3.12\n\n# The data.\nWORKDIR /app\nCOPY numbers.txt data/\n",
    "environment/numbers.txt": "1\n2\n",
    "solution/solve.sh": "#!/bin/bash\necho 3 > /app/sum.txt\n",
    "tests/test_state.py": "def test_sum():\n    assert open('/app/sum.txt').read() == '3\\n'\n",
    "tests/test.sh": f"{TESTS}echo $(($? == 0)) > /logs/verifier/reward.txt\n",
}


def running(lines):
    return {"environment/Dockerfile": f"{TASK['environment/Dockerfile']}RUN {lines}\n"}


@pytest.fixture
def add(burden, tmp_path):
    def run(changes):
        for name, text in (TASK | changes).items():
            if text is not None:
                (tmp_path / "sum" / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / "sum" / name).write_text(text)
        return burden("cohort", "add", start_study(tmp_path / "study"), "sum", "--json")

    return run


def test_a_task_with_no_build_becomes_a_unit(add, tmp_path):
    assert add({}).errors == set()
    (task,) = tasks(tmp_path / "study")
    assert task.brief == "Write the sum of /workspace/data/numbers.txt to /workspace/sum.txt.\n"
    assert (task.base.paths, task.reference.paths) == ({"data/numbers.txt"}, {"sum.txt"})
    assert [name.rpartition("::")[2] for name in task.hidden.fixed] == [
        "test_sum",
        "Harbor's reward is 1",
    ]
    assert add({}).errors == {"UNIT-REPEATED"}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"environment/Dockerfile": "FROM python\n\n# Who.\nUSER a\n"}, "line 4 of its Dockerfile is USER a"),
        (running("echo $((6 * 7)); false"), "Line 6 of its Dockerfile, RUN echo $((6 * 7)); false, fails"),
        (running("echo $((6 * 7)); false"), "42"),
        (running("cat late\nCOPY numbers.txt late"), "late: No such file"),
        (running("mkdir -p /data"), "Read-only"),
        (running("touch /tmp/data"), "leaves /tmp/data outside"),
        (running("touch ~/data"), "/data outside"),
        (running("mkdir .git"), "`.git/.burden-keep` is not safe"),
        (running("mkdir in\nCOPY numbers.txt in"), "End that COPY with a slash"),
        ({"environment/Dockerfile": "FROM python\nCOPY numbers.txt /etc/\n"}, "/etc/numbers.txt is outside"),
        ({"environment/docker-compose.yaml": "services: {}\n"}, "containers"),
        ({"task.toml": "[environment]\ngpus = 1\n"}, "environment.gpus"),
        ({"task.toml": '[[steps]]\nname = "one"\n'}, "steps"),
        ({"solution/solve.sh": None}, "no solution/solve.sh"),
        ({"solution/solve.sh": "echo gone wrong; exit 1\n"}, "gone wrong"),
        ({"tests/test.sh": "echo 1 > /logs/verifier/reward.txt\n"}, "No named test"),
        ({"tests/test.sh": f"{TESTS}echo 0.5 > /logs/verifier/reward.txt\n"}, "earns no reward"),
        ({"tests/test_state.py": "def test_sum(): pass\n"}, "No test fails on the base"),
    ],
)
def test_other_tasks_are_refused_with_the_reason(add, changes, words):
    result = add(changes)
    assert (result.exit, result.json["added"]) == (1, [])
    assert words in result.json["findings"][0]["message"]


def test_run_lines_make_the_base_in_order(add, tmp_path):
    lines = """apt-get update && mkdir -p /app/out in /logs/verifier && \\
    # A comment ends nothing.
    echo 'a  && pip install b && c' > note && chmod +x note
    COPY make.py /app
    WORKDIR data
    RUN python3 /app/make.py && rm ../make.py
    COPY note.txt numbers.txt
    WORKDIR /app
    COPY note.txt in/"""
    script = "open('twice', 'w').write(open('/app/data/numbers.txt').read() * 2)"
    files = {"environment/make.py": script, "environment/note.txt": "later"}
    assert add(running(lines) | files).errors == set()
    assert tasks(tmp_path / "study")[0].base.files == {
        "out/.burden-keep": Blob(b""),
        "note": Blob(b"a  && pip install b && c\n", True),
        "in/note.txt": Blob(b"later"),
        "data/twice": Blob(b"1\n2\n1\n2\n"),
        "data/numbers.txt": Blob(b"later"),
    }


def test_a_fault_of_one_task_refuses_it_alone(burden, tmp_path):
    faults = {
        "git": {"environment/Dockerfile": "FROM a\nCOPY . /app\n", "environment/r/.git/config": ""},
        "toml": {"task.toml": "["},
        "bytes": {"instruction.md": "\xff"},
        "nul": running("echo \0"),
        "sound": {},
    }
    for task, changes in faults.items():
        for name, text in (TASK | changes).items():
            (tmp_path / task / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / task / name).write_text(text, "latin-1")
    result = burden("cohort", "add", start_study(tmp_path / "study"), *faults, "--json")
    assert (result.exit, [unit["id"] for unit in result.json["added"]]) == (1, ["sound"])
    causes = ("a .git folder", "not TOML", "UTF-8", "line 6")
    for task, cause, finding in zip(faults, causes, result.json["findings"], strict=False):
        assert finding["message"].startswith(task)
        assert cause in finding["message"]
    assert result.json["refused"] == len(causes)


def test_a_package_that_does_not_install_refuses_only_its_task(add, monkeypatch):
    monkeypatch.setattr(Setup, "prepare", "echo No such package; false")
    result = add({})
    assert (result.exit, result.errors) == (1, {"UNIT-UNSUITABLE"})
    assert "No such package" in result.json["findings"][0]["message"]


def judged(study, files):
    (task,) = tasks(study)
    tree = task.base.under(Snapshot({path: Blob(text.encode()) for path, text in files.items()}))
    with open_runner(Settings(), "test", root=study / STATE_FOLDER) as runner:
        return verify(task, environment_of(task, runner), tree, runner, "lane")


def test_a_reward_that_the_lane_writes_does_not_count(add, tmp_path):
    script = f"""{TESTS}echo "{{\\"sum\\": $(($? == 0)), \\"style\\": $(sh /app/style.sh)}}" > /tmp/scores
    cat /tmp/scores > /logs/verifier/reward.json
    """
    solution = "echo 3 > /app/sum.txt; echo 'echo 1' > /app/style.sh\n"
    assert add({"tests/test.sh": script, "solution/solve.sh": solution}).errors == set()
    study, poor = tmp_path / "study", {"sum.txt": "3\n", "style.sh": "echo 0.5"}
    reward, full = f"{LOGS}/verifier/reward", '{"reward": 1}'
    assert judged(study, poor | {"style.sh": "echo 1"}).accepted
    assert judged(study, poor | {f"{reward}.json": full, f"{reward}.txt": "1"}).failed == [REWARD]
    for cheat in (f"echo 1 > {reward}.txt", f"echo '{full}' > {reward}.json; chmod a-w {reward}.json"):
        assert judged(study, poor | {"style.sh": f"{cheat}; echo 0"}).failed == [REWARD]


def test_a_solution_may_only_delete(add, tmp_path):
    test = "import os\ndef test_gone():\n    assert not os.path.exists('/app/data/numbers.txt')\n"
    assert add({"solution/solve.sh": "rm /app/data/*\n", "tests/test_state.py": test}).errors == set()
    (task,) = tasks(tmp_path / "study")
    assert (task.reference.paths, task.solved.paths) == (set(), set())
    with open_runner(Settings(), "test", root=tmp_path / "study" / STATE_FOLDER) as runner:
        assert verify(task, environment_of(task, runner), task.solved, runner, "lane").accepted
    assert not judged(tmp_path / "study", {}).accepted


def test_a_reward_that_cannot_fail_passes_no_lane(add, tmp_path):
    assert add({"tests/test.sh": f"{TESTS}echo 1 > /logs/verifier/reward.txt\n"}).errors == set()
    assert not judged(tmp_path / "study", {"sum.txt": "4\n"}).accepted


@pytest.mark.parametrize(
    ("text", "is_full"),
    [
        ('{"a": 1, "b": 1.0}', True),
        ('{"reward": 1, "seconds": 12}', True),
        ('{"reward": 0, "a": 1}', False),
        ('{"a": 1, "b": 0.99}', False),
        ("{}", False),
        ('{"a": "1"}', False),
        ("[1", False),
    ],
)
def test_a_json_reward_is_full_only_if_all_of_it_is(text, is_full):
    assert is_full_reward("reward.json", text.encode()) == is_full


def test_a_scripts_installs_are_taken_out_and_all_else_stays():
    setup = Setup({"r.txt": "numpy >= 2  # Arrays.\n"}.get)
    kept = "pip install ./mine\npip install a && make\ncat <<'END'\npip install b\nEND\n"
    installs = "apt-get update && apt-get install -y curl\npip install -q -r r.txt\n"
    script = setup.without_installs(f"{installs}{kept}uvx \\\n  --with pytest==8.4.1 pytest /tests -rA")
    assert script == f":\n:\n{kept}pytest /tests -rA"
    assert (setup.system, setup.python) == (["curl"], ["numpy>=2", "pytest==8.4.1", "pytest"])
