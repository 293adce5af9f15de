import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from burden.core.errors import ERROR_CODES

from support.folders import write_folder
from support.repositories import Repository
from support.skills import write_skill

ROOT = Path(__file__).parents[1]
AGENTS = ("claude", "codex", "opencode", "gemini")
README = (ROOT / "README.md").read_text()
SUITE_PAGE = (ROOT / "docs/skill/suite.md").read_text()
RULE_EXAMPLES = runpy.run_path(str(ROOT / "tools/rule_examples.py"))["EXAMPLES"]


def blocks(language, page=README):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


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


OWN_WORK = {
    "README.md": "## Use\n\n    sh greet.sh\n",
    "greet.sh": "echo hi\n",
    ".gitignore": "my-skill/\ntry-burden/\n",
    "goal.md": "# Greet\n\n- The script prints hello.\n",
    "plan.md": """# Greet

## Requirements
Risk: low

- R1: The script prints hello.

## Tasks
### Task 1: Change the greeting
- Serves: R1
- Files: `greet.sh`
- Independent: nothing else uses the script
- Run: `test "$(sh greet.sh)" = hello`
- Expected: the output is the word hello
- Fails when: the old greeting is put back
- Does not show: that other shells print the same

## Risks
- A caller expects the old greeting.
  - For: R1
  - When: a caller compares the output with hi
  - Mitigation: search the callers before the change

## Rollback
- When: a caller breaks on the new greeting
- Steps: restore `greet.sh` from the last release
- Check: the script prints hi again
""",
}


def test_readme_commands_for_your_own_work_run(burden, tmp_path):
    write_skill(tmp_path, "my-skill")
    write_skill(tmp_path / "my-skills")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    Repository(tmp_path, OWN_WORK)
    lines = [words[1:] for words in commands(blocks("sh")[1]) if words[:1] == ["burden"]]
    results = {" ".join(words): burden(*words) for words in lines}
    not_passed = {line: result.exit for line, result in results.items() if result.exit}
    assert not_passed == {
        "skill run my-skill": 3,
        "plan diff plan.md --goal goal.md": 1,  # The work is not done.
        "cohort evaluate try-burden/pilot --report html=report.html": 1,
    }
    assert "HOLD" in (tmp_path / "report.html").read_text()


def test_rule_reference_is_current():
    assert (ROOT / "docs/reference/rules.md").read_text() == output_of(
        sys.executable, "tools/rule_reference.py"
    )


@pytest.mark.parametrize("code", RULE_EXAMPLES)
def test_rule_example_breaks_its_rule_before_and_no_rule_after(burden, tmp_path, code):
    def judged(name, files):
        skill = write_folder(tmp_path / name / "count-lines", files)
        return burden("skill", *example.command.split(), skill, "--json")

    example = RULE_EXAMPLES[code]
    assert code in judged("before", example.before).errors
    # The examples' suite names no host, so `run` leaves portability untested.
    assert judged("after", example.after).codes <= {"LAYER-UNTESTED"}


def keys_in(value):
    if isinstance(value, dict):
        return {*value, *keys_in(list(value.values()))}
    return {key for item in value for key in keys_in(item)} if isinstance(value, list) else set()


def test_suite_page_explains_every_key_and_uses_it_in_an_example(burden):
    shapes = burden("schema", "skill-suite").json["$defs"].values()
    keys = {key for shape in shapes for key in shape.get("properties", ())}
    assert {"suiteVersion", "loadsCoreSkill", "didNot"} <= keys
    prose = re.sub(r"```.*?```", "", SUITE_PAGE, flags=re.DOTALL)
    explained = {key for span in re.findall(r"`([^`]+)`", prose) for key in span.split(".")}
    assert keys - explained == set()
    assert keys - keys_in([yaml.safe_load(block) for block in blocks("yaml", SUITE_PAGE)]) == set()


@pytest.mark.parametrize("example", blocks("yaml", SUITE_PAGE), ids=lambda block: block.partition(":")[0])
def test_suite_page_example_is_a_valid_suite(burden, tmp_path, example):
    suite = example if example.startswith("suiteVersion") else f"suiteVersion: 1\n{example}"
    files = dict.fromkeys(("project/README.md", "files/changes.json", "check.py", "server.py"), "")
    files |= {"burden.yaml": suite, "prompts.csv": "prompt,should_trigger\nSum up this release,true\n"}
    skill = write_skill(tmp_path / "skills", "release-notes", files={"scripts/render.py": ""})
    write_folder(skill / "evals", files)
    write_skill(tmp_path / "skills", "house-style")
    (tmp_path / "skills/.git").mkdir()
    result = burden("skill", "run", skill, "--dry-run")
    assert result.exit == 0, result.out + result.err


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
