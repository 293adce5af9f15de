"""Real installers in a real room, from an index that the test serves on loopback."""

import io
import json
import subprocess
import tarfile
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from msgspec.structs import replace

from burden.capture.sandbox import Allowance, Command, indexes, open_sandbox
from burden.capture.trial import NO_AGENT
from burden.core import limits
from burden.scorecard.protocol import read_protocol
from burden.scorecard.run.trial import trial_for

from support.folders import snapshot, write_folder

SECRET = "s3cret-of-the-user"
INDEXES = {"network": ["package-indexes"]}


def wheel():
    data, info = io.BytesIO(), "greet-1.0.dist-info"
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("greet.py", "def main(): print('hello')\n")
        archive.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/entry_points.txt", "[console_scripts]\ngreet = greet:main\n")
        archive.writestr(f"{info}/RECORD", "")
    return data.getvalue()


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """pip and npm are configured for it, each with a credential."""
    root = tmp_path / "mirror"
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root))
    place = f"127.0.0.1:{server.server_port}"
    package = {"name": "wave", "version": "1.0.0", "bin": {"wave": "wave.js"}}
    versions = {"1.0.0": package | {"dist": {"tarball": f"http://{place}/wave.tgz"}}}
    write_folder(root, {"wave": json.dumps({"dist-tags": {"latest": "1.0.0"}, "versions": versions})})
    (root / "simple/greet").mkdir(parents=True)
    (root / "simple/greet/greet-1.0-py3-none-any.whl").write_bytes(wheel())
    files = {"package.json": json.dumps(package), "wave.js": "#!/usr/bin/env node\nconsole.log('wave')\n"}
    with tarfile.open(root / "wave.tgz", "w:gz") as tar:
        tar.add(write_folder(tmp_path / "package", files), "package")
    npmrc = f"registry=http://{place}/\n//{place}/:_authToken={SECRET}\n"
    write_folder(tmp_path, {"pip.conf": f"[global]\nindex-url = http://me:{SECRET}@{place}/simple\n"})
    write_folder(tmp_path, {"npmrc": npmrc})
    for name in indexes.settings():
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    monkeypatch.setenv("NPM_CONFIG_USERCONFIG", str(tmp_path / "npmrc"))
    monkeypatch.setenv("UV_INDEX_MINE_PASSWORD", SECRET)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield place
    server.shutdown()
    server.server_close()


@pytest.fixture
def run(burden, tmp_path):
    def run(lines, host="api", **keys):
        protocol = {"protocolVersion": 1, "id": "tool", "prompt": "Install it.", "workspace": "project"}
        script = {
            "scriptVersion": 1,
            "rules": [{"steps": [*({"shell": one} for one in lines), {"say": "."}]}],
        }
        files = {"protocol.json": json.dumps(protocol | keys), "script.json": json.dumps(script)}
        write_folder(tmp_path, files | {"project/Makefile": "out:\n\tgreet > out\n"})
        words = ("--host", host, "--model-script", "script.json", "--out", "out", "--json")
        return burden("scorecard", "run", "protocol.json", *words)

    return run


def steps(**commands):
    return [{"id": name, "command": command} for name, command in commands.items()]


def statuses(result):
    assert "steps" in result.json, result.out
    return {name: step["status"] for name, step in result.json["steps"].items()}


def network_of(tmp_path):
    return json.loads((tmp_path / "out/run-1.circumstances.json").read_text())["network"]


@pytest.mark.parametrize("host", ["api", "claude-code", "codex"])
def test_what_an_agent_installs_is_there_for_the_final_command(run, mirror, tmp_path, host):
    lines = ["pip install --user greet && make", "npm install -g --no-audit wave", "env; cat ~/.npmrc; true"]
    result = run(lines, host, allow=INDEXES, steps=steps(installed="greet && wave && grep hello out"))
    assert statuses(result) == {"installed": "PASS"}, result.out
    assert mirror in network_of(tmp_path)
    kept = {**snapshot(tmp_path / "out"), **snapshot(tmp_path / ".burden")}
    assert not [path for path, data in kept.items() if SECRET.encode() in (data or b"")]


def test_packages_in_the_workspace_are_kept_for_checks_and_not_listed(run, mirror, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "BUNDLE_FILES", 100)
    lines = [
        "uv venv && uv pip install greet && npm install --no-audit wave",
        "mkdir node_modules/big && touch node_modules/big/{1..200} && truncate -s 70M .venv/bin/large",
    ]
    files = {
        "id": "files",
        "files": {"node_modules": {}, "node_modules/wave/wave.js": {"requiredTerms": ["wave"]}},
    }
    result = run(lines, allow=INDEXES, steps=[*steps(runs=".venv/bin/greet && npx wave"), files])
    assert statuses(result) == {"runs": "PASS", "files": "PASS"}, result.out
    assert "node_modules/big/7" not in (tmp_path / "out/run-1.json").read_text()


def test_room_has_neither_the_users_packages_nor_a_network_unasked(run, mirror, tmp_path):
    checks = steps(
        program="burden --version", module="python -c 'import msgspec'", fetched="greet", pip="pip -V"
    )
    found = statuses(run(["pip install --retries 0 greet"], steps=checks))
    assert [name for name, status in found.items() if status == "PASS"] == ["pip"]
    assert network_of(tmp_path).startswith("no network")


def test_environment_and_setup_come_before_the_agent(run, mirror, tmp_path):
    prepare = f"pip install -i http://{mirror}/simple greet"
    keys = {"environment": {"prepare": prepare}, "setup": "greet > AGENTS.md; touch ~/set-up"}
    checks = steps(both="python -c 'import greet' && grep hello seen && test -e ~/set-up")
    assert statuses(run(["cp AGENTS.md seen"], steps=checks, **keys)) == {"both": "PASS"}
    assert "AGENTS.md" in (tmp_path / "out/run-1.circumstances.json").read_text()
    assert "prepared with the machine's network" in network_of(tmp_path)


def test_failed_setup_blocks_the_run(run):
    result = run(["true"], setup="echo no database >&2; exit 4")
    assert (result.exit, "exited 4. no database" in result.out) == (3, True), result.out


def test_the_word_opens_the_mirror_to_a_watched_command_too(mirror, tmp_path):
    fetch = f"import urllib.request as u; u.urlopen('http://{mirror}/wave')"
    word = INDEXES["network"]
    (tmp_path / "empty").mkdir()
    command = Command(["python3", "-c", fetch], tmp_path / "empty", hosts=word, watch=Allowance(None, word))
    outcome = open_sandbox().run(command)
    assert (outcome.exit_code, outcome.escapes) == (0, [])
    assert open_sandbox().run(replace(command, hosts=(), watch=Allowance())).escapes


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("https://me:p@ss/w@mirror.test/simple", "https://mirror.test/simple"),
        ("https://token@a.test/s https://b.test/s?key=1", "https://a.test/s https://b.test/s"),
        ("https://mirror.test:8443/@scope/simple", "https://mirror.test:8443/@scope/simple"),
        ("https://me:pw@mirror.test/@scope/simple", "https://mirror.test/@scope/simple"),
    ],
)
def test_an_address_loses_its_credentials(monkeypatch, given, shown):
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", given)
    assert indexes.settings()["PIP_EXTRA_INDEX_URL"] == shown


def git(folder, *words):
    command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.invalid", "-C", folder, *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def export(tmp_path):
    guides = ("AGENTS.md", "web/.claude/settings.json", ".github/copilot-instructions.md")
    repo = write_folder(tmp_path / "repo", dict.fromkeys(("README.md", "protocol.json", *guides), "old"))
    for words in (["init"], ["add", "."], ["commit", "-m", "first"], ["tag", "-am", "one", "v1"]):
        git(repo, *words)
    write_folder(repo, {"README.md": "new"})
    git(repo, "commit", "-am", "later")

    def export(**keys):
        workspace = {"git": ".", "revision": "v1", **keys}
        protocol = {"protocolVersion": 1, "id": "tool", "prompt": "Go.", "workspace": workspace}
        path = write_folder(repo, {"protocol.json": json.dumps(protocol)}) / "protocol.json"
        return {name: one.data for name, one in trial_for(read_protocol(path), path, NO_AGENT).files.items()}

    return export


def test_revision_comes_without_history_instructions_or_the_protocol(export):
    assert export() == {"README.md": b"old"}
    assert len(export(instructions=True)) == 4


def test_history_is_the_revisions_own_past(export, run, tmp_path):
    assert export(history=True) == export(history=True)
    workspace = {"git": "repo", "revision": "v1", "history": True}
    past = 'test "$(git describe; git log --all --format=%s; git status --short)" = "$(printf "v1\\nfirst")"'
    assert statuses(run(["python3 -c pass"], workspace=workspace, steps=steps(past=past))) == {"past": "PASS"}
