import pytest

from burden.skill.structure.read import markdown_texts
from burden.skill.structure.references.bundle import PathIndex
from burden.skill.structure.references.rules import judge_references

from support.bundles_of_text import ADDED_LINE, GOOD, skill


def judge(added="", files=None):
    tree, read_text = skill(added, files)
    return list(judge_references(PathIndex(tree), markdown_texts(tree, read_text)))


def places(findings):
    return [(finding.code, finding.severity, finding.path, finding.line) for finding in findings]


LINKS = [
    "[a](references/NAME.md)",
    "[a](./references/NAME.md#part)",
    "[a](references/NAME.md?plain=1)",
    "[a](references/NAME.md:12)",
    '[a](references/NAME.md "A title")',
    "[a](<references/NAME.md>)",
    "[`references/NAME.md`](references/NAME.md)",
    "[a]({baseDir}/references/NAME.md)",
    "[a](${CLAUDE_SKILL_DIR}/references/NAME.md)",
    "[a](.claude/skills/tidy/references/NAME.md)",
    "[a](../tidy/references/NAME.md)",
    "[a][b]\n\n[b]: references/NAME.md",
    "[b]\n\n[b]:\n  <references/NAME.md>",
    "![a](references/NAME.md)",
    'See <a class="x" href="references/NAME.md">a</a>',
    "<img src='references/NAME.md'>",
]
COMMANDS = [
    "Use `python3 scripts/NAME.py in.csv`.",
    "Run `scripts/NAME.py`.",
    "`uv run --with pandas ./scripts/NAME.py`",
    "`python -u {baseDir}/scripts/NAME.py`",
    '`python "$SKILL_DIR/scripts/NAME.py"`',
    '`python "${CLAUDE_SKILL_DIR}"/scripts/NAME.py`',
    "`python <skill-dir>/scripts/NAME.py`",
    "`python ~/.claude/skills/tidy/scripts/NAME.py`",
    "    ./scripts/NAME.py --all",
]


@pytest.mark.parametrize("text", LINKS + COMMANDS)
def test_reference_to_a_missing_file_is_an_error(text):
    assert places(judge(text.replace("NAME", "gone"))) == [("REF-BROKEN", "error", "SKILL.md", ADDED_LINE)]


@pytest.mark.parametrize("text", LINKS + COMMANDS)
def test_reference_to_a_bundled_file_is_quiet(text):
    assert judge(text.replace("NAME.md", "guide.md").replace("NAME.py", "tidy.py")) == []


@pytest.mark.parametrize("link", ["references/a%20b.md", "<references/a b.md>"])
def test_name_with_a_space(link):
    assert judge(f"[a]({link})", {"references/a b.md": ""}) == []
    assert places(judge(f"[a]({link})")) == [("REF-BROKEN", "error", "SKILL.md", ADDED_LINE)]


@pytest.mark.parametrize(
    "text",
    [
        "[a](#part) [b](https://example.com/scripts/a.py) [c](mailto:a@example.com) <a@example.com>",
        "[a](www.example.com/a.md) [b](/docs/page) [c](references/) [d]()",
        "[a](url) [b](path/to/file.md) [c](references/{topic}.md) [d](references/*.md)",
        "`[a](gone.md)`",
        "```\n[a](gone.md)\n```",
        '<!-- [a](gone.md) <a href="gone.md"> -->',
        "````markdown\n```sh\npython scripts/gone.py\n```\n````",
        "```\ntidy/\n  scripts/gone.py\n  references/gone.md\n```",
        "```sh\n# python scripts/gone.py\n```",
        "Edit `src/app.py` and `../data/in.csv`, then run `python manage.py` and `node dist/index.js`.",
        "Save the result to `references/found.md`. Then read `references/found.md`.",
        "Create `scripts/once.py`, then `python scripts/once.py`.",
        "`python scripts/<name>.py`, `python scripts/script_name.py`, `scripts/*.py`, `scripts/run_{x}.py`",
        "A skill might hold `references/finance.md`.",
        "Put logos in `assets/logo.png`.",
    ],
)
def test_what_is_no_reference_is_quiet(text):
    assert judge(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "See `references/gone.md`, and references/gone.md again.",
        "详见references/gone.md文件",
        "In your project, run `python scripts/gone.py`.",
        "With the **charts** skill: `python scripts/gone.py`.",
    ],
)
def test_doubtful_path_is_only_a_warning(text):
    assert places(judge(text)) == [("REF-BROKEN", "warning", "SKILL.md", ADDED_LINE)]


@pytest.mark.parametrize(
    ("text", "severity"),
    [
        ("[a](References/Guide.md)", "error"),
        ("[a](references\\guide.md)", "error"),
        ("`references/GUIDE.md`", "warning"),
    ],
)
def test_wrong_case_gives_the_right_spelling(text, severity):
    [finding] = judge(text)
    assert finding.severity == severity
    assert "The file is references/guide.md" in finding.fix


def test_bare_name_in_the_wrong_case_is_a_warning():
    assert places(judge("Read FORMS.md.", {"forms.md": ""})) == [
        ("REF-BROKEN", "warning", "SKILL.md", ADDED_LINE)
    ]


def test_link_to_the_wrong_folder_suggests_the_file():
    assert "write references/guide.md" in judge("[a](reference/guide.md)")[0].fix


def test_crlf_keeps_the_line():
    text = (GOOD["SKILL.md"] + "```sh\npython scripts/gone.py\n```\n").replace("\n", "\r\n")
    assert places(judge(files={"SKILL.md": text})) == [("REF-BROKEN", "error", "SKILL.md", ADDED_LINE + 1)]


def test_companion_links_from_itself_or_from_the_root():
    text = "[a](guide.md) [b](../SKILL.md) [c](scripts/tidy.py)\n[d](gone.md)\n"
    assert places(judge(files={"references/b.md": text})) == [("REF-BROKEN", "error", "references/b.md", 2)]


def test_template_links_are_for_where_it_is_copied():
    assert judge(files={"templates/report.md": "![a](figures/one.png) [b](../../docs/a.md)"}) == []


def test_changelog_link_to_another_project_is_only_a_warning():
    findings = judge(files={"CHANGELOG.md": "[a](sdk/types.go) [b](../../LICENSE)"})
    assert places(findings) == [("REF-BROKEN", "warning", "CHANGELOG.md", 1)]


@pytest.mark.parametrize(
    "text",
    [
        "[a](../other/SKILL.md)",
        "[a](references/../../a.md)",
        "[a](%2E%2E/a.md)",
        "[a]({baseDir}/../a.md)",
        "[a](/Users/sam/a.md)",
        "[a](file:///home/sam/a.md)",
        "`python ../other/scripts/draw.py`",
    ],
)
def test_reference_that_leaves_the_bundle(text):
    assert places(judge(text)) == [("REF-ESCAPES", "error", "SKILL.md", ADDED_LINE)]


def test_link_to_a_missing_licence_is_no_placeholder():
    assert places(judge("[Terms](LICENSE)")) == [("REF-BROKEN", "error", "SKILL.md", ADDED_LINE)]
