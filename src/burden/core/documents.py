"""JSON and YAML documents as plain values."""

import json
import math
import re
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from burden.core import limits
from burden.core.errors import InputError
from burden.core.files import read_text
from burden.core.findings import json_pointer

Steps = tuple[str | int, ...]

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
YAML_SUFFIXES = (".yaml", ".yml")


class Document(NamedTuple):
    """A value with the text that it came from, so that an error can name a line."""

    value: Any
    path: str
    text: str = ""

    def error(self, steps: Steps, message: str, code: str = "DOCUMENT-INVALID") -> InputError:
        from burden.core.yaml_text import Lines

        where = f"At {json_pointer(*steps)}: " if steps else ""
        return InputError(code, where + message, self.path, Lines(self.text).of(steps))


def read_document(path: Path) -> Document:
    """JSON or YAML, by the file's extension."""
    text = read_text(path)
    if is_yaml(path):
        from burden.core.yaml_text import parse_yaml

        return checked(Document(parse_yaml(text, path), str(path), text))
    return parse_json(text, path)


def without_duplicates(pairs: list[tuple[str, Any]], path: str | Path, problem: str) -> dict[str, Any]:
    """A JSON object from its pairs. The parser alone would keep the last value of a repeated key."""
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise InputError("DOCUMENT-INVALID", f"The key `{key}` {problem}", path)
        mapping[key] = value
    return mapping


def parse_json(text: str, path: str | Path) -> Document:
    limits.check_json_values(text.encode(errors="replace"), path)
    mapping = partial(without_duplicates, path=path, problem="appears twice. Keep one.")
    try:
        value = json.loads(text, object_pairs_hook=mapping)
    except json.JSONDecodeError as error:
        message = (
            f"This is not valid JSON: {error.msg} (column {error.colno}). "
            "JSON takes double quotes, and no comment or trailing comma."
        )
        raise InputError("DOCUMENT-INVALID", message, path, error.lineno) from None
    except RecursionError:
        raise limits.nested_too_deep(path) from None
    except ValueError:
        raise InputError("DOCUMENT-INVALID", "A number has too many digits. Quote it.", path) from None
    return checked(Document(value, str(path), text))


def checked(document: Document) -> Document:
    """Refuse what a parser lets through, but canonical JSON cannot hold."""

    def visit(value: Any, steps: Steps) -> None:
        if isinstance(value, str):
            if not value.isascii() and _LONE_SURROGATE.search(value):
                raise document.error(steps, "The text holds half of a surrogate pair. Remove it.")
        elif isinstance(value, dict | list):
            if len(steps) >= limits.NESTING:
                raise limits.nested_too_deep(document.path)
            for key in value if isinstance(value, dict) else ():
                if not isinstance(key, str):
                    raise document.error(steps, f"The key {key!r} is not text. Quote it.")
                visit(key, steps)
            for step, child in value.items() if isinstance(value, dict) else enumerate(value):
                visit(child, (*steps, step))
        elif isinstance(value, float) and not math.isfinite(value):
            raise document.error(steps, "NaN and Infinity are not allowed. Give a finite number.")

    visit(document.value, ())
    return document


def json_bytes(value: Any) -> bytes:
    """The layout of every JSON file that Burden writes."""
    return (json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n").encode()


def is_yaml(path: Path) -> bool:
    return path.suffix.lower() in YAML_SUFFIXES
