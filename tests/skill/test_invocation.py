import pytest

from burden.core.tree import scan
from burden.skill.invocation import example_paths, is_called_by_name, without_call


@pytest.mark.parametrize(
    ("field", "codex", "by_name"),
    [
        ("", None, False),
        ("disable-model-invocation: true", None, True),
        ('disable-model-invocation: "true"', None, True),
        ("disable-model-invocation: yes", None, True),
        ("disable-model-invocation: false", None, False),
        ('paths: "*.minutes"', None, False),
        ("", "policy:\n  allow_implicit_invocation: false", True),
        ("", "policy:\n  allow_implicit_invocation: true", False),
        ("", "allow_implicit_invocation: false", False),
        ("", "policy: [", False),
        ("", "- policy", False),
    ],
)
def test_skill_is_called_by_name_when_its_author_turned_automatic_use_off(tmp_path, field, codex, by_name):
    (tmp_path / "SKILL.md").write_text(f"---\nname: tidy\ndescription: Tidies.\n{field}\n---\nGo.\n")
    if codex:
        (tmp_path / "agents").mkdir()
        (tmp_path / "agents/openai.yaml").write_text(codex)
    assert is_called_by_name(scan(tmp_path)) is by_name


@pytest.mark.parametrize(
    ("typed", "rest"),
    [
        ("/tidy my notes", "my notes"),
        (" $tidy\nmy notes", "my notes"),
        ("/office:tidy my notes", "my notes"),
        ("/tidy", ""),
        ("/tidy-up my notes", "/tidy-up my notes"),
        ("/tidy/notes.md is long", "/tidy/notes.md is long"),
        ("what does /tidy do", "what does /tidy do"),
    ],
)
def test_only_a_leading_call_of_this_skill_is_dropped(typed, rest):
    assert without_call(typed, "tidy") == rest


@pytest.mark.parametrize(
    ("value", "paths"),
    [
        ('"*.minutes"', ["example.minutes"]),
        ('"src/**/*.{ts,tsx}, Makefile"', ["src/example.ts", "Makefile"]),
        (
            '["docs/**", "!docs/old/**", "/notes/", "v[0-9]?.txt"]',
            ["docs/example", "notes/example", "v0x.txt"],
        ),
        ("7", []),
    ],
)
def test_each_glob_of_paths_has_an_example(tmp_path, value, paths):
    (tmp_path / "SKILL.md").write_text(f"---\nname: tidy\npaths: {value}\n---\nGo.\n")
    assert example_paths(scan(tmp_path)) == paths
