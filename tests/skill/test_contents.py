import pytest

from burden.core.tree import scan
from burden.skill.contents import entry_points

MAIN = 'if __name__ == "__main__":\n    main()\n'


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.py": "import b", "b.py": "x = 1"}, ["a.py"]),
        ({"a.py": "import b", "b.py": MAIN}, ["a.py", "b.py"]),
        ({"a.py": "import b", "b.py": MAIN.replace("main()", "raise RuntimeError")}, ["a.py"]),
        ({"a.py": "import b", "b.py": "go()", "SKILL.md": "`python3 b.py`"}, ["a.py", "b.py"]),
        ({"a.py": "run(['python', 'b.py'])", "b.py": "go()"}, ["a.py", "b.py"]),
        ({"core/b.py": "x = 1", "SKILL.md": "```\nfrom core.b import x\n```"}, []),
        ({"a.py": "go()", "test_a.py": "import a", "conftest.py": "x", "p/__init__.py": "x"}, ["a.py"]),
        ({"a.mjs": "import b from './b.mjs'", "b.mjs": "export default 1"}, ["a.mjs"]),
        ({"a.js": "require('./lib')", "lib/index.js": "x", "a.test.js": "x"}, ["a.js"]),
        ({"a.js": "require('./b')", "b.js": "if (require.main === module) go()"}, ["a.js", "b.js"]),
    ],
)
def test_entry_points_leave_out_tests_and_modules(tmp_path, files, expected):
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
    assert entry_points(scan(tmp_path)) == expected
