import subprocess
import sys

CODE = """
import re
from burden.cli.startup import import_yaml_quickly
import_yaml_quickly()
import yaml
assert isinstance(re.compile("a"), re.Pattern)
assert not isinstance(yaml.reader.Reader.NON_PRINTABLE, re.Pattern)
print(yaml.safe_load("[1.5, yes, 2020-01-02]"), yaml.safe_dump("007").strip())
yaml.safe_load("\\x01")
"""


def test_pyyaml_works_as_ever_after_the_quick_import():
    done = subprocess.run([sys.executable, "-c", CODE], capture_output=True, text=True)
    assert done.stdout == "[1.5, True, datetime.date(2020, 1, 2)] '007'\n"
    assert "special characters are not allowed" in done.stderr
