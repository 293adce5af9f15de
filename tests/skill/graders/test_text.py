from types import SimpleNamespace

import pytest

from burden.core.graders.base import Grader, Run, stated
from burden.skill.evidence.model import TaskContract
from burden.skill.graders import grade

COUNTS = {"type": "object", "required": ["rows"], "properties": {"name": {"pattern": "^(a+)+$"}}}


@pytest.mark.parametrize(
    ("contract", "passes", "fails"),
    [
        ({"required_headings": ["Summary"]}, "text\r\n\r\n#### Summary\r\n", "# summary"),
        ({"required_headings": ["Summary"]}, "Summary\n===", "```\n# Summary\n```"),
        ({"required_headings": ["The `id` column"]}, "# The `id` column", "# The `id` columns"),
        ({"required_terms": ["row"]}, "One ROW.", "Two rows"),
        ({"required_terms": ["duplicate row"]}, "a duplicate\nrow", "a duplicate, row"),
        ({"required_terms": ["c++"]}, "in C++17", "in C"),
        ({"required_terms": ["重复"]}, "有一个重复的行", "没有问题"),
        ({"required_terms": ["csv"]}, "这个csv文件", "csvkit"),
        ({"required_terms": ["café"]}, "cafe\u0301", "cafe"),
        ({"forbidden_terms": ["todo"]}, "mastodon", "TODO: more"),
        ({"matches": [r"^rows: \d+$"]}, "a\nrows: 12\nb", "rows: many"),
        ({"matches": ["(a+)+$"]}, "aaa", "a" * 5000 + "!"),
        ({"json_schema": COUNTS}, '```json\n{"rows": 1}\n```', '{"columns": 1}'),
        ({"json_schema": COUNTS}, '{"rows": 1}', "rows: 1"),
        ({"json_schema": COUNTS}, '{"rows": 1, "name": "aa"}', '{"rows": 1, "name": "' + "a" * 5000 + '!"}'),
    ],
    ids=range(15),
)
def test_assertion_tells_near_outputs_apart(contract, passes, fails):
    def results(text):
        return [assertion.passed for assertion in grade(TaskContract(**contract), Run(text))]

    assert (results(passes), results(fails)) == ([True], [False])


def test_zero_is_a_value_that_asserts():
    most_words = Grader("most_words", int | None, lambda most: [("is short", lambda run: True)])
    names = [
        [name for _, name, _ in stated([most_words], SimpleNamespace(most_words=value))]
        for value in (0, None)
    ]
    assert names == [["is short"], []]
