"""Each prediction on odd skills, and then the same skills on the real programs."""

from itertools import chain
from typing import NamedTuple

import pytest

from burden.capture import hosts
from burden.capture.scripted import Step
from burden.capture.trial import Blob, Skill
from burden.core.tree import scan
from burden.skill.layout import HOST_NAMES
from burden.skill.structure.frontmatter import read_skill_file
from burden.skill.structure.hosts import PREDICTIONS, read_host_view
from burden.skill.structure.read import markdown_texts
from burden.skill.structure.references.bundle import read_text_of

from support.skills import BODY, write_skill
from support.trials import PROGRAMS, scripted

CLAUDE, ALL = ["claude-code"], list(HOST_NAMES)
OTHERS = [host for host in ALL if host != "claude-code"]
SHELL, PYTHON = "#!/bin/sh\nprintf 'ran-%s.' NAME\n", "print('ran-' + 'NAME.')\n"
INNER = "---\nname: NAME-in\ndescription: Lies inside.\n---\nText.\n"


class Odd(NamedTuple):
    """NAME stands for the skill's name. A host that takes it whole shows `Opens NAME` and `closes NAME.`"""

    code: str | None = None
    hosts: list = []
    description: str = "Opens NAME and closes NAME."
    extra: str = ""
    body: str = ""
    files: dict = {}
    executable: bool = True
    save: object = str.encode
    lost: str = ""
    """Text that reaches the model only where the skill is broken."""
    wanted: str = ""
    """Text that reaches the model only where it is not."""
    run: str = ""
    """What a model would type in the skill's folder."""


def with_script(command, text=SHELL, path="scripts/go.sh", **more):
    return {"body": f"```sh\n{command}\n```", "files": {path: text}, **more}


def started(command, *script, **more):
    return with_script(command, *script, run=command, wanted="ran-NAME.", **more)


def by_variable(variable):
    return with_script(f'sh "{variable}/scripts/go.sh" NAME.', lost=f'{variable}/scripts/go.sh" NAME.')


def inner(folder):
    return {"files": {f"{folder}/NAME-in/SKILL.md": INNER}}


ODD = {
    "plain": Odd(),
    "bom": Odd("HOST-ENCODING", ["codex"], save=lambda text: text.encode("utf-8-sig")),
    "crlf": Odd(save=lambda text: text.replace("\n", "\r\n").encode()),
    "old-mac": Odd("HOST-ENCODING", PROGRAMS[1:], save=lambda text: text.replace("\n", "\r").encode()),
    "synced": Odd("HOST-REFUSES", CLAUDE),
    "anthropic-skills": Odd("HOST-REFUSES", ["claude-code", "claude-ai"]),
    "for-claude": Odd("HOST-REFUSES", ["claude-ai"]),
    "meta-text": Odd("HOST-REFUSES", ["codex"], extra="metadata: hello\n"),
    "meta-short": Odd("HOST-REFUSES", ["codex"], extra="metadata: {short-description: [a]}\n"),
    "meta-list": Odd(extra="metadata: {tags: [a]}\n"),
    "hint-list": Odd("HOST-REFUSES", ["claude-ai", "copilot"], extra="argument-hint: [file]\n"),
    "hint-text": Odd("HOST-REFUSES", ["claude-ai"], extra='argument-hint: "[file]"\n'),
    "tag": Odd("HOST-REFUSES", ["claude-ai"], "Opens NAME <Minutes> closes NAME."),
    "less": Odd(description="Opens NAME if 1 < 2 > 0, -- in C# closes NAME."),
    "dashes": Odd("HOST-CUTS", CLAUDE, "Opens NAME --- closes NAME."),
    "dashes-block": Odd("HOST-CUTS", CLAUDE, "|\n  Opens NAME\n  ---\n  closes NAME."),
    "long-use": Odd("HOST-CUTS", CLAUDE, extra=f"when_to_use: {'w' * 1500} ends NAME.\n"),
    "short-use": Odd(extra=f"when_to_use: {'w' * 1450} ends NAME.\n"),
    "hash": Odd("DESCRIPTION-COMMENT", ALL, "Opens NAME #standup closes NAME."),
    "hash-below": Odd("DESCRIPTION-COMMENT", ALL, "Opens NAME\n  and #1 closes NAME."),
    "hash-use": Odd("DESCRIPTION-COMMENT", CLAUDE, extra="when_to_use: In #standup ends NAME.\n"),
    "hash-quoted": Odd(description='"Opens NAME #standup closes NAME."'),
    "hash-meant": Odd(description="Opens NAME and closes NAME. # Keep it short"),
    "bang-fence": Odd("HOST-RUNS-EXAMPLE", CLAUDE, body="```markdown\nOwner: !`no-such-program`\n```"),
    "bang-span": Odd("HOST-RUNS-EXAMPLE", CLAUDE, body="Write `` !`no-such-program` `` there."),
    "bang-meant": Odd("HOST-SKIPS-COMMAND", OTHERS, body="Now: !`echo NAME.`", lost="!`echo NAME.`"),
    "bang-block": Odd("HOST-SKIPS-COMMAND", OTHERS, body="```!\necho NAME.\n```", lost="echo NAME."),
    "bang-text": Odd(body="Hi!`no-such-program`, and `a !` or `no-such-program`, or `!` `no-such-program`."),
    "own-dir": Odd("HOST-VARIABLE", OTHERS, **by_variable("${CLAUDE_SKILL_DIR}")),
    "no-braces": Odd("HOST-VARIABLE", ALL, **by_variable("$CLAUDE_SKILL_DIR")),
    "skill-dir": Odd("HOST-VARIABLE", ALL, **by_variable("$SKILL_DIR")),
    "set-dir": Odd(**with_script('SKILL_DIR=.\nsh "$SKILL_DIR/scripts/go.sh"')),
    "first": Odd("HOST-ARGUMENTS", CLAUDE, body='`f() { cat "$1"; } # NAME.`', wanted='"$1"; } # NAME.'),
    "awk": Odd(body="`awk '{print $1}' NAME.`", wanted="{print $1}' NAME."),
    "price": Odd(body="It costs $1.00 NAME.", wanted="$1.00 NAME."),
    "nested": Odd("HOST-EXTRA-SKILL", ["codex", "opencode"], **inner("a/b/c/d")),
    "deep": Odd("HOST-EXTRA-SKILL", ["opencode"], **inner("a/b/c/d/e")),
    "hidden": Odd("HOST-EXTRA-SKILL", ["opencode"], **inner(".a")),
    "starts": Odd(**started("./scripts/go.sh")),
    "no-bit": Odd("SCRIPT-NOT-EXECUTABLE", ALL, **started("./scripts/go.sh x", executable=False)),
    "by-sh": Odd(**started("sh ./scripts/go.sh x", executable=False)),
    "no-line": Odd("SCRIPT-CANNOT-START", ALL, **started("scripts/go.py x", PYTHON, "scripts/go.py")),
    "windows": Odd("SCRIPT-CANNOT-START", ALL, **started("./scripts/go.sh", SHELL.replace("\n", "\r\n"))),
}
PLUGIN_ROOT = "${CLAUDE_PLUGIN_ROOT}"


def files_of(name, odd):
    text = f"---\nname: NAME\ndescription: {odd.description}\n{odd.extra}---\nBody of NAME.\n\n{odd.body}\n"
    files = {
        path.replace("NAME", name): Blob(content.replace("NAME", name).encode(), odd.executable)
        for path, content in odd.files.items()
    }
    return {"SKILL.md": Blob(odd.save(text.replace("NAME", name))), **files}


def write(folder, odd_skills):
    for name, odd in odd_skills.items():
        for path, blob in files_of(name, odd).items():
            file = folder / name / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(blob.data)
            file.chmod(0o755 if blob.executable else 0o644)
    return folder


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return write(tmp_path_factory.mktemp("odd"), ODD)


def predicted(burden, folder, *flags):
    """By skill, what is predicted of it."""
    codes, found = {one.rule.code for one in PREDICTIONS}, {}
    for one in burden("skill", "check", folder, "--json", *flags).json["findings"]:
        if one["code"] in codes:
            found.setdefault(one["path"].split(f"{folder.name}/")[1].split("/")[0], []).append(one)
    return found


def view_of(root):
    tree = scan(root)
    markdown = markdown_texts(tree, lambda path: read_text_of(tree, path))
    return read_host_view(tree, read_skill_file(tree), markdown)


@pytest.mark.parametrize("host", ALL)
def test_named_host_gets_an_error_for_what_it_breaks_and_nothing_else(burden, library, host):
    expected = {name: odd.code for name, odd in ODD.items() if host in odd.hosts}
    if host == "claude-ai":
        refused = ["long-use", "short-use", "hash-use", "nested", "deep", "hidden"]
        expected |= dict.fromkeys(refused, "HOST-REFUSES")
    found = predicted(burden, library, "--host", host)
    assert {name: {one["code"] for one in found[name]} for name in found} == {
        name: {code} for name, code in expected.items()
    }
    for one in chain(*found.values()):
        assert one["severity"] == ("warning" if one["code"] == "HOST-ARGUMENTS" else "error")
        assert {other for other in ALL if other in one["message"]} == {host}
        assert ("documentation" in one["message"]) or host in PROGRAMS


@pytest.mark.parametrize("profile", ["spec", "release"])
def test_with_no_host_they_are_warnings_that_name_the_hosts(burden, library, profile):
    found = predicted(burden, library, "--profile", profile)
    assert found.keys() == {name for name, odd in ODD.items() if odd.code} - {"first", "hint-text"}
    assert {one["severity"] for one in chain(*found.values())} == {"warning"}
    assert "so codex will not load it" in found["bom"][0]["message"]
    assert [found[name][0]["line"] for name in ("hash", "hash-below", "bang-fence")] == [3, 4, 8]


@pytest.mark.parametrize("host", PROGRAMS)
def test_real_program_does_what_is_predicted(burden, tmp_path, host):
    program = hosts.load(host)
    odd_skills = dict(ODD)
    if not program.resolves_plugin_root:  # It does so only in a plugin, which the probes' tests cover.
        odd_skills["plugin-dir"] = Odd(**by_variable(PLUGIN_ROOT))
    folder = write(tmp_path / "odd", odd_skills)
    loaded = [name for name, odd in odd_skills.items() if odd.body and not odd.run]
    marks = {"unset": "unset=[]"}
    for name, odd in odd_skills.items():
        own = {"listed": program.listing(name), "inner": program.listing(f"{name}-in")}
        own |= {
            "opens": "Opens NAME",
            "closes": "closes NAME.",
            "ends": "ends NAME.",
            "body": "Body of NAME.",
        }
        own |= {"lost": odd.lost, "wanted": odd.wanted}
        marks |= {f"{name} {key}": text.replace("NAME", name) for key, text in own.items() if text}
    commands = [f"(cd {program.skill_folder(n)}; {odd.run})" for n, odd in odd_skills.items() if odd.run]
    commands.append('echo "unset=[$SKILL_DIR$CLAUDE_SKILL_DIR$CLAUDE_PLUGIN_ROOT]"')
    steps = [
        Step(tool={"name": "Skill", "arguments": {"skill": name, "args": "one two"}})
        if host == "claude-code"
        else Step(skill=name)
        for name in loaded
    ]
    record = scripted(
        host,
        [*steps, Step(shell="; ".join(commands))],
        skills={name: Skill("", files_of(name, odd)) for name, odd in odd_skills.items()},
        look_for=marks,
    )
    assert (record.ended, record.reason, "unset" in record.seen) == ("completed", "", True)
    shows_descriptions = record.seen.get("plain closes") == 1
    assert shows_descriptions == (host != "codex")

    def is_broken(name, odd):
        offered = ["listed", *["opens", "closes"] * shows_descriptions]
        offered += ["ends"] * (host == "claude-code" and "when_to_use" in odd.extra)
        later = ["body"] * (name in loaded) + ["wanted"] * bool(odd.wanted)
        return (
            any(record.seen.get(f"{name} {key}") != 1 for key in offered)
            or any(f"{name} {key}" not in record.seen for key in later)
            or any(f"{name} {key}" in record.seen for key in ("lost", "inner"))
        )

    found = predicted(burden, folder, "--host", host)
    proven = {name for name in found if any("documentation" not in one["message"] for one in found[name])}
    assert {name for name, odd in odd_skills.items() if is_broken(name, odd)} == proven
    views = [view_of(folder / name) for name in odd_skills]
    untried = [one for one in PREDICTIONS if host in one.proven and not any(list(one.find(v)) for v in views)]
    assert untried == []


def test_own_fields_are_not_noise_under_their_host(burden, tmp_path):
    root = write_skill(tmp_path, extra="model: opus\nargument-hint: FILE\nallowed-tools: [Read]\nmine: x")

    def lines(*flags):
        return [one["line"] for one in burden("skill", "check", root, "--json", *flags).json["findings"]]

    assert sorted(lines()) == sorted(lines("--host", "codex")) == [4, 5, 6, 7]
    assert lines("--host", "claude-code") == [7]
    assert sorted(lines("--host", "copilot")) == [4, 6, 7]


@pytest.mark.parametrize(("files", "errors"), [(200, set()), (201, {"HOST-REFUSES"})])
def test_upload_has_a_limit(burden, tmp_path, files, errors):
    root = write_skill(tmp_path, files={f"assets/{number}.txt": "x" for number in range(files - 3)})
    assert (
        burden("skill", "check", root, "--json", "--host", "gemini", "--host", "claude-ai").errors == errors
    )


@pytest.mark.parametrize(
    ("text", "fires"),
    [
        ("Run `./scripts/count.py`.", True),
        ("Use `./scripts/count.py --all`.", True),
        ("Run `{baseDir}/scripts/count.py` after the build.", False),
        ("| `scripts/count.py --all` | Counts all |", False),
        ('```bash\ncd x && A=1 "{baseDir}/scripts/count.py" a\n```', True),
        ("See `./scripts/count.py`, or [it](./scripts/count.py).", False),
        ("```\nscripts/count.py - counts\nscripts/count.py  # counts\n```", False),
        ("```sh\npython3 \\\n  scripts/count.py a\n```", False),
        ("```sh\nchmod +x scripts/*.py\n./scripts/count.py\n```", False),
        ("scripts/count.py counts lines, as `a` scripts/count.py does.", False),
    ],
)
def test_only_a_command_needs_the_run_bit(burden, tmp_path, text, fires):
    root = write_skill(tmp_path, body=f"{BODY}\n{text}\n")
    assert ("SCRIPT-NOT-EXECUTABLE" in burden("skill", "check", root, "--json").codes) == fires
