import re

import pytest

from burden.core.lazy import regex


def test_a_pattern_matches_with_its_flags() -> None:
    assert regex("a+", re.IGNORECASE).findall("aA b a") == ["aA", "a"]


def test_a_pattern_is_not_compiled_until_it_is_used() -> None:
    unclosed = regex("(")
    assert unclosed.pattern == "("
    with pytest.raises(re.error):
        unclosed.match("")
