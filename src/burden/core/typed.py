"""From a plain document to its declared type, with errors that name the place and the fix."""

import re
from typing import Annotated, Any, TypeVar

import msgspec
import msgspec.inspect

from burden.core.documents import Document, Steps

T = TypeVar("T")

Text = Annotated[str, msgspec.Meta(pattern=r"\S")]
Rate = Annotated[float, msgspec.Meta(ge=0, le=1)]
Positive = Annotated[int, msgspec.Meta(ge=1)]


class StrictModel(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    """Part of a format that Burden owns: an unknown key is a mistake."""


class OpenModel(msgspec.Struct, rename="camel"):
    """Part of a format that others write too: read for what we need."""


def convert(document: Document, kind: type[T]) -> T:
    try:
        return msgspec.convert(document.value, kind)
    except msgspec.ValidationError as error:
        steps, message = explain_mismatch(error, kind)
        raise document.error(steps, message) from None


def convert_versioned(document: Document, kind: type[T], key: str, version: int = 1) -> T:
    """The version is checked first, since a newer file may have any other shape."""
    if not isinstance(document.value, dict):
        raise document.error((), f"Expected a mapping that starts with `{key}: {version}`.")
    found = document.value.get(key)
    if type(found) is int and found > version:
        message = f"This file is version {found}, and this Burden reads up to {version}. Upgrade Burden."
        raise document.error((key,), message, "VERSION-NEWER")
    if type(found) is not int or found != version:
        raise document.error((key,), f"`{key}` must be the number {version}.")
    return convert(document, kind)


def schema_of(kind: type) -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(kind)}


def explain_mismatch(error: msgspec.ValidationError, kind: type) -> tuple[Steps, str]:
    problem, _, location = str(error).partition(" - at `$")
    steps: Steps = tuple(name or int(index) for name, index in re.findall(r"\.([\w$]+)|\[(\d+)\]", location))
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        keys = [
            field.encode_name
            for info in _types_at(kind, location)
            if isinstance(info, msgspec.inspect.StructType)
            for field in info.fields
        ]
        return (*steps, unknown[1]), f"Unknown key `{unknown[1]}`. {suggest(unknown[1], keys)}"
    if missing := re.fullmatch(r"Object missing required field `(.*)`", problem):
        return steps, f"The key `{missing[1]}` is missing. Add it."
    if invalid := re.fullmatch(r"Invalid enum value '?(.*?)'?", problem, re.DOTALL):
        values = [
            str(value)
            for info in _types_at(kind, location)
            if isinstance(info, msgspec.inspect.LiteralType)
            for value in info.values
            if value != ""
        ]
        return steps, f"`{invalid[1]}` is not allowed here. {suggest(invalid[1], values)}"
    if problem == r"Expected `str` matching regex '\\S'":
        return steps, "The text is blank. Fill it in."
    if re.fullmatch(r"Expected `str.*`, got `(int|float|bool)`", problem):
        return steps, f"{problem}. Put the value in quotes."
    return steps, problem.rstrip(".") + "."


def suggest(word: str, known: list[str]) -> str:
    """The nearest known word, else all of them."""
    folded = {choice.lower(): choice for choice in known}
    from difflib import get_close_matches

    if nearest := get_close_matches(word.lower(), folded, n=1):
        return f"Did you mean `{folded[nearest[0]]}`?"
    return f"Use one of: {', '.join(known)}." if known else "Remove it."


def _types_at(kind: type, location: str) -> list[msgspec.inspect.Type]:
    """The declared types at one of msgspec's error paths, such as `.tasks[0].expect`."""
    current = _alternatives(msgspec.inspect.type_info(kind))
    for name in re.findall(r"\.([\w$]+)|\[[^\]]*\]", location):
        children: list[msgspec.inspect.Type] = []
        for info in current:
            if isinstance(info, msgspec.inspect.StructType):
                children += [field.type for field in info.fields if field.encode_name == name]
            elif isinstance(info, msgspec.inspect.CollectionType):
                children.append(info.item_type)
            elif isinstance(info, msgspec.inspect.DictType):
                children.append(info.value_type)
        current = [alternative for child in children for alternative in _alternatives(child)]
    return current


def _alternatives(info: msgspec.inspect.Type) -> list[msgspec.inspect.Type]:
    if isinstance(info, msgspec.inspect.Metadata):
        return _alternatives(info.type)
    if isinstance(info, msgspec.inspect.UnionType):
        return [alternative for member in info.types for alternative in _alternatives(member)]
    return [info]
