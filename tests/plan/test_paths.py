import pytest

from burden.plan.paths import ForbiddenPaths, is_inside, is_plan_path


@pytest.mark.parametrize(
    "path",
    [
        *(
            ".",
            "src",
            "src/a.py",
            ".github/workflows",
            "docs/User Guide.md",
            "文档/说明.md",
            "a..b",
            "docs/Hello, world.md",
        ),
        *(
            "app/[id]/page.tsx",
            "app/[...slug]",
            "app/(shop)/@modal",
            "routes/$id.tsx",
            "{{project}}/setup.py",
        ),
    ],
)
def test_ordinary_path_is_accepted(path):
    assert is_plan_path(path)


@pytest.mark.parametrize(
    "path",
    [
        *(
            "",
            " ",
            "/src",
            "src/",
            "src//a",
            "./src",
            "src/.",
            "..",
            "src/../auth",
            "...",
            "src\\a",
            "C:/src",
            "~/a",
        ),
        *("src/*", "src/**/a.py", "src/a?", "src/{api,auth}", "src/api/a.py, src/auth/b.py", "src/<module>"),
        *(
            " src",
            "src /a",
            "src/auth.",
            "src\n",
            "src/a\x00",
            "src/a\x7f",
            "src/au\u200bth",
            "https://host/a",
        ),
        pytest.param("a/" * 3000 + "a", id="too-long"),
    ],
)
def test_path_that_is_not_one_normalized_relative_path_is_refused(path):
    assert not is_plan_path(path)


@pytest.mark.parametrize(
    ("path", "inside"),
    [
        ("src/api", True),
        ("src/api/a/b.py", True),
        ("src/api-old", False),
        ("src", False),
        (".", False),
        ("SRC/api", False),
    ],
)
def test_containment_is_by_whole_segments(path, inside):
    assert is_inside(path, {"src/api"}) is inside


def test_the_root_holds_everything_and_nothing_holds_nothing():
    assert is_inside("a/b", {"."})
    assert not is_inside("a/b", set())


@pytest.mark.parametrize("path", ["src/café", "src/café/a.py", "src", ".", "SRC/CAFÉ/a.py", "src/cafe\u0301"])
def test_fence_is_overlapped_from_within_above_and_by_another_spelling(path):
    assert ForbiddenPaths(["src/café"]).overlap(path) == "src/café"


@pytest.mark.parametrize("path", ["src/billing-old", "src/bill", "lib/src/billing"])
def test_neighbour_does_not_overlap(path):
    assert ForbiddenPaths(["src/billing"]).overlap(path) is None


def test_fence_round_the_root_keeps_everything_off():
    assert ForbiddenPaths(["."]).overlap("a/b") == "."
