import pytest

from support.histories import TEST, start_study, tasks

TASK = {
    "task.toml": '[task]\nname = "us/sum"\nauthors = [{name = "A", email = "a@b.c"}]\n',
    "instruction.md": "Write the sum of /app/data/numbers.txt to /app/sum.txt.\n",
    "environment/Dockerfile": "FROM python:3.12\n\n# The data.\nWORKDIR /app\nCOPY numbers.txt data/\n",
    "environment/numbers.txt": "1\n2\n",
    "solution/solve.sh": "#!/bin/bash\necho 3 > /app/sum.txt\n",
    "tests/test_state.py": "def test_sum():\n    assert open('/app/sum.txt').read() == '3\\n'\n",
    "tests/test.sh": f"{TEST} /tests/test_state.py\necho $(($? == 0)) > /logs/verifier/reward.txt\n",
}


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
        ({"environment/Dockerfile": "FROM python\nRUN make\n"}, "line 2 of its Dockerfile is RUN make"),
        ({"environment/Dockerfile": "FROM python\nCOPY numbers.txt /etc/\n"}, "/etc/numbers.txt is outside"),
        ({"environment/docker-compose.yaml": "services: {}\n"}, "containers"),
        ({"task.toml": "[environment]\ngpus = 1\n"}, "environment.gpus"),
        ({"task.toml": '[[steps]]\nname = "one"\n'}, "steps"),
        ({"solution/solve.sh": None}, "no solution/solve.sh"),
        ({"solution/solve.sh": "echo gone wrong; exit 1\n"}, "gone wrong"),
        ({"tests/test.sh": "echo 1 > /logs/verifier/reward.txt\n"}, "No named test"),
    ],
)
def test_other_tasks_are_refused_with_the_reason(add, changes, words):
    result = add(changes)
    assert (result.exit, result.json["added"]) == (1, [])
    assert words in result.json["findings"][0]["message"]
