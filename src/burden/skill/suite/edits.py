"""Adds a model's drafts to a suite, and takes their marks off. The rest stays as typed, comments too."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import yaml

from burden.core.documents import Document
from burden.core.errors import InputError
from burden.core.files import read_bytes, write_bytes
from burden.core.typed import convert_versioned
from burden.core.yaml_text import parse_yaml
from burden.skill.suite.as_typed import as_typed, read_as_typed
from burden.skill.suite.drafts import Kind
from burden.skill.suite.model import Suite, Triggers
from burden.skill.suite.template import flow, items

_BOM = "\ufeff"


def with_drafts(saved: str, drafts: Mapping[Kind, Sequence[dict[str, Any]]], path: Path) -> str:
    text = saved.removeprefix(_BOM).replace("\r\n", "\n").removesuffix("\n") + "\n"
    wanted = _value(text, path)
    with suppress(InputError, yaml.YAMLError):
        for kind, entries in drafts.items():
            steps = [kind] if kind == "tasks" else ["triggers", kind]
            text = (
                _added(text, yaml.compose(text, Loader=yaml.CBaseLoader), steps, entries) if entries else text
            )
            (wanted if kind == "tasks" else wanted["triggers"])[kind].extend(entries)
        # So that neither a rare layout nor a model's text can change anything else.
        if _value(text, path) == _settled(Document(wanted, str(path))):
            return _BOM * saved.startswith(_BOM) + (text.replace("\n", "\r\n") if "\r\n" in saved else text)
    message = "Drafts cannot be added here. Write `positive`, `negative` and `tasks` as lists with no alias."
    raise InputError("DOCUMENT-INVALID", message, path)


def _value(text: str, path: Path) -> Any:
    return _settled(as_typed(Document(parse_yaml(text, path), str(path), text)))


def _settled(document: Document) -> Any:
    suite = convert_versioned(document, Suite, "suiteVersion")
    return msgspec.to_builtins(msgspec.structs.replace(suite, triggers=suite.triggers or Triggers()))


def _added(text: str, parent: Any, steps: Sequence[str], entries: Sequence[dict[str, Any]]) -> str:
    """With the entries at the end of the list that the steps lead to, from the mapping `parent`."""
    name, *rest = steps
    key, node = next((pair for pair in parent.value if pair[0].value == name), (None, None))
    if rest and isinstance(node, yaml.MappingNode):
        return _added(text, node, rest, entries)
    indent = " " * parent.start_mark.column
    if parent.flow_style and not isinstance(node, yaml.SequenceNode):
        held = [node.value] if node and _is_text(node) else []
        value = flow({rest[0]: entries} if rest else [*held, *entries])
        if node:
            return f"{text[: node.start_mark.index]} {value}{text[node.end_mark.index :]}"
        at = parent.start_mark.index + 1
        return f"{text[:at]}{flow(name)}: {value}{', ' * bool(parent.value)}{text[at:]}"
    inner = indent + "  " * len(steps)
    lines = [*(f"{indent}  {step}:" for step in rest), *items(entries, inner)]
    if not (key and node):
        return _after_line(text, _end(parent), [f"{indent}{name}:", *lines])
    start, end = node.start_mark, node.end_mark
    if isinstance(node, yaml.SequenceNode) and not node.flow_style:
        dashes = re.match(" *", text[start.index - start.column :])
        return _after_line(text, _end(node), [*items(entries, dashes[0] if dashes else "")])
    if isinstance(node, yaml.SequenceNode) and (parent.flow_style or start.line != end.line):
        at = node.value[-1].end_mark.index if node.value else start.index + 1
        added = ",".join(f"\n{indent}    {flow(entry)}" for entry in entries)
        return text[:at] + "," * bool(node.value) + added + text[at:]
    # Nothing, one prompt or a list on one line becomes a block, where each mark has a line to delete.
    if isinstance(node, yaml.SequenceNode):
        held = [text[one.start_mark.index : one.end_mark.index] for one in node.value]
    else:
        held = [flow(node.value)] * _is_text(node)
    text = text[: start.index].rstrip(" ") + text[_end(node) :]
    return _after_line(text, key.end_mark.index, [*(f"{inner}- {one}" for one in held), *lines])


def _is_text(node: Any) -> bool:
    return bool(node.style or node.value)


def _end(node: Any) -> int:
    """A block's own end lies past the comments that follow it, and a `|` text's on the next line."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.index) - (getattr(node, "style", "") in ("|", ">"))


def _after_line(text: str, at: int, lines: Sequence[str]) -> str:
    at = text.index("\n", at) + 1
    return text[:at] + "".join(f"{line}\n" for line in lines) + text[at:]


def accept_drafts(path: Path) -> int:
    """How many there were."""
    convert_versioned(read_as_typed(path), Suite, "suiteVersion")
    saved = read_bytes(path).decode()
    text = saved.removeprefix(_BOM)
    bom = saved[: len(saved) - len(text)]
    marks = dict(_marks(yaml.compose(text, Loader=yaml.CBaseLoader)))
    for key, value in sorted(marks.items(), key=lambda mark: -mark[0].start_mark.index):
        line = text.rfind("\n", 0, key.start_mark.index) + 1
        rest = re.compile(r"[ \t]*(?:\r?\n|\Z)").match(text, value.end_mark.index)
        if rest and not key.style and text[line : key.start_mark.index].isspace():
            text = text[:line] + text[rest.end() :]
        else:
            text = text[: value.end_mark.index - len(value.value)] + "false" + text[value.end_mark.index :]
    if marks:
        write_bytes(path.resolve(), (bom + text).encode(), force=True)
    return len(marks)


def _marks(suite: yaml.Node | None) -> Iterator[tuple[yaml.ScalarNode, yaml.ScalarNode]]:
    lists = _under(suite, "tasks")
    lists += [
        one for triggers in _under(suite, "triggers") for one in _under(triggers, "positive", "negative")
    ]
    for entry in (entry for one in lists if isinstance(one, yaml.SequenceNode) for entry in one.value):
        for key, value in entry.value if isinstance(entry, yaml.MappingNode) else ():
            if key.value == "modelLabelled" and value.value.lower() == "true":
                yield key, value


def _under(node: yaml.Node | None, *keys: str) -> list[yaml.Node]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return [value for key, value in pairs if key.value in keys]
