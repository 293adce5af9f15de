import random
import subprocess

import pytest

from burden.core.shell.can_fail import can_fail

CANNOT_FAIL = r"""
true
:
/bin/true
"true"
\true
echo ok
echo "if it is done"
echo $(pytest)
echo `pytest; false`
exit
exit 0
exit 0; pytest
# pytest
CI=1 true
CI=1
env CI=1 true
/usr/bin/env true
timeout 5s true
ls -la
! false
test 1 = 1
[ 1 -eq 1 ]
[[ yes ]]
python -c pass
python3 -c "print('ok')"
node -e 'process.exit(0)'
eval 'pytest || true'
true || pytest
true || (make && pytest)
pytest || true
pytest||:
pytest || true # exit 1
pytest || exit 0
pytest || echo "would exit 1"
pytest || { echo failed; echo sorry; }
pytest 2>&1 || true
pytest >log 2>&1 || true >/dev/null
pytest; true
pytest; echo $?
pytest; echo done; exit $?
pytest &
pytest && echo ok || echo failed
(pytest; exit 1) || true
pytest | tee log
pytest 2>&1 | tail -5
pytest |& cat
pytest | sed s/a/b/
pytest | awk '{print $1}'
pytest -k pipefail | tee log
set +o pipefail; pytest | tee log
set -e; pytest || true
set -e; set +e; pytest; echo done
set -e; pytest && echo ok; echo done
set -e; ! pytest; echo done
bash -c 'pytest || true'
bash -euo pipefail -c "pytest || true"
sh -c "sh -c \"pytest || true\""
if pytest; then echo ok; fi
if pytest; then echo ok; elif make; then :; else echo failed; fi
for f in a b; do pytest $f || true; done
for f in a b; do pytest $f; done; true
trap 'exit 0' EXIT; pytest
trap "exit 0" ERR; pytest
set -e; done_() { exit 0; }; trap done_ 0; pytest
pytest() { :; }; pytest
check() { pytest || return 0; }; check
pytest & wait
pytest || exit 256
pytest | tee log; code=$?; exit $code
pytest | tee log; [ $? -eq 0 ]
code=0; pytest; exit "$code"
code=0; out=$(pytest || code=1); exit $code
export out=$(pytest)
out=$(pytest || true)
case $(a) in ok) true;; *) echo bad;; esac
until pytest; do sleep 1; done
for i in 1 2 3; do pytest && break; sleep 1; done
cd web && (npm test || true)
source .venv/bin/activate && pytest | tee log
set -e; (pytest; echo done) || exit 1
set -n; pytest
bash -c "pytest $ARGS || true"
bash <<< 'pytest || true'
uv run bash -c 'pytest || true'
poetry run true
docker compose exec web sh -c 'pytest; echo done'
find . -name '*.sh' -exec shellcheck {} \;
git diff
ruff check --exit-zero
python -m pytest --collect-only -q
python3.12 -c "import sys; print('ok'); sys.exit(0)"
[ 2 -gt 1 ]
test "$(a)"=b
(( 1 ))
""".strip()

CAN_FAIL = r"""
pytest
python -m pytest -c tox.ini
python -c "import app"
python -c "print(check())"
./scripts/true-up.sh
echo-server --check
CI=1 npm test
timeout 60 pytest
env -u HOME pytest
command -v ruff
cd web && npm test
make test && echo ok
echo start; pytest
echo start && pytest
echo hello | ./app
pytest -q | grep passed
pytest -k "a || true"
pytest # || true
! grep x f
! pytest | grep -q FAILED
test "$(a)" = b
test $(a | wc -l) -eq 3
test "$(a || true)" = b
test -f dist/app.js
[ "$(curl -s localhost | head -1)" = ok ]
[[ -f a && -f b ]]
(( $(wc -l < f) > 3 ))
out=$(pytest)
out="$(pytest)"
: "${TOKEN:?}"
diff <(a | sort) <(b | sort)
ls dist/app.js
cat dist/app.js
a | sort -c
a | awk '$1 > 3 {exit 1}'
a | jq -e .ok
find . -name '*.sh' -exec shellcheck {} +
pytest || exit 1
pytest || exit
pytest || false
pytest || { echo failed; exit 1; }
pytest || (echo failed; false)
grep x f && exit 1 || exit 0
pytest; exit $?
pytest; code=$?; echo done; exit $code
make clean || true; pytest
(make clean || true) && pytest
server & pytest
set -e; pytest; echo done
set -euo pipefail; pytest | tee log; echo done
set -o pipefail && pytest | tee log
bash scripts/check.sh
bash -c 'pytest'
bash -ec 'pytest; echo done'
bash -o pipefail -c 'pytest | tee log'
if grep x f; then exit 1; fi
if [ -f a ]; then pytest; else echo none; fi
for f in a b; do pytest $f || exit 1; done; echo ok
while read f; do test -f $f; done < list
case $(a) in ok) true;; *) exit 1;; esac
check() { pytest; }; check
trap 'rm -rf "$tmp"' EXIT; pytest
trap 'code=$?; docker compose down; exit $code' EXIT; pytest
trap 'echo failed; exit' ERR; pytest
trap 'exit 0' INT; pytest
trap 'exit 0' EXIT; trap - EXIT; pytest
(trap 'exit 0' EXIT; make); pytest
pytest & wait $!
bad=0; for f in a b; do pytest $f || bad=1; done; exit $bad
bad=0; pytest || ((bad++)); [ $bad -eq 0 ]
pytest | tee log; exit ${PIPESTATUS[0]}
timeout 60 bash -c 'until curl -f localhost; do sleep 1; done'
source .venv/bin/activate && pytest
source checks.sh
ls | while read f; do head $f || exit 1; done
uv run pytest
docker compose exec web sh -c 'pytest'
git diff --exit-code
pytest --cov --color=yes
pytest --collect-only | grep test_new
[ "$(a)" -gt 1 ]
运行测试 --全部
""".strip()


HERE_DOCUMENTS = [
    "python3 - <<EOF || true\nassert f()\nEOF",
    "python3 - <<'EOF' | tee log\nassert f()\nEOF",
    "python3 - <<EOF\nassert f()\nEOF\necho done",
    "python3 - <<EOF\nprint('ok')\nEOF",
    "bash <<EOF\npytest\necho done\nEOF",
    "cat <<EOF\npytest\nEOF",
]


@pytest.mark.parametrize(
    "command",
    [*CANNOT_FAIL.splitlines(), *HERE_DOCUMENTS, "pytest\necho done", "pytest \\\n || true", " true\t1"],
)
def test_command_that_always_exits_zero_is_seen(command):
    assert can_fail(command) is False


@pytest.mark.parametrize(
    "command",
    [
        *CAN_FAIL.splitlines(),
        "echo start\npytest\n",
        "pytest &&\n echo ok",
        "python - <<EOF\nassert f()\nEOF",
        "python - <<'EOF' && echo ok\nassert f()\nprint('ok')\nEOF",
        "bash -e <<EOF\npytest\necho done\nEOF",
    ],
)
def test_ordinary_command_can_fail(command):
    assert can_fail(command) is True


@pytest.mark.parametrize(
    "command",
    ["""echo 'unclosed | grep x' | grep "y""", "pytest &&", "f() { f; }; f", "trap 'exit 0' DEBUG; a"],
)
def test_command_that_cannot_be_followed_is_unknown(command):
    assert can_fail(command) is None


@pytest.mark.parametrize("piece", ["( { ", "if true; then ", "eval ", "true;", "true|", "true && "])
def test_very_long_or_deep_command_gets_no_pass_by_its_size(piece):
    assert not can_fail(piece * (200 if piece == "eval " else 5000) + "true")  # Each eval parses again.


BUILTINS = [
    *("true", "true", "true", "false", "exit 0", "exit 1", "exit", "set -e", "set +e", "set -o pipefail"),
    *("trap 'exit 0' EXIT", "trap 'exit' EXIT", "trap : EXIT", "trap - EXIT", "r=$?", "[ $? -eq 0 ]"),
]
FORMS = [
    *("{} && {}", "{} || {}", "{}; {}", "{}\n{}", "( {}; {} )", "{{ {}; }} || {{ {}; }}"),
    *("{{ {}; }} | {{ {}; }}", "if {}; then {}; fi", "if {}; then true; else {}; fi"),
    *("if false; then :; elif {}; then {}; fi", "{{ {}; }} & {}", "x=$( {} ) && {}"),
    *("f{n}() {{ {}; }}; f{n} || {}", "{{ r=0; {}; {}; exit $r; }}", "while {}; do {}; break; done"),
    *("{{ {{ {}; }} <<E || true\nfalse\nE\n}} && {}", "{{ {}; {{ {}; }} <<E && true\nexit 0\nE\n}}"),
]


def composed(rng, unused, depth=3):
    if not depth or rng.random() < 0.2:
        return unused.pop() if unused and rng.random() < 0.5 else rng.choice(BUILTINS)
    parts = composed(rng, unused, depth - 1), composed(rng, unused, depth - 1)
    return rng.choice(FORMS).format(*parts, n=depth)


def disagreements(seed, count):
    """The programs `a` and `b` each stand once in a line, and bash tries every pair of their statuses."""
    rng = random.Random(seed)
    lines = [composed(rng, ["a", "b"], 1 + number % 3) for number in range(count)]
    # Bash 5.2 itself loses a `;` after a here-document inside `$(...)`.
    lines = [line for line in lines if not ("$(" in line and "<<" in line)]
    script = """a() { return $A; }; b() { return $B; }; export -f a b
    for line; do
      for A in 0 1; do for B in 0 1; do A=$A B=$B bash -c "$line"; printf $?; done; done; echo
    done
    """
    done = subprocess.run(["bash", "-c", script, "-", *lines], text=True, capture_output=True, check=True)
    really = {line: seen != "0000" for line, seen in zip(lines, done.stdout.split(), strict=True)}
    assert set(really.values()) == {True, False}
    return {line: can_fail(line) for line in lines if can_fail(line) != really[line]}


def test_bash_agrees_on_composed_commands():
    assert disagreements(4, 200) == {}
