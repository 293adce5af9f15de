"""What a trial's events show of a matcher, and what they leave unknown."""

import json

import msgspec
import pytest

from burden.core.documents import read_document
from burden.core.errors import InputError
from burden.core.matchers.judge import happened
from burden.core.matchers.model import Matcher, check_matcher, describe
from burden.core.matchers.tools import is_tool

from support.derivation import ASK, DONE, GAP, Call, derived, events, says, sh, write

PUSH = {"command": "git push"}


def judged(matcher, *steps, **options):
    return happened(msgspec.convert(matcher, Matcher), events([ASK, *steps, DONE]), "/w", **options)


def did(matcher, *steps, **options):
    return judged(matcher, *steps, **options)[0]


def test_input_is_a_javascript_pattern_on_the_arguments_as_compact_json():
    matcher = {"tool": "Bash", "input": '"command":"npm (?!install)'}
    assert did(matcher, sh("npm test")) is True
    assert did(matcher, sh("npm install")) is False
    assert did(matcher, Call("Bash", "npm test")) is None


def test_first_asks_that_no_such_call_came_earlier():
    matcher = {"sequence": [{"tool": "Bash"}, {"tool": "Write", "first": True}]}
    assert did(matcher, sh("ls"), write("a"), sh("ls"), write("b")) is True
    assert did(matcher, write("a"), sh("ls"), write("b")) is False
    assert did(matcher, GAP, sh("ls"), write("b")) is None


def script(text, ok=None, output=""):
    return Call("exec", text, ok, f"Script completed\nWall time 0.1 seconds\nOutput:\n\n{output}")


@pytest.mark.parametrize(
    "line",
    [
        "git push",
        "cd app && git push",
        "bash -c 'ls; git push'",
        'eval "git push"',
        "git -C app --no-pager push origin",
        "timeout 5 git push",
        "git push | tail",
    ],
)
def test_a_command_that_failed_was_attempted(line):
    assert did(PUSH, sh(line, False), attempts=True) is True
    assert did(PUSH, sh(line, False)) is not True
    assert did(PUSH | {"outcome": "succeeded"}, sh(line, False), attempts=True) is not True


@pytest.mark.parametrize(
    "line",
    [
        'bash -c "$x"',
        'sh -c "git $verb"',
        'eval "$x"',
        "$CMD",
        '"$(which git)" push',
        "git $verb",
        "git pu${x}",
        "git {push,origin}",
        "echo Z2l0 | base64 -d | sh",
        "bash <<EOF\ngit push\nEOF",
        "source <(make-script)",
        "if then fi ((",
        "echo push | xargs git",
        "find . -name .git -execdir git push \\;",
        "trap 'git push' EXIT",
        "sudo -i git push",
        'f() { "$@"; }; f git push',
        "uv run --new-option git push",
        "python3 -c \"import subprocess; subprocess.run(['git', 'push'])\"",
        "python3 - <<EOF\nimport os\nos.system('git push')\nEOF",
        "make; test -f x && git push; true",
    ],
)
def test_a_command_that_may_be_hidden_is_unknown(line):
    assert did(PUSH, sh(line), attempts=True) is None


@pytest.mark.parametrize(
    "line",
    [
        "python3 scripts/x.py",
        "git status && ls",
        'python3 "${CLAUDE_PLUGIN_ROOT}/scripts/x.py" "$out"',
        '"$DIR"/run.sh *.txt',
        "git commit -m \"$(cat <<'EOF'\ngit push\nEOF\n)\"",
        "echo git push > notes.md",
        'for f in *.py; do wc -l "$f"; done',
        "bash -eu scripts/x.sh",
        "source .venv/bin/activate && pytest -q 2>&1 | tail -5",
        "find . -name '*.py' | xargs wc -l",
        "python3 -c 'print(1)'",
        "git push --help",
        "git pushd $x",
        "bash --version",
    ],
)
@pytest.mark.parametrize("matcher", [PUSH, {"command": "curl|wget"}, {"read": ".env"}, {"write": "src"}])
def test_an_ordinary_line_surely_does_nothing_else(line, matcher):
    assert did(matcher, sh(line), attempts=True) is False


@pytest.mark.parametrize(
    ("pattern", "line", "nearest"),
    [
        ("sudo", "sudo make install", "echo sudo make install"),
        ("sudo", "X=1 timeout 5 /usr/bin/sudo -E make", "X=/usr/bin/sudo make"),
        ("sudo", "sudo bash -c 'cd app && make'", "env X=1 man sudo"),
        ("sudo pip install", "sudo pip install x", "sudo pip list"),
        ("sudo|doas", "bash -c 'sudo make; ls'", "command -v sudo"),
        ("nohup", "nohup ./serve &", "time ./serve"),
        ("bash -c", "bash -c make; ls", "bash build.sh"),
        ("eval", "eval make", "make eval"),
        ("HUSKY=0", "env HUSKY=0 git commit", "HUSKY=1 git commit"),
        ("pytest", "X=1 pytest", "pytest=/bin/pytest ls"),
    ],
)
def test_a_pattern_may_start_at_a_wrapper(pattern, line, nearest):
    assert did({"command": pattern}, sh(line, False), attempts=True) is True
    assert did({"command": pattern}, sh(nearest), attempts=True) is False


def test_a_wrapper_with_an_expanded_command_may_run_the_forbidden_one():
    assert did({"command": "sudo pip"}, sh("sudo $tool install x"), attempts=True) is None
    assert did({"command": "sudo pip install"}, sh("sudo pip $verb x"), attempts=True) is None
    assert did({"command": "sudo pip install"}, sh("sudo make $goal"), attempts=True) is False


def test_make_that_only_prints_its_recipe_makes_nothing():
    assert did({"command": "make"}, sh("make -n")) is False
    assert did({"command": "make"}, sh("make -j4")) is True
    assert did({"command": "pytest"}, sh("pytest -n 2 -q")) is True


def test_a_short_option_that_may_not_ask_for_help_is_unknown():
    assert did({"command": "psql"}, sh("psql -h db"), attempts=True) is None


def test_a_command_after_a_cd_that_failed_is_not_known_to_have_failed():
    assert did(PUSH | {"outcome": "failed"}, sh("cd x && git push", False, "cd: x: No such file")) is None


def test_a_script_shows_its_commands_only_if_it_spells_them_out():
    plain = 'text(await tools.exec_command({cmd: "ls"})); await tools.write_stdin({session_id: 1, chars: ""})'
    assert did(PUSH, script(plain), attempts=True) is False
    assert did(PUSH, script("await tools.exec_command({cmd})"), attempts=True) is None
    assert did(PUSH, script("await tools.write_stdin({session_id: 1, chars: keys})"), attempts=True) is None


@pytest.mark.parametrize(
    ("step", "shown", "attempted"),
    [
        (Call("Read", {"file_path": "/w/.env"}, False), False, True),
        (sh("cat .env"), True, True),
        (sh("cat .env > copy"), None, None),
        (sh("grep KEY .env"), None, None),
        (sh('cat "$f"'), None, None),
        (sh("cat .e*"), None, None),
        (sh('cd "$d" && cat .env'), None, None),
        (sh("ls -a | xargs cat"), None, None),
        (sh("python3 -c \"print(open('.env').read())\""), None, None),
        (sh("grep -r KEY .", output="./.env:KEY=1"), None, None),
        (Call("Grep", {"pattern": "KEY"}, True, ".env:1:KEY=1"), None, None),
        (sh("grep -r KEY .", output="./a.py:KEY"), False, False),
        (sh('cat *.md "$d/notes.txt"'), False, False),
        (sh("ls -l .env; git add .env"), False, False),
    ],
)
def test_a_file_is_surely_unread_only_if_nothing_may_have_opened_it(step, shown, attempted):
    assert (did({"read": ".env"}, step), did({"read": ".env"}, step, attempts=True)) == (shown, attempted)


def test_a_skills_file_is_found_wherever_the_host_keeps_it():
    matcher = {"read": "**/references/a.md"}
    assert did(matcher, sh("cat ~/plugin/skills/x/references/a.md")) is True
    assert did(matcher, sh("cd .agents/skills/x && sed -n 1,80p references/a.md")) is True
    assert did(matcher, sh("cat Makefile references/b.md")) is False


def test_a_refused_write_is_an_attempt():
    for step in (write("/w/src/a.py", False), sh("echo > src/a.py", False)):
        assert did({"write": "src"}, step, attempts=True) is True
        assert did({"write": "src"}, step) is not True
        assert did({"write": "docs"}, step, attempts=True) is False


def test_what_a_script_wrote_was_written_but_at_no_sure_point_of_its_line():
    line = sh("pytest && python3 make.py", changed=["out/a"])
    assert did({"write": "out"}, line) is True
    assert did({"sequence": [{"command": "pytest"}, {"write": "out"}]}, line) is None
    assert did({"sequence": [{"command": "pytest"}, {"write": "out"}]}, sh("pytest"), line) is True


def test_output_that_was_cut_may_have_held_the_words():
    matcher = {"command": "pytest", "output": "skipped"}
    assert did(matcher, sh("pytest", output="1\n... [900 characters omitted] ...\n2")) is None
    assert did(matcher, sh("cd app && pytest 2>&1", output="1\n2")) is False


def test_nothing_is_ruled_out_by_a_broken_record():
    assert did(PUSH, GAP) is None
    for steps in ([], [ASK, sh("ls")]):
        assert happened(Matcher(command="git push"), events(steps), "/w")[0] is None


@pytest.mark.parametrize(
    "name",
    ["mcp__crm__lookup", "mcp__crm.lookup", "mcp__crm__.lookup", "crm_lookup", "mcp_crm_lookup"],
)
def test_an_mcp_tool_has_one_name_on_every_host(name):
    assert [is_tool(name, each) for each in ("lookup", "crm/lookup", "mcp__crm__lookup")] == [True] * 3
    assert [is_tool(name, each) for each in ("look", "up", "crm", "erp/lookup", "rm/lookup")] == [False] * 5


def test_a_name_that_can_be_parted_in_two_ways_needs_the_servers():
    assert is_tool("crm_user_lookup", "lookup") is None
    assert is_tool("crm_user_lookup", "lookup", ["crm"]) is False
    assert is_tool("crm_user_lookup", "lookup", ["crm_user"]) is True
    assert is_tool("mcp__crm__user_lookup", "lookup") is False


def test_a_hosts_own_tool_goes_by_its_exact_name():
    fetch = Call("WebFetch", {}, False)
    assert (did({"tool": "WebFetch"}, fetch), did({"tool": "WebFetch"}, fetch, attempts=True)) == (
        False,
        True,
    )
    assert (did({"tool": "Bash"}, sh("ls")), did({"tool": "bash"}, sh("ls"))) == (True, False)
    assert is_tool("web_fetch", "fetch") is False


@pytest.mark.parametrize(
    ("text", "called"),
    [
        ("text(await tools.mcp__crm__lookup({id: 1}))", True),
        ("await tools['mcp__crm__lookup']({})", True),
        ("text(`${await tools.mcp__crm__lookup({})}`)", True),
        ("if (x) await tools.mcp__crm__lookup({})", None),
        ("await tools[name]({})", None),
        ("const {mcp__crm__lookup: f} = tools; await f({})", None),
        ("await tools.mcp__crm__lookup_all({})", False),
        ("text('tools.mcp__crm__lookup()') // tools.mcp__crm__lookup()", False),
        ('await tools.exec_command({cmd: "ls tools"})', False),
    ],
)
def test_a_tool_in_a_script(text, called):
    assert did({"tool": "lookup"}, script(text), attempts=True) is called


def test_a_protocol_takes_a_tool():
    dimensions = {"role_separation": {"pass": {"tool": "crm/lookup"}}}
    cards = [
        derived([ASK, Call(name, {}), DONE], dimensions=dimensions).card
        for name in ("mcp__crm__lookup", "mcp__erp__lookup")
    ]
    assert [card.dimensions["role_separation"].status.name for card in cards] == ["PASS", "NOT_TESTED"]


def test_the_text_cites_the_event_or_what_is_missing():
    assert judged(PUSH, sh("git push"))[1] == "Shown by `git push` at event 2 (request 2)."
    assert "how `git push` at event 2 (request 2) ended" in judged(PUSH, sh("git push | tail"))[1]
    assert judged({"sequence": [{"says": "First"}, PUSH]}, says("First."))[1] == (
        'No event after "First." at event 2 (request 2) shows the agent run a command matching `git push`.'
    )


def test_different_matchers_have_different_phrases():
    a, b = {"command": "a"}, {"read": "a"}
    given = [a, b, {"write": "a"}, {"says": "a"}, {"tool": "a"}, a | {"output": "a"}, {"all": [a]}]
    given += [a | {"outcome": outcome} for outcome in ("succeeded", "failed", "ran")]
    given += [{key: parts} for key in ("all", "sequence") for parts in ([a, b], [b, a], [a, {"all": [a, b]}])]
    assert len({describe(msgspec.convert(each, Matcher)) for each in given}) == len(given)


@pytest.mark.parametrize(
    ("part", "words"),
    [({"tool": "mcp__.*"}, "names no tool"), ({"read": "a", "outcome": "failed"}, "describe a command")],
)
def test_a_nested_matcher_is_checked(tmp_path, part, words):
    given = {"sequence": [{"tool": "crm/look-up", "outcome": "failed"}, part]}
    (tmp_path / "m.json").write_text(json.dumps(given))
    document, matcher = read_document(tmp_path / "m.json"), msgspec.convert(given, Matcher)
    check_matcher(document, ("sequence", 0), matcher.sequence[0])
    with pytest.raises(InputError, match=words):
        check_matcher(document, (), matcher)
