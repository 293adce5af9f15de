import subprocess
import sys

import pytest

from burden.capture.causes import cause_of, fix_for


def python(code):
    return [sys.executable, "-c", code]


def esm(code):
    return ["node", "--input-type=module", "-e", code]


CHAINED = "try: import absent\nexcept ImportError as error: raise RuntimeError('no luck') from error"


@pytest.mark.parametrize(
    ("command", "cause", "fix"),
    [
        (python("import absent.part"), "ModuleNotFoundError: No module named 'absent'", "module `absent`"),
        (python(CHAINED), "ModuleNotFoundError: No module named 'absent'", "`environment.prepare`"),
        (python("open('in.csv')"), "FileNotFoundError: [Errno 2]", "`files` or `workspace`"),
        (python("import subprocess; subprocess.run('absent')"), "FileNotFoundError", "program `absent`"),
        (python("raise ValueError('bad row\\nsee above')"), "ValueError: bad row", None),
        (python("raise SystemExit('wrong frame count')"), "wrong frame count", None),
        (esm("import 'left-pad'"), "Error [ERR_MODULE_NOT_FOUND]: Cannot find package", "`left-pad`"),
        (["node", "-e", "require('@scope/name/part')"], "Error: Cannot find module", "`@scope/name`"),
        (["node", "-e", "require('./absent')"], "Error: Cannot find module './absent'", "Check the path"),
        (["node", "-e", "throw 'boom'"], "boom", None),
        (["bash", "-c", "absent"], "bash: line 1: absent: command not found", "program `absent`"),
        (["bash", "-c", "touch a.sh; ./a.sh"], "bash: line 1: ./a.sh: Permission denied", "run bit"),
        (["env", "absent"], "env: ", "program `absent`"),
        (["git", "log"], "fatal: not a git repository", None),
    ],
)
def test_a_real_failure_gives_its_cause_and_a_fix_that_fits(tmp_path, command, cause, fix):
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    assert cause_of(output).startswith(cause)
    assert fix in fix_for(output) if fix else fix_for(output) is None


@pytest.mark.parametrize(
    ("output", "cause", "fix"),
    [
        ("", "", None),
        ("CMake Error: No source.\nSpecify --help for usage.", "CMake Error: No source.", None),
        (
            "ERROR: No matching distribution found for x\n\n[notice] A new release of pip is available\n",
            "ERROR: No matching distribution found for x",
            None,
        ),
        (
            "npm error code E404\nnpm error 404 Not Found - GET x\nnpm error A complete log of this run",
            "404 Not Found - GET x",
            None,
        ),
        (
            "error: Request failed\n  cause: Connection refused (os error 111)\n",
            "error: Request failed: Connection refused (os error 111)",
            "`allow.network`",
        ),
        (
            "fatal: unable to access 'https://me:p@ss@a.test/': Could not resolve host: a.test",
            "fatal: unable to access 'https://a.test/': Could not resolve host: a.test",
            "`allow.network`",
        ),
        ("touch: 'x': Read-only file system", "touch: 'x': Read-only file system", "working folder"),
        ("\x1b[91mError: \x1b[0mInvalid config:\nnot JSON\n", "Error: Invalid config: not JSON", None),
        ("Unknown argument: nope\nUsage: gemini\n  -h  Show help", "Unknown argument: nope", None),
        (
            "Options:\n  -h  show help",
            "It printed only its usage, so it may not know one of its arguments.",
            None,
        ),
        (
            "\r  0 --:--:--  0curl: (6) Could not resolve host: a",
            "curl: (6) Could not resolve host: a",
            "network",
        ),
        ("Warning: No module named 'fast'\nKeyError: 'id'", "KeyError: 'id'", None),
        ("    assert 'Connection refused' in log\nAssertionError", "AssertionError", None),
    ],
)
def test_the_cause_is_picked_out_of_the_noise(output, cause, fix):
    assert cause_of(output) == cause
    assert fix in fix_for(output) if fix else fix_for(output) is None


def test_a_long_line_keeps_both_ends():
    cause = cause_of(f"OSError: {'x' * 100_000} is full")
    assert (len(cause), cause[:8], cause[-7:]) == (300, "OSError:", "is full")
