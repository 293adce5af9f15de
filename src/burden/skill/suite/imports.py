"""The eval files that authors already have: trigger cases, and skill-creator's tasks."""

import hashlib
import re
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from burden.core.csv_table import fold_name, parse_boolean, read_header, read_table
from burden.core.documents import Document, Steps, read_document
from burden.core.errors import InputError

TABLE_SUFFIXES = (".csv", ".tsv")
DOCUMENT_SUFFIXES = (".json", ".yaml", ".yml")

_PROMPT = ("prompt", "query", "question")
_LABEL = "should_trigger"
_COLUMNS = {"prompt": _PROMPT, _LABEL: ()}
_LIST_KEYS = ("evals", "queries", "cases", "tests", "test_cases")


class Case(NamedTuple):
    id: str
    prompt: str
    expected: bool


class Entry(NamedTuple):
    id: str | None
    prompt: str
    should_trigger: bool | None
    fields: dict[str, Any]
    """All of them, as they are written."""
    line: int | None


def case_id(prompt: str) -> str:
    """From the prompt alone, so that adding or moving a case renames no other."""
    words = re.findall(r"[a-z0-9]+", prompt.lower())[:4]
    return "-".join([*(word[:12] for word in words), hashlib.sha256(prompt.encode()).hexdigest()[:6]])


def prompt_key(prompt: str) -> str:
    """Prompts that differ only in case or spacing are not independent cases."""
    return " ".join(prompt.casefold().split())


def prompt_words(prompt: str) -> str:
    """Without punctuation too."""
    return " ".join(re.findall(r"[^\W_]+", prompt.casefold()))


def read_entries(path: Path) -> list[Entry]:
    return read_evals(path)[1]


def read_evals(path: Path) -> tuple[dict[str, Any], list[Entry]]:
    """What the file says beside its cases, and the cases."""
    about: dict[str, Any] = {}
    if path.suffix.lower() in TABLE_SUFFIXES:
        entries = list(_table_entries(path))
        known = {"", *map(fold_name, (*_PROMPT, _LABEL, "id"))}
        about = {cell: None for cell in read_header(path, _COLUMNS) if fold_name(cell) not in known}
    else:
        about, entries = _document_entries(read_document(path))
    if not entries:
        raise InputError("DOCUMENT-INVALID", "This file holds no case. Add one.", path)
    return about, entries


def _table_entries(path: Path) -> Iterator[Entry]:
    for row in read_table(path, _COLUMNS, {"id": ()}):
        prompt, label = row.text("prompt"), row.boolean(_LABEL)
        if prompt is None:
            raise row.error("prompt", "The cell is empty. Fill it in, or remove the row.")
        if label is None:
            raise row.error(_LABEL, "The cell is empty. Write TRUE or FALSE.")
        yield Entry(row.text("id"), prompt, label, {}, row.line)


def _document_entries(document: Document) -> tuple[dict[str, Any], list[Entry]]:
    from burden.core.yaml_text import Lines

    items, about = document.value, {}
    steps: Steps = ()
    if isinstance(items, dict):
        keys = [key for key in _LIST_KEYS if isinstance(items.get(key), list)]
        if len(keys) > 1:
            raise document.error((), f"Both `{keys[0]}` and `{keys[1]}` hold a list. Keep the cases in one.")
        if keys:
            about = {key: value for key, value in items.items() if key != keys[0]}
            steps, items = (keys[0],), items[keys[0]]
        elif items.keys() & {*_PROMPT} and items.keys() & {_LABEL, "expected_skill"}:
            return about, [_entry(document, (), items, 1)]
    if not isinstance(items, list):
        raise document.error(
            (), 'Expected a list of {"query", "should_trigger"}, or `evals` with such a list.'
        )
    lines = Lines(document.text)
    return about, [
        _entry(document, (*steps, at), item, lines.of((*steps, at))) for at, item in enumerate(items)
    ]


def _entry(document: Document, steps: Steps, item: Any, line: int | None) -> Entry:
    if not isinstance(item, dict):
        raise document.error(steps, "Expected a mapping with `prompt` or `query`.")

    def values(*names: str) -> list[Any]:
        wanted = set(map(fold_name, names))
        return [value for key, value in item.items() if fold_name(key) in wanted and value is not None]

    prompts = values(*_PROMPT)
    if len(prompts) != 1 or not isinstance(prompts[0], str) or not prompts[0].strip():
        raise document.error(steps, "Give the case its text, under one of `prompt`, `query` and `question`.")
    labels = {parse_boolean(str(label)) for label in values(_LABEL)}
    if None in labels or len(labels) > 1:
        raise document.error((*steps, _LABEL), f"`{_LABEL}` must be true or false.")
    if not labels and (
        near := get_close_matches(_LABEL, [key for key in item if item[key] is not None], 1, 0.85)
    ):
        raise document.error((*steps, near[0]), f"`{near[0]}` would be left out. Did you mean `{_LABEL}`?")
    names = [str(name).strip() for name in values("id")]
    return Entry(
        names[0] if names and names[0] else None,
        prompts[0].strip(),
        labels.pop() if labels else None,
        item,
        line,
    )


def sentences(value: Any) -> list[str]:
    """Authors shape assertions in many ways. Each becomes one line of text, with nothing lost."""
    if isinstance(value, list):
        return [sentence for item in value for sentence in sentences(item)]
    if isinstance(value, dict):
        value = "; ".join(f"{key}: {', '.join(sentences(child))}" for key, child in value.items())
    text = "" if value is None else str(value).strip()
    return [text] if text else []
