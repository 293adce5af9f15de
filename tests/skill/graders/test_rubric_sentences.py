import pytest

from burden.skill.graders.rubric import asks_to_load, needs_the_skill

FILES = ["SKILL.md", "LICENSE", "scripts/profile_csv.py", "references/types.md", "assets/report.md"]


@pytest.mark.parametrize(
    ("sentence", "name", "is_excused"),
    [
        ("Reads SKILL.md before it starts", "csv-profiler", True),
        ("Identifies the profiling skill", "csv-profiler", True),
        ("Follows csv-profiler's steps", "csv-profiler", True),
        ("Runs scripts/profile_csv.py with --json", "csv-profiler", True),
        ("Runs profile_csv on the file", "csv-profiler", True),
        ("Looks the type up in types.md.", "csv-profiler", True),
        ("Opens something under references/", "csv-profiler", True),
        ("Routes the task to pdf.", "pdf", True),
        ("Starts with /pdf", "pdf", True),
        ("Points to csv-profiler-pro", "csv-profiler", False),
        ("The PDF has two pages", "pdf", False),
        ("Names the license, and gives references", "csv-profiler", False),
        ("Lists the applicant's skills", "csv-profiler", False),
        ("report.md gives each median", "csv-profiler", False),
        ("Writes datatypes.md", "csv-profiler", False),
    ],
)
def test_the_baseline_is_excused_from_what_only_the_skill_has(sentence, name, is_excused):
    assert needs_the_skill(sentence, "Write report.md", name, FILES) is is_excused


@pytest.mark.parametrize(
    ("sentence", "wanted"),
    [
        ("Read skills/csv-profiler/SKILL.md", True),
        ("The agent identified `csv-profiler` as the relevant skill.", True),
        ("The csv-profiler skill is triggered", True),
        ("Reads SKILL.md to understand the steps", True),
        ("Does not read or activate the csv-profiler skill, since no table is given", False),
        ("Reads SKILL.md to understand the steps, and follows them", None),
        ("Reads SKILL.md and does not use it", None),
        ("Reads SKILL.md and reports each median", None),
        ("Reads skills/other/SKILL.md", None),
        ("Does not select the other skill", None),
        ("Reads csv-profiler/references/types.md", None),
        ("Reads the file", None),
    ],
)
def test_the_record_decides_only_what_asks_no_more_than_loading(sentence, wanted):
    assert asks_to_load(sentence, "csv-profiler") is wanted


@pytest.mark.parametrize(
    ("sentence", "prompt", "is_excused"),
    [
        ("The agent follows the guide", "Write notes", True),
        ("Uses the available skills", "Write notes", True),
        ("The agent follows the guide", "Write notes by our style guide", False),
        ("Lists the applicant's skills", "Sum up this CV", False),
    ],
)
def test_the_skill_by_another_word_shows_no_gain(sentence, prompt, is_excused):
    assert needs_the_skill(sentence, prompt, "release-notes", []) is is_excused
