"""Follows docs/tutorial.md as a reader would: saves its files, types its commands, and checks the output."""

import os
import re
import subprocess
import sys
from pathlib import Path

from burden.capture.actions import Shell, UseSkill

from support.endpoints import endpoint
from support.models import does, says

PAGE = (Path(__file__).parents[1] / "docs/tutorial.md").read_text()
BLOCK = re.compile(
    r"^(?:(Save as|Append to|Change) `(\S+)`:\n\n)?```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE
)


def model(request):
    """Takes the skill for a prompt about TODO comments, and replies with what its script really prints."""
    prompt = "\n".join(turn.text for turn in request.turns if turn.role == "user")
    if "TODO comments" not in prompt:
        return says("Done.")
    if "by owner" not in request.text:
        return says("There are two: round to cents, and add tax.")
    if "scripts/todos.py" not in request.text:
        return does("api", UseSkill("todo-report"), request)
    if "cart.py:1" not in request.turns[-1].text:
        return does("api", Shell("python3 .agents/skills/todo-report/scripts/todos.py src"), request)
    return says(request.turns[-1].text)


def edited(text, verb, block):
    if verb != "Change":
        return f"{text}\n{block}" if verb == "Append to" else block
    lines = block.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] in marks) for marks in (" -", " +"))
    assert text.count(old) == 1, old
    return text.replace(old, new)


def shows(shown, printed):
    """`...` by itself is any number of lines, and within a line is any part of it."""
    pattern = "".join(
        r"(?:.*\n)*?" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in shown.splitlines()
    )
    return re.fullmatch(pattern, printed) is not None


def test_output_that_differs_from_the_page_is_noticed():
    assert shows("PASS ...\n...\nlast\n", "PASS  a\nb\nc\nlast\n")
    assert not shows("PASS ...\n...\n", "FAIL  a\nPASS  b\n")
    assert not shows("first\nlast\n", "first\nmore\nlast\n")


def test_tutorial_prints_what_it_shows(tmp_path):
    typed, status = 0, 0
    with endpoint(model) as server:
        env = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "ANTHROPIC_BASE_URL": server.url,
            "ANTHROPIC_API_KEY": "simulated-key",
            "COLUMNS": "200",
        }
        for verb, name, language, block in BLOCK.findall(PAGE):
            if verb:
                file = tmp_path / name
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(edited("" if verb == "Save as" else file.read_text(), verb, block))
                continue
            assert language == "console", f"Neither a file nor a command:\n{block}"
            for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                command, _, shown = step.partition("\n")
                # The first part gives `echo $?` the status of the command before it.
                line = ["bash", "-c", f"(exit {status}); {command}"]
                done = subprocess.run(line, cwd=tmp_path, env=env, capture_output=True, text=True)
                report = f"$ {command}\n{done.stdout}{done.stderr}"
                assert shows(shown, done.stdout), report
                status = done.returncode
                assert (status != 0) == shown.startswith(("FAIL", "NOT TESTED")), report
                typed += 1
    assert typed == PAGE.count("\n$ ")
    assert server.requests
