"""The suite as people type it, brought to the one shape that the model declares."""

import json
import re
from pathlib import Path
from typing import Any

import yaml
from msgspec import inspect

from burden.core.documents import Document, Steps, is_yaml, read_document
from burden.core.errors import InputError
from burden.core.files import read_text
from burden.core.typed import schema_of
from burden.skill.suite.model import Prompt, Suite

_COMMAND_KEYS = ("run", "command", "commandOnMessages")
_PROSE_KEYS = ("prompt", "positive", "negative", "turns", "unchecked")
_SEVERAL = re.compile(r"\D[,;\n]\s*\S|[,;\n]\s*[^\d\s]|[,;] \d")  # But not 1,275.
_HASH_WORD = re.compile(r"[ \t]+(#[^\s#]+)")
_BARE_PLACEHOLDER = re.compile(r"(?:\[|,|-|:)\s*\{skill\}")


def read_as_typed(path: Path) -> Document:
    try:
        document = read_document(path)
    except InputError as error:
        if error.code == "DOCUMENT-INVALID" and error.line:
            line = "".join(read_text(path).split("\n")[error.line - 1 : error.line])
            if _BARE_PLACEHOLDER.search(line):
                message = 'A word that starts with {skill} needs quotes: "{skill}/scripts/run.py".'
                raise InputError(error.code, message, path, error.line) from None
        raise
    return as_typed(document)


def as_typed(document: Document) -> Document:
    # The same document with every scalar as text, so that `1.10` and `007` reach a command unchanged.
    if is_yaml(Path(document.path)):
        spelled = yaml.load(document.text, Loader=yaml.CBaseLoader)
        _refuse_lost_hashes(document, (), yaml.compose(document.text, Loader=yaml.CBaseLoader))
    else:
        spelled = json.loads(document.text, parse_int=str, parse_float=str)
    return document._replace(value=_settle(document, (), document.value, spelled, inspect.type_info(Suite)))


def _refuse_lost_hashes(document: Document, steps: Steps, node: yaml.Node | None) -> None:
    """`Fix issue #12` loses its end to a comment. One that is meant has a space after the mark."""
    if isinstance(node, yaml.MappingNode):
        for key, child in node.value:
            _refuse_lost_hashes(document, (*steps, key.value), child)
    elif isinstance(node, yaml.SequenceNode):
        for index, child in enumerate(node.value):
            _refuse_lost_hashes(document, (*steps, index), child)
    elif isinstance(node, yaml.ScalarNode) and not node.style and {"expect", *_PROSE_KEYS} & {*steps}:
        lost = _HASH_WORD.match(document.text, node.end_mark.index)
        if lost and steps[-1] not in ("exit", "exists", "outcome"):
            message = (
                f"YAML takes `{lost[1]}` for a comment. Put the text in quotes, or a space after the `#`."
            )
            raise document.error(steps, message)


def editor_schema() -> dict[str, Any]:
    """The model's schema, widened to what `read_as_typed` takes, so that editors flag no good file."""
    schema = schema_of(Suite)
    for definition in schema["$defs"].values():
        for key, declared in definition["properties"].items():
            for option in declared.get("anyOf", [declared]):
                _widen(option, key)
            if key not in definition.get("required", ()):
                definition["properties"][key] = {"anyOf": [declared, {"type": "null"}]}
    return schema


def _widen(declared: dict[str, Any], key: str) -> None:
    scalars = ["string", "number", "boolean"]
    if declared.get("type") == "string":
        declared["type"] = scalars
    elif isinstance(values := declared.get("additionalProperties"), dict):
        for option in values.get("anyOf", [values]):
            _widen(option, key)
    elif items := declared.get("items"):
        for option in items.get("anyOf", [items]):
            if option.get("type") == "string":
                option["type"] = scalars
                if key not in _COMMAND_KEYS:
                    declared["type"] = ["array", *scalars]


def _settle(document: Document, steps: Steps, value: Any, spelled: Any, declared: inspect.Type) -> Any:
    declared = _plain(declared, value)
    if getattr(declared, "cls", None) is Prompt and not value.keys() & {"prompt", "modelLabelled"}:
        declared = inspect.StrType()  # As in `- Fix this: the build`.
    if isinstance(declared, inspect.StructType) and isinstance(value, dict):
        return _settle_keys(document, steps, value, spelled, declared)
    if isinstance(declared, inspect.DictType) and isinstance(value, dict):
        return _settle_entries(document, steps, value, spelled, declared)
    if isinstance(declared, inspect.ListType):
        if isinstance(_plain(declared.item_type), inspect.StrType) and isinstance(value, str | int | float):
            if steps[-1] in _COMMAND_KEYS:
                example = '[python3, "{skill}/scripts/run.py", input.csv]'
                raise document.error(steps, f"No shell reads a command. Write it as a list: {example}.")
            if steps[-1] not in (*_PROSE_KEYS, "matches") and _SEVERAL.search(str(spelled)):
                items = json.dumps(re.split(r"\s*[,;\n]\s*", str(spelled).strip()), ensure_ascii=False)
                message = f"This is read as one item. Write {items}, or put it in a list by itself."
                raise document.error(steps, message)
            value, spelled = [value], [spelled]
        if isinstance(value, list):
            return [
                _settle(document, (*steps, index), item, spelled[index], declared.item_type)
                for index, item in enumerate(value)
            ]
    if isinstance(declared, inspect.StrType):
        if isinstance(value, dict):
            raise document.error(
                steps, "Text that has `: ` or braces is read as a mapping. Put it in quotes."
            )
        if isinstance(spelled, str) and (value is not None or spelled):
            return spelled
    return value


def _settle_keys(
    document: Document, steps: Steps, value: dict[str, Any], spelled: Any, declared: inspect.StructType
) -> dict[str, Any]:
    fields = {field.encode_name: field for field in declared.fields}
    settled = {}
    for key, child in value.items():
        if key not in fields:
            settled[key] = child
        elif child is not None:
            settled[key] = _settle(document, (*steps, key), child, spelled[key], fields[key].type)
        elif key == "write":
            message = "Write `[]` to allow no writing, or remove the key to allow the whole workspace."
            raise document.error((*steps, key), message)
        elif fields[key].required or "expect" in steps:
            advice = (
                "Fill it in." if fields[key].required else "It would check nothing. Fill it in, or remove it."
            )
            raise document.error((*steps, key), f"`{key}` is empty. {advice}")
    return settled


def _settle_entries(
    document: Document, steps: Steps, value: dict[str, Any], spelled: Any, declared: inspect.DictType
) -> dict[str, Any]:
    if isinstance(declared.value_type, inspect.AnyType):
        return value
    for key, child in value.items():
        if child is None:
            raise document.error((*steps, key), f"`{key}` is empty. Fill it in, or remove it.")
    return {
        key: _settle(document, (*steps, key), child, spelled[key], declared.value_type)
        for key, child in value.items()
    }


def _plain(declared: inspect.Type, value: Any = None) -> inspect.Type:
    """Without annotations, and a union as the member that is meant for the value."""
    if isinstance(declared, inspect.Metadata):
        return _plain(declared.type, value)
    if isinstance(declared, inspect.UnionType):
        members = [_plain(member) for member in declared.types if not isinstance(member, inspect.NoneType)]
        shapes: dict[type, Any] = {dict: (inspect.StructType, inspect.DictType), list: (inspect.ListType,)}
        fitting = (one for one in members if isinstance(one, shapes.get(type(value), inspect.StrType)))
        return next(fitting, members[0])
    return declared
