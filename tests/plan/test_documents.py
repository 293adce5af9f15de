"""Reading the operator's decisions file."""

import json

import pytest

from burden.core.errors import InputError
from burden.plan.documents import read_decisions

from support.plans import decision


def test_a_decisions_file_is_a_list_or_a_mapping(tmp_path):
    def read(value):
        (tmp_path / "decisions.json").write_text(json.dumps(value))
        return [one.id for one in read_decisions(tmp_path / "decisions.json")[0]]

    assert read([decision("D1")]) == read({"decisions": [decision("D1")]}) == ["D1"]
    with pytest.raises(InputError, match="Expected a list of decisions"):
        read("none")
