"""Our own patterns, compiled at first use. A reader has hundreds, and one file needs few of them."""

import re
from typing import Any, cast


class _Pattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, value := getattr(re.compile(self.pattern, self._flags), name))
        return value


def regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Call its methods. The functions of `re` do not take it."""
    return cast("re.Pattern[str]", _Pattern(pattern, flags))
