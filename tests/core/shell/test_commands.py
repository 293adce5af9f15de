"""What a line is taken to have run, shown and changed."""

import pytest

from burden.core.patterns import compile_pattern
from burden.core.shell import ExecutedCommand, commands_in, folder_after, is_command

UNREADABLE = [ExecutedCommand((), None, None, (), (), True)]


def status_of_a(line, ok, **options):
    (found,) = [ran for ran in commands_in(line, ok, **options) if ran.words[:1] == ("a",)]
    return found.ran, found.ok


@pytest.mark.parametrize(
    "line",
    [
        *("a && b", "b && a > f 2>&1", "b; a", "b | a", "a && b > f | c", "b | c | d && a", "(cd x && a)"),
        *("X=1 env -u Y timeout 5 sudo -E a", "bash -lc 'a && b'", "eval 'a'", 'x="$(a)"', "time (a)"),
        *("set -o pipefail; a | tail", "bash -ec 'a; b'", "a || exit 1", "cd x || exit 1; a", "exec a"),
        *("cat > f <<'E' && a\nb\nE", "cat <<E > f\nb\nE\na", "b &\na", "b\n\\a", "trap 'kill $p' EXIT; a"),
        *("a || { echo no; exit 1; }", "source env/bin/activate && a", "a # || true"),
    ],
)
def test_success_is_proved(line):
    assert status_of_a(line, True) == (True, True)


@pytest.mark.parametrize(
    "line",
    [
        *("a; b", "a || true", "a | tail", "a &", "! a", "! a | b", "if a; then b; fi", "echo $(a)"),
        *("export x=$(a)", "trap 'exit 0' EXIT; a", "bash -ec 'a && b; c'", "a | b | c && d"),
        "set -o pipefail; set +o pipefail; a | b",
    ],
)
def test_command_ran_and_its_status_is_hidden(line):
    assert status_of_a(line, True) == (True, None)


@pytest.mark.parametrize("line", ["exit 0; a", "true || a", "false && a; true", "exec b; a"])
def test_command_never_ran(line):
    assert status_of_a(line, True) == (False, None)


@pytest.mark.parametrize(
    "line", ["b || a", "b && a; c", "f() { a; }", "if b; then a; fi", "b && exit; a", ": ${x:-$(a)}"]
)
def test_command_may_have_run(line):
    assert status_of_a(line, True) == (None, None)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("a", (True, False)),
        ("b || a", (True, False)),
        ("a && b", (True, None)),
        ("b && a", (None, None)),
        ("cd x && a", (None, False)),
        ("mkdir x && cd x && a", (None, False)),
        ("mkdir x && b && a", (None, None)),
        ("set -e; b; a", (None, None)),
        ("set -o pipefail; b | a", (True, None)),
    ],
)
def test_failed_line(line, expected):
    assert status_of_a(line, False) == expected


def test_line_that_may_still_be_running_has_only_begun():
    assert [(ran.ran, ran.ok) for ran in commands_in("a; b", None)] == [(True, None), (None, None)]


def test_set_e_proves_success_only_where_the_host_heeds_it():
    assert status_of_a("set -e; a; b", True) == (True, None)
    assert status_of_a("set -e; a; b", True, heeds_set_e=True) == (True, True)


@pytest.mark.parametrize(
    ("line", "writes", "may_write"),
    [
        ("echo x > f 2>/dev/null", "f", False),
        ("cd src && cat >> 'a b' <<E\nrm x\nE", "src/a b", False),
        ("cat <<'E' | tee -a f >&2\n$(rm x)\nE", "f", False),
        ("(cd x); cd y; touch -d now ../f /g", "f,/g", False),
        ("{ echo; } > f; > g", "f,g", False),
        ("sed -i.bak -e s/a/b/ f g", "f,g", False),
        ("sed -i '' 's/a/b/' f", "f", False),
        ("sed 'w f' g", "", True),
        ("perl -pi -e s/a/b/ f", "f", True),
        ("cp -r a src/; mv b c; rm -rf -- -d", "src/a,b,c,-d", False),
        ("cp -r template/. .", ".", False),
        ("git checkout HEAD -- f", "f", False),
        ("git apply p", "", True),
        ("git add . && git commit -m 'rm x' && git ls-remote", "", False),
        ("ls | grep x; find . -name x; mkdir -p src", "", False),
        ("find . -delete", "", True),
        ("echo > $f", "", True),
        ("rm src/*.py", "", True),
        ("rm src/{a,b}", "", True),
        ("cd $d && touch f", "", True),
        ("if true; then cd x; fi; touch f", "", True),
        ("python3 make.py", "", True),
        ("./test", "", True),
        ("source .venv/bin/activate", "", False),
        ("source setup.sh", "", True),
        ("cat <<E\n  $(touch f)\nE", "", True),
        ("cat <<E\n`touch f`\nE", "", True),
        ("cat <<-E > f\n\t\\`x\\` $(date)\n\tE", "f", False),
        ("git commit -m \"$(cat <<'E'\nit's `x`\nE\n)\"", "", False),
        ("true || touch f", "", False),
    ],
)
def test_changed_files(line, writes, may_write):
    found = commands_in(line, True)
    assert ",".join(path for ran in found for path in ran.writes) == writes
    assert any(ran.may_write for ran in found) == may_write


@pytest.mark.parametrize(
    ("line", "reads"),
    [
        ("cd kit && head -n 5 ./README.md", ["kit/README.md"]),
        ("sed -n '1,80p' f; cat < g 2>/dev/null", ["f", "g"]),
        ("cat f > /dev/null; ls f; echo cat f", []),
    ],
)
def test_shown_files(line, reads):
    assert [path for ran in commands_in(line, True) for path in ran.reads] == reads


def matches(line, pattern="kit checkpoint planning"):
    return any(is_command(ran, compile_pattern(pattern)) for ran in commands_in(line, True))


@pytest.mark.parametrize(
    "start",
    [
        "./kit/bin/kit",
        "python3 kit/kit",
        "bash ./kit",
        "uv run -q kit",
        "npx -y kit",
        "python -m kit",
        '"$D"/kit',
    ],
)
def test_pattern_matches_however_the_program_is_started(start):
    assert matches(f"{start} checkpoint 'planning' --note 'a b'")


@pytest.mark.parametrize(
    "line",
    [
        *("echo %s", 'grep "%s" README', 'git commit -m "%s"', "ls # %s", "cat <<E\n%s\nE", "my%s"),
        *("%s-notes", "%s --help", "%s --dry-run", "command -v %s", "bash -n %s", "bash -nc '%s'", "'%s'"),
        *("kit() { :; }; %s", "alias kit=true; %s", "python -c %s", "sudo -l %s", "echo 'a\n%s'"),
    ],
)
def test_pattern_does_not_match_a_mention(line):
    assert not matches(line % "kit checkpoint planning")


@pytest.mark.parametrize(
    ("pattern", "line", "expected"),
    [
        ("python3 -m pytest", "uv run python3 -m pytest -q", True),
        ("^npm test$", "npm test", True),
        ("^npm test$", "npm test x", False),
        ("kit (plan|planning)", "kit planning", True),
        ("kit --help", "kit --help", True),
        (r"kit/install\.sh", "sh ./kit/install.sh", True),
    ],
)
def test_other_patterns(pattern, line, expected):
    assert matches(line, pattern) == expected


@pytest.mark.parametrize(
    "line",
    ["a 'b", "a &&", "fi", "a " * 200_000, "( " * 5000 + "a" + " )" * 5000, "eval " * 200 + "a"],
    ids=["quote", "operator", "keyword", "long", "deep", "evals"],
)
def test_unreadable_line_is_one_unknown(line):
    assert commands_in(line, True) == UNREADABLE


@pytest.mark.parametrize(
    "line",
    ["cat <<E\n  E\na", "echo `b` `a`", "cat <<E\n" + "$x y " * 10_000 + "\nE"],
    ids=["indent", "backquotes", "quadratic"],
)
def test_line_that_the_grammar_mishandles_is_one_unknown(line):
    assert commands_in(line, True) == UNREADABLE


def test_long_heredoc_is_read():
    assert status_of_a("cat > f <<E\n" + "héllo $x 日本語\n" * 6000 + "E\na", True) == (True, True)


def test_long_list_is_no_deep_one():
    assert [ran.ok for ran in commands_in(" && ".join(["a"] * 3000), True)] == [True] * 3000


@pytest.mark.parametrize(
    ("line", "ok", "folder"),
    [("cd b && a", True, "x/b"), ("(cd b)", True, "x"), ("cd b", False, "x"), ("cd $d", True, None)],
)
def test_folder_after(line, ok, folder):
    assert folder_after(line, ok, "x") == folder
