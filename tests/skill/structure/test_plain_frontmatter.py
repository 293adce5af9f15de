"""Plain frontmatter is read without PyYAML, which is the oracle here."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from burden.skill.structure.frontmatter import _parsed, _plain

MARKS = [*"aZ1 :#\"'\\-[]{},&*!|>%@`?~\t\x85\xa0\u2028\ufeff\x7fé😀", ": ", " #", "---", "\n", "\n  "]
WORDS = ["true", "False", "NULL", "yes", "no", "NaN", "inf", "e1", "Reads PDFs"]
KEYS = st.sampled_from(["name", "description", "allowed-tools", "y", "on", "null", "true", "a-"])
TEXTS = st.lists(st.sampled_from(MARKS + WORDS), max_size=3).map("".join)
LINES = st.builds(
    str.format, st.sampled_from(["{}: {}\n", "{}:  a{}\n", "{}: a{}b \n", '{}: "{}"\n']), KEYS, TEXTS
)


@settings(max_examples=500, deadline=None)
@given(st.lists(LINES, max_size=2))
def test_what_is_read_as_plain_is_what_yaml_reads(lines):
    head = "---\n" + "".join(lines)
    assert _plain(head, "", 1) in (None, _parsed(head, "", 1))


@pytest.mark.parametrize("line", ["a: b: c", "a: b:", "a: b #c", "a: True", "null: b", 'a: "\\n"', "name: b"])
def test_what_only_looks_plain_is_left_to_yaml(line):
    assert _plain(f"---\nname: a\n{line}\n", "", 1) is None


def test_plain_frontmatter_does_not_import_yaml():
    code = (
        "import sys; from burden.skill.check import parse_skill_file;"
        "print(parse_skill_file(b'---\\nname: a\\nb: \"c: d\"\\n---\\n').fields, 'yaml' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed == "{'name': 'a', 'b': 'c: d'} False\n"
