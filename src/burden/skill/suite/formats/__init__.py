"""The suites of other tools. Each is asked, and what they hold makes one suite."""

from burden.skill.suite.formats.base import Format
from burden.skill.suite.formats.plugin_eval import PLUGIN_EVAL
from burden.skill.suite.formats.skillgrade import SKILLGRADE
from burden.skill.suite.formats.waza import WAZA

FORMATS: tuple[Format, ...] = (PLUGIN_EVAL, WAZA, SKILLGRADE)
