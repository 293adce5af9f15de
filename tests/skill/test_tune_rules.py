"""The pure parts of `skill tune`: the split, the test, the proposer's answer and the patch."""

import importlib
import subprocess
from pathlib import Path

import pytest
import yaml
from scipy.stats import permutation_test

from burden.core.errors import InputError
from burden.skill.patch import unified_diff, with_description
from burden.skill.suite.imports import Case
from burden.skill.tune.proposer import read_answer
from burden.skill.tune.report import tune_report
from burden.skill.tune.search import Proposal, Score, p_value, search, split, trade_off


def cases(positive, negative):
    return [Case(f"p{n}", f"want {n}", True) for n in range(positive)] + [
        Case(f"n{n}", f"other {n}", False) for n in range(negative)
    ]


def score(positive, negative):
    return Score(cases(len(positive), len(negative)), [*positive, *negative], 5)


def test_split_is_by_label_ignores_order_and_outlives_a_new_prompt():
    held_out = set(split(cases(20, 4), "s", "").held_out)
    assert sorted(case.expected for case in held_out) == [False] * 2 + [True] * 10
    assert set(split(cases(20, 4)[::-1], "s", "").held_out) == held_out
    assert len(held_out - set(split(cases(21, 4), "s", "").held_out)) <= 1


def test_prompt_that_the_skill_quotes_is_never_held_out():
    quoted = split(cases(10, 10), "s", "").held_out[0]
    assert quoted in split(cases(10, 10), "s", f'Say "{quoted.prompt.upper()}".').seen


@pytest.mark.parametrize(
    ("ending", "kept"), [("!", 10), (", thanks", 10), (" and then mail it to everyone in the office", 20)]
)
def test_near_copies_are_neither_shown_nor_counted_twice(ending, kept):
    firsts = [one._replace(prompt=f"Please total invoice {n}") for n, one in enumerate(cases(10, 0))]
    seconds = [one._replace(prompt=one.prompt + ending) for one in firsts]
    seen, held_out = split(firsts + seconds, "s", "")
    assert (len(seen), len(held_out)) == (kept // 2, kept // 2)


def test_p_value_is_scipys():
    old, new = [0, 1, 5, 2, 0, 4, 5, 3], [5, 4, 4, 5, 2, 4, 5, 1]
    oracle = permutation_test(
        (new, old), lambda a, b: sum(a) - sum(b), permutation_type="samples", alternative="greater"
    )
    assert float(p_value(score(old, []), score(new, []))) == pytest.approx(oracle.pvalue)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        (([0] * 9, [5] * 5), ([5] * 9, [5, 5, 5, 4, 4]), ""),
        (([0] * 9, [5] * 5), ([5] * 9, [5, 5, 4, 4, 4]), "fires on more near misses"),
        (([0] * 9, [5] * 20), ([5] * 9, [5] * 19 + [2]), "fires on more near misses"),
        (([0] * 9, [5] * 20), ([5] * 9, [5] * 14 + [4] * 6), "fires on more near misses"),
        (([0] * 9, [0]), ([5] * 9, [0]), "fires on most near misses"),
        (([5, 5], [0] * 9), ([5, 0], [5] * 9), "misses more positive prompts"),
    ],
)
def test_one_label_is_not_bought_with_the_other(old, new, fault):
    assert trade_off(score(*old), score(*new)) == fault


@pytest.mark.parametrize(
    ("current", "on_held_out", "verdict", "code"),
    [
        (0, (5, 5), "wins", None),
        (0, (0, 5), "not-shown", "TUNE-NOT-SHOWN"),
        (0, (5, 3), "trades-off", "TUNE-NO-BETTER"),
        (5, (5, 5), "no-misses", "TUNE-NO-MISSES"),
    ],
)
def test_only_the_best_on_the_seen_prompts_is_tested(current, on_held_out, verdict, code):
    prompts, tested = split(cases(20, 4), "s", ""), []

    def route(description, part):
        rights = ({"old": current, "1": 2, "2": 4, "3": 3}[description], 5)
        if part is prompts.held_out and description != "old":
            tested.append(description)
            rights = on_held_out
        return Score(part, [rights[not case.expected] for case in part], 5)

    outcome = search("old", prompts, 3, route, lambda so_far, _: Proposal(str(len(so_far))))
    assert (outcome.verdict, tested) == (verdict, [] if current else ["2"])
    assert [one.code for one in tune_report("s", prompts, outcome, 0).findings] == ([code] if code else [])


def test_proposer_is_not_asked_if_nothing_could_win():
    prompts = split(cases(6, 6), "s", "")
    outcome = search(
        "old", prompts, 3, lambda _, part: Score(part, [5 * one.expected for one in part], 5), None
    )
    assert [one.code for one in tune_report("s", prompts, outcome, 0).findings] == ["TUNE-TOO-FEW-PROMPTS"]


def test_error_rates_in_a_quick_simulation(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    benchmark = importlib.import_module("skill_tune")
    for name, scenario in benchmark.CANNOT_HELP.items():
        assert benchmark.patch_rate(scenario, 10, 200) <= 0.05, name
    assert benchmark.patch_rate(benchmark.HELPS["Recall from 0.2 to 0.9"], 10, 100) >= 0.7


@pytest.mark.parametrize(
    "answer",
    ["", "x" * 1025, "a\U000e0041", "a\x1b[2J", "a\ud800", "a\n---\nb", "a </skill>", "AKIAQ7ZP3M9XW2LK8RT5"],
)
def test_answer_that_is_no_valid_description_is_refused(answer):
    assert read_answer(f"<description>{answer}</description>").fault


def test_answer_becomes_one_line():
    answer = "<think><description>no</description></think>Sure: <description>A > b\nhooks: x</description>."
    assert read_answer(answer) == Proposal("A > b hooks: x")


@pytest.mark.parametrize(
    ("before", "old", "after"),
    [
        ("", "Old one\n  goes on", " # kept"),
        ("", '"Old é"', ""),
        ("", "'Old'", ""),
        (">- # kept\n    ", "Old\n\n    one", "\n"),
        ("|\n  ", "Old\n  one", ""),
    ],
)
@pytest.mark.parametrize(("bom", "end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_patch_changes_only_the_description_and_git_applies_it(tmp_path, before, old, after, bom, end):
    def saved(text):
        return text.replace("\n", end).encode()

    head = saved(f"{bom}---\nname: é😀\ndescription: {before}")
    tail = saved(f"{after}\nlicense: MIT\n---\nBody")
    data = head + saved(old) + tail
    for text in ("yes", 'It\'s "new", \\n hooks: {a: b} # é ' * 6 + "end", "Plain words here"):
        new = with_description(data, text, "SKILL.md")
        assert new.startswith(head)
        assert new.endswith(tail)
        fields = yaml.safe_load(new.decode().split("---")[1])
        assert {**fields, "description": fields["description"].strip()} == {
            "name": "é😀",
            "description": text,
            "license": "MIT",
        }
    file = tmp_path / ('a "é' if bom else "a b") / "SKILL.md"
    file.parent.mkdir()
    file.write_bytes(data)
    diff = unified_diff(data, new, bytes(file.relative_to(tmp_path)))
    subprocess.run(["git", "apply"], input=diff, cwd=tmp_path, check=True)
    assert file.read_bytes() == new


def test_description_that_another_field_shares_is_refused():
    with pytest.raises(InputError, match="anchor"):
        with_description(b"---\ndescription: &d Old\nlicense: *d\n---\n", "New words", "SKILL.md")
