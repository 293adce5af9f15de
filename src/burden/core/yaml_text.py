"""YAML 1.2 text, within the limits."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from yamlcore import CCoreLoader

from burden.core import limits
from burden.core.errors import InputError

_NUMBER_DIGITS = 3000
_LONG_NUMBER = re.compile(rf"[-+]?0[xo][0-9a-fA-F]{{{_NUMBER_DIGITS},}}")


def parse_yaml(text: str, path: str | Path) -> Any:
    return parse_yaml_with_nodes(text, path)[0]


def parse_yaml_with_nodes(text: str, path: str | Path) -> tuple[Any, Any]:
    """The value, and the root of the nodes that it was made from."""
    try:
        if _may_pass_a_limit(text):
            _check_limits(text, path)
        loader = CCoreLoader(text)
        root = loader.get_single_node()
        return root and loader.construct_document(root), root
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        problem = ", ".join(filter(None, (error.context, error.problem)))
        message = f"This is not valid YAML: {problem}. {_advice(text, error)}"
        if "maximum nesting depth" in problem:  # libyaml reads ahead, and has a higher limit of its own.
            raise limits.nested_too_deep(path, mark.line + 1 if mark else None) from None
        if "duplicate key" in problem:
            message = f"A key appears twice ({error.problem}). Keep one."
        raise InputError("DOCUMENT-INVALID", message, path, mark.line + 1 if mark else None) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        message = f"This is not valid YAML: {error.reason}. Remove the character, and save as UTF-8."
        raise InputError("DOCUMENT-INVALID", message, path, line) from None
    except (ValueError, LookupError, TypeError) as error:
        # The constructors let these out, for a value such as `!!int x`.
        message = f"A YAML value cannot be read as its type ({error}). Quote it."
        raise InputError("DOCUMENT-INVALID", message, path) from None


def _advice(text: str, error: yaml.MarkedYAMLError) -> str:
    """The parser's words do not name what an editor hides, or what came along with a paste."""
    last = error.problem_mark.line if error.problem_mark else 0
    lines = text.split("\n", last + 1)[: last + 1]
    if lines[-1].startswith("```"):
        return "Remove the ``` lines around the document."
    if re.match(r" *\t", lines[-1]):
        return "Indent with spaces, not tabs."
    for number in range(max(0, last - 1), len(lines)):
        if re.match(r"[ -]*(?:[\w$-]+:)?\xa0", lines[number]):
            return f"Line {number + 1} has a no-break space. Type a plain space in its place."
    return "Check the indentation, and quote text that has `: `."


def _may_pass_a_limit(text: str) -> bool:
    """A short text can only by an alias or by nesting, and each level needs a mark of its own."""
    return len(text) > _NUMBER_DIGITS or "*" in text or sum(map(text.count, "[{-:?")) >= limits.NESTING


def _check_limits(text: str, path: str | Path) -> None:
    """Measure the document as its aliases expand it, before the recursive loader sees it."""
    anchors: dict[str, tuple[int, int, int]] = {}
    open_nodes: list[tuple[str | None, int, int, int]] = []
    size = values = deepest = 0
    for event in yaml.parse(text, Loader=CCoreLoader):
        line = event.start_mark.line + 1 if event.start_mark else None
        if isinstance(event, yaml.ScalarEvent):
            size, values = size + len(event.value) + 1, values + 1
            _refuse_long_number(event, path, line)
            if event.anchor:
                anchors[event.anchor] = (len(event.value) + 1, 1, 0)
        elif isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, size, values, deepest))
            size, values, deepest = size + 2, values + 1, len(open_nodes)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, size_before, values_before, deepest_before = open_nodes.pop()
            if anchor:
                anchors[anchor] = (size - size_before, values - values_before, deepest - len(open_nodes))
            deepest = max(deepest, deepest_before)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                message = f"`*{event.anchor}` names no finished anchor. If it is text, quote it."
                raise InputError("DOCUMENT-INVALID", message, path, line)
            added, held, height = anchors[event.anchor]
            size, values, deepest = size + added, values + held, max(deepest, len(open_nodes) + height)
        if deepest > limits.NESTING:
            raise limits.nested_too_deep(path, line)
        if size > limits.DOCUMENT_BYTES:
            raise limits.document_too_large(path, line)
        if values > limits.YAML_VALUES:
            raise limits.too_many_values(limits.YAML_VALUES, path, line)


def _refuse_long_number(event: yaml.ScalarEvent, path: str | Path, line: int | None) -> None:
    """Python reads such a number in hex or octal, and then refuses to print it."""
    if (not event.style or event.tag) and _LONG_NUMBER.fullmatch(event.value):
        raise InputError("DOCUMENT-INVALID", "A number has too many digits. Quote it.", path, line)


class Lines:
    """Where values stand in a YAML or JSON text that has already been parsed."""

    def __init__(self, text: str) -> None:
        self._pairs: dict[yaml.Node, dict[str, tuple[yaml.Node, yaml.Node]]] = {}
        try:
            if len(text) > limits.YAML_VALUES:
                _check_limits(text, "")
            self._root = yaml.compose(text, Loader=CCoreLoader)
        except (yaml.YAMLError, InputError):
            # Some JSON is not YAML (a surrogate pair, a very long key), or is too much to hold as YAML.
            self._root = None

    def of(self, steps: Sequence[str | int]) -> int | None:
        """The line of the value at these steps, or of its nearest parent."""
        node = self._root
        if node is None:
            return None
        line: int = node.start_mark.line
        for step in steps:
            if isinstance(node, yaml.MappingNode):
                if node not in self._pairs:
                    self._pairs[node] = {str(pair[0].value): pair for pair in reversed(node.value)}
                pair = self._pairs[node].get(str(step))
                if pair is None:
                    break
                line, node = pair[0].start_mark.line, pair[1]
            elif isinstance(node, yaml.SequenceNode) and str(step).isdigit() and int(step) < len(node.value):
                node = node.value[int(step)]
                line = node.start_mark.line
            else:
                break
        return line + 1
