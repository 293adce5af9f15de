"""Plain values as YAML 1.2 text that reads back the same."""

import re
from typing import Any

import yaml


def yaml_text(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_string(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    """PyYAML quotes for YAML 1.1. Version 1.2 has more numbers (`1e3`, `0o7`) and fewer line breaks."""
    is_plain = text.isprintable() and not re.match(r"$|[-+.\d]", text)
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style=None if is_plain else '"')


_Dumper.add_representer(str, _represent_string)
