"""The suites of other tools. Each is asked, and what they hold makes one suite."""

from burden.skill.suite.formats.base import Format

FORMATS: tuple[Format, ...] = ()
