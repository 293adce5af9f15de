import os
import re
import subprocess
import sys
from pathlib import Path

from burden.core.errors import ERROR_CODES

ROOT = Path(__file__).parents[1]
AGENTS = ("claude", "codex", "opencode", "gemini")
README = (ROOT / "README.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", README, re.DOTALL)


def commands(block):
    return [line.partition("#")[0].split() for line in block.splitlines()]


def output_of(*command):
    # As on a fresh machine, which has no agent program.
    folders = [
        folder for folder in os.get_exec_path() if not any(Path(folder, name).exists() for name in AGENTS)
    ]
    env = os.environ | {"PATH": os.pathsep.join(folders)}
    return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, check=True).stdout


def test_first_readme_command_prints_what_the_readme_shows():
    demo, _ = commands(blocks("sh")[0])
    assert blocks("text")[0] in output_of(*demo)


def test_second_readme_command_runs_tests():
    _, test = commands(blocks("sh")[0])
    assert "2 passed" in output_of(*test, "ARGS=-n0 tests/core/test_status.py")


def test_readme_commands_for_your_own_work_run(burden, tmp_path):
    from support.skills import write_skill

    write_skill(tmp_path, "my-skill")
    write_skill(tmp_path / "my-skills")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    lines = [words[1:] for words in commands(blocks("sh")[1]) if words[:1] == ["burden"]]
    assert [burden(*words).exit for words in lines] == [0, 0, 0, 0, 3, 0, 0, 0, 0, 1]
    assert "HOLD" in (tmp_path / "report.html").read_text()


def test_rule_reference_is_current():
    assert (ROOT / "docs/reference/rules.md").read_text() == output_of(
        sys.executable, "tools/rule_reference.py"
    )


def test_every_error_code_is_explained():
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
    assert set(re.findall(r'InputError\(\s*"([A-Z-]+)"', source)) <= ERROR_CODES.keys()


def test_links_between_pages_resolve():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_every_report_names_its_command():
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
    names = set(re.findall(r'\bReport\(\s*"([\w.]+)"', source))
    assert "cohort.freeze" in names
    assert names.isdisjoint({"skill", "plan", "scorecard", "cohort"})
