"""skillgrade's eval.yaml: tasks with an `instruction`, graded by scoring scripts and rubrics."""

import os
import posixpath
import re
import shlex
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from burden.core.errors import InputError
from burden.core.typed import Rate, Text
from burden.skill.layout import EVALS, SKILL_FILE
from burden.skill.suite.formats import eval_yaml
from burden.skill.suite.formats.base import Format, Imported, Place
from burden.skill.suite.formats.eval_yaml import EVAL_FILE, Copy, located
from burden.skill.suite.inputs import inside_path
from burden.skill.suite.model import Seconds

_SKILL_FOLDERS = ("skills", ".agents/skills", ".claude/skills")
_PROGRAM_FOLDERS = ("/usr/local/bin", "/usr/bin", "/bin")
_NEEDS_ROOT = re.compile(r"\b(?:apt|apt-get|apk|dnf|yum)\b")
_LEAST_PASS = 0.5
"""Whatever the threshold, skillgrade fails a trial below this."""
# The exit code of a grader says nothing: its score is in the JSON that it prints.
_SCORE = r"""import json, re, subprocess, sys
least, weights, total, said = float(sys.argv[1]), [*map(float, sys.argv[2::2])], 0, []
for weight, script in zip(weights, sys.argv[3::2]):
    out = subprocess.run(["bash", "-c", script], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE).stdout
    found = re.search(rb"(?s)\{.*\}", out) or sys.exit("A grader printed no JSON.")
    result = json.loads(found[0])
    score = float(str(result.get("score", 0)))
    total += weight * min(score, 1) if 0 < score < float("inf") else 0
    said.append(result.get("details", ""))
score = round(total / sum(weights), 9)
sys.exit(f"The score is {score:g}, below {least:g}: {said}" if score < least else 0)
"""


class _Docker(Struct):
    setup: str | None = None


class _Mapping(Struct):
    src: Text
    dest: Text
    chmod: str = ""


class _Grader(Struct):
    type: str
    run: str = ""
    rubric: str = ""
    setup: str = ""
    weight: float = 1


class _Task(Struct):
    name: Text
    instruction: Text
    graders: list[_Grader]
    workspace: list[_Mapping | str] = []
    solution: str = ""
    provider: str = ""
    trials: int = 0
    timeout: Seconds | None = None
    docker: _Docker = field(default_factory=_Docker)
    trial_config: Any = field(default=None, name="trialConfig")


class _Defaults(Struct):
    provider: str = "docker"
    trials: int = 0
    timeout: Seconds = 300
    threshold: Rate = 0.8
    docker: _Docker = field(default_factory=_Docker)


class _Suite(Struct):
    tasks: list[_Task]
    skill: str = ""
    defaults: _Defaults = field(default_factory=_Defaults)


class _Reader:
    def __init__(self, place: Place, folder: Path, defaults: _Defaults) -> None:
        self.place, self.folder, self.defaults = place, folder, defaults
        self.prepare: list[str] = []
        self.answers: list[Path] = []
        self._programs: dict[str, Path] = {}

    def task(self, task: _Task) -> dict[str, Any]:
        unchecked = ["`trialConfig` is not carried over. Write it as `setup`."] if task.trial_config else []
        copies, modes = self._workspace(task, unchecked)
        self._install(task, unchecked)
        if task.solution and (solution := located(self.place, self.folder, task.solution)):
            self.answers.append(solution)
        expect = self._expect(task, copies, unchecked)
        return {
            "id": task.name,
            "prompt": self._text(task.instruction),
            **eval_yaml.workspace_keys(self.place, self.folder, copies, modes),
            "timeout": task.timeout or self.defaults.timeout,
            **({"expect": expect} if expect else {}),
            **({"unchecked": unchecked} if unchecked else {}),
        }

    def _text(self, value: str) -> str:
        """A line that names a file stands for that file."""
        if "\n" in value.strip() or not (file := eval_yaml.text_file(self.place, self.folder, value.strip())):
            return value.strip()
        self.answers.append(file[0])
        return file[1]

    def _workspace(self, task: _Task, unchecked: list[str]) -> tuple[list[Copy], list[str]]:
        copies, modes = [], []
        for given in task.workspace:
            one = _Mapping(given, Path(given).name) if isinstance(given, str) else given
            source, to = located(self.place, self.folder, one.src), posixpath.normpath(one.dest)
            if source and source.is_file() and (one.dest.endswith("/") or to in (".", "/workspace")):
                to = posixpath.normpath(f"{to}/{source.name}")
            to = re.sub(r"^/workspace(?:/|$)", "", to) or "."
            folder, name = posixpath.split(to)
            if source is None or source == self.place.skill.root:
                unchecked.append(f"The input `{one.src}` is missing, a link, or the skill itself.")
            elif to == "." or inside_path(to):
                copies.append(Copy(source, to))
                modes += [shlex.join(["chmod", "--", one.chmod, to])] if one.chmod else []
            elif folder in _PROGRAM_FOLDERS and self._programs.setdefault(name, source) == source:
                typed = shlex.quote(self.place.typed(source))
                self.prepare.append(f'install -- {typed} "$BURDEN_ENV"/bin/{shlex.quote(name)}')
            else:
                unchecked.append(f"`{one.src}` is not copied to `{one.dest}`, outside the workspace.")
        return copies, modes

    def _install(self, task: _Task, unchecked: list[str]) -> None:
        if (task.provider or self.defaults.provider) != "docker":
            return  # These lines only build the image.
        image = self.defaults.docker.setup if task.docker.setup is None else task.docker.setup
        for line in filter(None, map(str.strip, [image or "", *(one.setup for one in task.graders)])):
            if _NEEDS_ROOT.search(line):
                unchecked.append(f"`{line}` needs root. Install that on this machine.")
            else:
                self.prepare.append(line)

    def _expect(self, task: _Task, copies: list[Copy], unchecked: list[str]) -> dict[str, Any]:
        """The scripts reach the threshold together, and each rubric alone: so their weighted mean does."""
        least, rubric, scripts = f"{max(self.defaults.threshold, _LEAST_PASS):g}", [], []
        for grader in (one for one in task.graders if one.weight):
            if grader.weight > 0 and grader.type == "deterministic" and grader.run.strip():
                scripts.append((f"{grader.weight:g}", self._text(grader.run)))
            elif grader.weight > 0 and grader.type == "llm_rubric" and grader.rubric.strip():
                text = self._text(grader.rubric)
                rubric.append(f"The work earns at least {least} out of 1 by this rubric:\n{text}")
            else:
                unchecked.append(f"A `{grader.type}` grader is unknown, empty, or of negative weight.")
        expect: dict[str, Any] = {"rubric": list(dict.fromkeys(rubric))} if rubric else {}
        if scripts:
            guards = self._bring_named_files("\n".join(script for _, script in scripts), copies)
            score = ["python3", "-Ic", _SCORE, least, *(word for pair in scripts for word in pair)]
            guarded = ["bash", "-ec", "\n".join([*guards, 'exec "$@"']), "-"] if guards else []
            expect["command"] = [*guarded, *score]
        if not expect and not unchecked:
            unchecked.append("No grader has any weight.")
        return expect

    def _bring_named_files(self, script: str, copies: list[Copy]) -> list[str]:
        """As in skillgrade, the folder of each is in the workspace. Gives lines that refuse an edited one."""
        mapped, guards = {copy.to.partition("/")[0] for copy in copies}, []
        for typed in dict.fromkeys(re.findall(r"[\w./-]+\.\w{1,4}", script)):
            top, _, rest = (path := inside_path(typed) or "").partition("/")
            if not (file := located(self.place, self.folder, path)) or not file.is_file():
                continue
            self.answers.append(file)
            if rest and top not in mapped:
                guards.append(eval_yaml.is_unchanged(file, path))
                # The whole of evals/ would show the agent every answer.
                brought = posixpath.dirname(path) if top == EVALS and "/" in rest else top
                if (copy := Copy(self.folder / brought, brought)) not in copies:
                    copies.append(copy)
        return guards


def _is_for(place: Place, folder: Path, named: str) -> bool:
    root = place.skill.root
    if named:
        return located(place, folder, named) in (root, root / SKILL_FILE)
    if folder.is_relative_to(root):
        return True
    return not os.path.exists(folder / SKILL_FILE) and root.parent in [folder / one for one in _SKILL_FOLDERS]


def _read(place: Place) -> Imported:
    root = place.skill.root
    for folder in (root / EVALS, *eval_yaml.folders_above(place)):
        if (path := located(place, folder, EVAL_FILE)) is None:
            continue
        try:
            if not eval_yaml.has_keys(path, "tasks", "instruction", "graders"):
                continue
            document = eval_yaml.read_as_text(path)
            named = document.value.get("skill", "") if isinstance(document.value, dict) else ""
            if not _is_for(place, folder, str(named)):
                continue
            suite = eval_yaml.typed_as(document, _Suite)
            reader = _Reader(place, folder, suite.defaults)
            tasks = [reader.task(task) for task in suite.tasks]
        except InputError as error:
            if _is_for(place, folder, ""):
                return Imported([path], findings=[eval_yaml.left_out(error)])
            continue
        keys = eval_yaml.every_run(max([suite.defaults.trials, *(task.trials for task in suite.tasks)]))
        if reader.prepare:
            keys["environment"] = {"prepare": "\n".join(dict.fromkeys(reader.prepare))}
        return Imported([path], tasks=tasks, keys=keys, answers=reader.answers)
    return Imported()


SKILLGRADE = Format("skillgrade", _read)
