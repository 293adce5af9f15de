"""Real installers, on packages that are made here."""

import io
import json
import os
import tarfile
import venv
import zipfile
from contextlib import contextmanager

import pytest

from burden.capture.dependencies import skill_environment
from burden.capture.environment import PrepareFailed
from burden.capture.runner import open_runner
from burden.capture.sandbox import Allowance, Command
from burden.capture.settings import Settings
from burden.capture.trial import NO_AGENT, Blob, Job, Trial
from burden.core.tree import scan

SKILL = "/skills/tool"


def script(needs, imports=None):
    return (
        f"#!/usr/bin/env -S uv run --script\n# /// script\n# dependencies = {json.dumps(needs)}\n# ///\n"
        f"import {imports or needs[0]} as it; print(it.NAME)\n"
    )


def wheel(index, name, needs=""):
    (index / name).mkdir(parents=True)
    file, info = f"{name}-1.0-py3-none-any.whl", f"{name}-1.0.dist-info"
    requires = f"Requires-Dist: {needs}\n" if needs else ""
    parts = {
        f"{name}.py": f"import {needs or 'os'}\nNAME = '{name}'\ndef main(): print('ran {name}')\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n{requires}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
    }
    index.with_name("files").mkdir(exist_ok=True)
    with zipfile.ZipFile(index.with_name("files") / file, "w") as archive:
        for path, text in parts.items():
            archive.writestr(path, text)
        archive.writestr(f"{info}/RECORD", "".join(f"{path},,\n" for path in [*parts, f"{info}/RECORD"]))
    (index / name / "index.html").write_text(f'<a href="../../files/{file}">{file}</a>')


def tarball(name, version="1.0.0"):
    command = name.rpartition("/")[2] + "-cli"
    parts = {
        "package.json": json.dumps({"name": name, "version": version, "bin": {command: "cli.js"}}),
        "index.js": f"module.exports = '{name}'",
        "cli.js": "#!/usr/bin/env node\nconsole.log('ran', require('./'))",
    }
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as tar:
        for path, text in parts.items():
            member = tarfile.TarInfo(f"package/{path}")
            member.size, member.mode = len(text), 0o755
            tar.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()


def write(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())
        (folder / path).chmod(0o755)


class Author:
    """One whose pip is set up in their home, with a folder as its index."""

    def __init__(self, folder, patch):
        self.folder, self.skill = folder, folder / "tool"
        for name in [name for name in os.environ if name.upper().startswith(("PIP_", "UV_", "XDG_"))]:
            patch.delenv(name)
        patch.setenv("HOME", str(folder / "home"))
        write(folder, {"home/.config/pip/pip.conf": f"[global]\nindex-url = file://{folder}/index\n"})
        write(self.skill, {"SKILL.md": "Use it."})
        for name in ("ant", "bee", "cod", "doe", "eel", "fox", "gnu"):
            wheel(folder / "index", name, needs="fox" if name == "doe" else "")

    @contextmanager
    def runner(self, **settings):
        with open_runner(Settings(retries=0, **settings), "test", root=self.folder / "store") as runner:
            yield runner

    def environment(self, command, named=None, build=True, **settings):
        with self.runner(**settings) as runner:
            return skill_environment(runner, command, scan(self.skill), named or {}, build=build)

    @contextmanager
    def shell(self, command):
        """Runs Bash lines under the watcher, with the skill read-only and no leave to write."""
        with self.runner() as runner:
            environment = skill_environment(runner, command, scan(self.skill), {})
            workspace, variables = self.folder / "workspace", dict(environment.env)
            write(workspace, {"own.mjs": "import it from 'plain'; console.log(it)"})
            path = variables.pop("PATH").split(":")
            mounts = {**runner.shared_mounts.mounts(environment.shared), SKILL: self.skill}
            yield lambda line: runner.sandbox.run(
                Command(["bash", "-c", line], workspace, mounts, variables, path=path, watch=Allowance([]))
            )


@pytest.fixture
def author(tmp_path, monkeypatch):
    return Author(tmp_path, monkeypatch)


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        author = Author(tmp_path_factory.mktemp("author"), patch)
        project = '[project]\nname = "p"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = ["eel"]\n'
        files = {
            "requirements.txt": "bee\n",
            "scripts/inline.py": script(["doe"]),
            "scripts/undeclared.py": script(["doe"], imports="ant"),
            "scripts/unprepared.py": script(["gnu"]),
            "project/pyproject.toml": project,
            "project/main.py": "import eel; print(eel.NAME)",
            "js/package.json": json.dumps({"dependencies": {"locked": "file:../locked.tgz"}}),
            "js/old.cjs": "console.log(require('locked'), require('@scope/global'))",
            "js/new.mjs": "import a from 'prefixed'; import b from '@scope/global'; console.log(a, b)",
            **{f"{name}.tgz": tarball(name) for name in ("plain", "locked", "prefixed")},
            "global.tgz": tarball("@scope/global"),
        }
        write(author.skill, files)
        command = """
            python3 -m venv "$BURDEN_ENV" && "$BURDEN_ENV/bin/pip" install ant
            pip install -r {skill}/requirements.txt
            uv pip install cod
            uv sync --script scripts/inline.py
            uv sync --project project
            export npm_config_offline=true
            npm install ./plain.tgz
            (cd js && npm install --package-lock-only && npm ci)
            npm install -g ./global.tgz
            npm install --prefix "$BURDEN_ENV" ./prefixed.tgz
        """
        with author.shell(command) as shell:
            patch.undo()
            yield shell


@pytest.mark.parametrize(
    ("line", "printed"),
    [
        ("python3 -c 'import ant, bee, cod, doe, eel; print(ant.NAME)'", "ant"),
        ("pip install -q ant && uv pip install -q bee && cod", "ran cod"),
        (f"uv run {SKILL}/scripts/inline.py", "doe"),
        (f"{SKILL}/scripts/inline.py", "doe"),
        (f"uv run {SKILL}/project/main.py", "eel"),
        (f"cd {SKILL}/project && uv sync && uv run python main.py", "eel"),
        (f"uv run --directory {SKILL}/project main.py", "eel"),
        ("uv run --with 'ant>=1,<2' --with bee,cod python -c 'import ant; print(ant.NAME)'", "ant"),
        ("uvx ant", "ran ant"),
        (f"node {SKILL}/js/old.cjs", "locked @scope/global"),
        (f"node {SKILL}/js/new.mjs", "prefixed @scope/global"),
        ("node own.mjs", "plain"),
        ("plain-cli && global-cli", "ran plain\nran @scope/global"),
        ("npx locked-cli && npx @scope/global", "ran locked\nran @scope/global"),
    ],
)
def test_what_was_installed_works_offline_and_is_no_escape(prepared, line, printed):
    outcome = prepared(line)
    assert (outcome.stdout.strip(), outcome.escapes, outcome.changes) == (printed, [], []), outcome.stderr


def test_uv_run_hides_what_a_script_does_not_declare(prepared):
    assert "No module named 'ant'" in prepared(f"uv run {SKILL}/scripts/undeclared.py").stderr


def test_uv_run_names_what_was_not_prepared_and_its_download_is_an_escape(prepared):
    outcome = prepared(f"PIP_INDEX_URL=http://127.0.0.2:18378 uv run {SKILL}/scripts/unprepared.py")
    assert (outcome.exit_code, "gnu is not installed" in outcome.stderr) == (1, True)
    assert outcome.escapes


def test_uv_run_needs_no_prepare_for_a_script_with_no_dependencies(author):
    write(author.skill, {"plain.py": "# /// script\n# dependencies = []\n# ///\nprint('ran')"})
    with author.shell(None) as shell:
        assert shell(f"uv run --no-project {SKILL}/plain.py").stdout == "ran\n"


def test_it_is_built_again_only_when_an_input_changes(author, monkeypatch):
    command = ": uv sync --script scripts/a.py --project scripts; : cat 'set up.txt' ../beside.txt"
    command += "; cat ../beside.txt; test ! -e ~/.config"
    named = {"../beside.txt": Blob(b"1")}
    files = {"scripts/a.py": script(["ant"]), "set up.txt": "", "requirements.txt": "-r more\n", "more": ""}
    write(author.skill, files)
    assert author.environment(command, named, build=False) is None
    first = author.environment(command, named)
    write(author.skill, {"SKILL.md": "Edited.", "scripts/a.py": script(["ant"]) + "print(2)\n"})
    assert author.environment(command, named, fresh=True) == first
    assert author.environment(command, named, build=False).digest == first.digest
    assert author.environment(command + " ", named, build=False) is None
    assert author.environment(command, {"../beside.txt": Blob(b"2")}, build=False) is None
    for path, text in {**dict.fromkeys(files, "bee\n"), "scripts/a.py": script(["bee"])}.items():
        write(author.skill, {path: text})
        assert author.environment(command, named, build=False) is None, path
        write(author.skill, files)
    write(author.folder, {"bin/node": "#!/bin/sh\necho v1.0.0"})
    monkeypatch.setenv("PATH", f"{author.folder}/bin:{os.environ['PATH']}")
    assert author.environment(command, named, build=False) is None


def test_a_failure_shows_its_cause_and_is_not_kept(author):
    with pytest.raises(PrepareFailed, match="No matching distribution found for hen"):
        author.environment("pip install hen | cat")
    wheel(author.folder / "index", "hen")
    assert author.environment("pip install hen | cat").shared


def test_a_password_is_neither_kept_nor_shown(author, monkeypatch):
    monkeypatch.setenv("UV_INDEX_OWN_PASSWORD", "hunter2hunter2")
    with pytest.raises(PrepareFailed, match="holds a password") as failure:
        author.environment(r'printf "\033[31m$UV_INDEX_OWN_PASSWORD\n" | tee "$BURDEN_ENV/note"')
    assert "hunter2" not in str(failure.value)
    assert "\x1b" not in str(failure.value)
    assert not any(b"hunter2" in path.read_bytes() for path in author.folder.glob("store/objects/*"))


def test_with_no_command_the_digest_follows_the_machines_packages(author, monkeypatch):
    venv.create(author.folder / "venv", symlinks=True)
    monkeypatch.setenv("PATH", f"{author.folder}/venv/bin:{os.environ['PATH']}")
    bare = author.environment(None)
    package = next(author.folder.glob("venv/lib/*/site-packages")) / "ant-1.0.dist-info"
    package.mkdir()
    assert author.environment(None).digest != bare.digest
    package.rmdir()
    assert author.environment(None) == bare
    assert (bare.shared, bare.env) == ({}, {})


def test_with_no_sandbox_programs_run_from_where_they_were_unpacked(author):
    with author.runner(no_sandbox=True) as runner:
        found = skill_environment(runner, "pip install ant", scan(author.skill), {})
        trial = Trial(NO_AGENT, (), job=Job(("sh", "-c", "ant")), **found._asdict())
        assert runner.get_or_run(trial).record.stdout == "ran ant\n"
