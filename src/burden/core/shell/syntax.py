"""Parses a command line.

tree-sitter groups `&&`, `|`, `!` and redirections otherwise than bash does: it reads `a && b > f | c` as a
pipeline that starts with a list. So its tree is flattened to commands and operators, and grouped again.
"""

import re
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from burden.core.shell.script import (
    MAX_DEPTH,
    Command,
    Pipeline,
    Script,
    Statement,
    UnreadableError,
    Word,
    joined,
    text_of,
    word_of,
)

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Parser

MAX_LENGTH = 256 * 1024
_CHUNK = 256
_OPERATORS = {"&&": "&&", "||": "||", "|": "|", "|&": "|", "&": "&", "!": "!", ";": ";"}
_FLATTENED = {"list", "pipeline", "redirected_statement", "negated_command"}
_CLAUSES = {"elif_clause", "else_clause", "do_group", "case_item"}
_BRANCHES = {"if_statement", "while_statement", "for_statement", "c_style_for_statement", "case_statement"}
_SIMPLE = {"command", "declaration_command", "unset_command"}
_SILENT = {"test_command", "variable_assignment", "variable_assignments"}
_BODIES = {"subshell", "compound_statement", "function_definition"}
_STATEMENTS = _FLATTENED | _BRANCHES | _SIMPLE | _SILENT | _BODIES
_LISTED = _STATEMENTS | set(_OPERATORS)
_MAY_SKIP = {"expansion", "test_command"}
_RESERVED = {"if", "then", "elif", "else", "fi", "for", "while", "until", "do", "done", "case", "esac"}
_RESERVED |= {"{", "}", "!", "function", "select", "coproc"}


_Token = Command | str


@cache
def _bash() -> "Language":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Language(tree_sitter_bash.language())


def parse(line: str, depth: int = 0) -> Script:
    from tree_sitter import Parser

    if len(line) > MAX_LENGTH or "\0" in line:
        raise UnreadableError
    source = line.encode(errors="replace") + b"\n"
    parser = Parser(_bash())
    if len(source) > _CHUNK * 4 and not _parses_in_linear_time(parser, source):
        raise UnreadableError
    root = parser.parse(source).root_node
    if root.has_error:
        raise UnreadableError
    return _Reader(source).script(root.children, depth)


def _parses_in_linear_time(parser: "Parser", source: bytes) -> bool:
    """The grammar's scanner rereads some input over and over. Counting its reads needs no clock."""
    reads_left = 2000 + len(source) // 8

    def read(start: int, _: object) -> bytes:
        nonlocal reads_left
        reads_left -= 1
        return source[start : start + _CHUNK] if reads_left > 0 else b""

    parser.parse(read)
    return reads_left > 0


class _Reader:
    def __init__(self, source: bytes) -> None:
        self.source = source

    def script(self, nodes: list["Node"], depth: int) -> Script:
        if depth > MAX_DEPTH:
            raise UnreadableError
        tokens: list[_Token] = []
        pending = nodes[::-1]
        while pending:
            node = pending.pop()
            kind = node.type
            if kind in _FLATTENED:
                if node.children[0].type.endswith("_redirect"):
                    tokens.append(Command())
                pending += node.children[::-1]
            elif kind in _OPERATORS:
                tokens.append(_OPERATORS[kind])
            elif kind.endswith("_redirect"):
                if not tokens or isinstance(tokens[-1], str):
                    tokens.append(Command())
                assert isinstance(tokens[-1], Command)
                pending += self.redirect(node, tokens[-1], depth)[::-1]
            elif kind in _SIMPLE:
                tokens += self.simple(node, depth)
            elif kind in _STATEMENTS:
                tokens.append(self.compound(node, depth + 1))
        return _grouped(tokens)

    def starts_line(self, node: "Node", previous_end: int) -> bool:
        """The grammar sometimes reads on past the end of a line."""
        return b"\n" in self.source[previous_end : node.start_byte + 1].replace(b"\\\n", b"")

    def simple(self, node: "Node", depth: int) -> list[Command]:
        commands = [Command(start=node.start_byte)]
        end, after_word = node.start_byte, False
        for child in node.children:
            kind = child.type
            gap = self.source[end : child.start_byte].replace(b"\\\n", b"")
            if self.starts_line(child, end):
                commands.append(Command(start=child.start_byte))
                after_word = False
            command, end = commands[-1], child.end_byte
            if kind == "subshell":  # time ( ... )
                if command.words != [Word("time")]:
                    raise UnreadableError
                commands[-1] = self.compound(child, depth + 1)
            elif kind.endswith("_redirect"):
                self.redirect(child, command, depth)
                after_word = False
            elif kind != "comment":
                self.substitute(child, command, depth)
                if after_word and not gap:
                    command.words[-1] = joined([command.words[-1], word_of(child)])
                elif command.words or kind != "variable_assignment":
                    if not command.words and text_of(child) in _RESERVED:
                        raise UnreadableError
                    command.words.append(word_of(child))
                    after_word = True
                else:
                    command.assignments.append(word_of(child))
        return commands

    def redirect(self, node: "Node", command: Command, depth: int) -> list["Node"]:
        """Returns the rest of a heredoc's first line, which the grammar puts inside it."""
        children = node.children
        if node.type == "heredoc_redirect":
            self.heredoc(node, command, depth)
            return [part for part in children if part.type in _LISTED or part.type.endswith("_redirect")]
        self.substitute(node, command, depth)
        if node.type == "herestring_redirect":
            command.stdin = word_of(children[-1]).text
            return []
        if any(self.starts_line(after, before.end_byte) for before, after in pairwise(children)):
            raise UnreadableError
        operator = next(child.type for child in children if not child.is_named)
        words = [word_of(child) for child in node.children_by_field_name("destination")]
        if words and not operator.endswith("-"):
            target = words.pop(0)
            is_pipe = target.text.startswith((">(", "<("))
            if not is_pipe and not (operator.endswith("&") and target.text.isdigit()):
                (command.inputs if operator.startswith("<") else command.outputs).append(target)
                command.hides_output |= text_of(node).startswith((">", "1>", "&>"))
        command.words += words
        return []

    def heredoc(self, node: "Node", command: Command, depth: int) -> None:
        parts = {child.type: child for child in node.children}
        start, end = text_of(parts["heredoc_start"]), parts["heredoc_end"]
        # The grammar ends a body at any line that starts with the delimiter, even an indented one.
        last_line = self.source[self.source.rfind(b"\n", 0, end.start_byte) + 1 : end.end_byte + 1]
        last_line = (last_line.lstrip(b"\t") if "<<-" in parts else last_line).rstrip(b"\r\n)")
        delimiter = re.sub(r"""['"\\]""", "", start)
        if last_line != delimiter.encode() or re.search("[;&|<>]", start):
            raise UnreadableError
        for argument in node.children_by_field_name("argument"):
            self.substitute(argument, command, depth)
            command.words.append(word_of(argument))
        body = parts.get("heredoc_body")
        command.stdin = text_of(body) if body else ""
        if delimiter == start and body:
            before = len(command.substitutions)
            self.substitute(body, command, depth)
            # It also misses backquotes, and a `$(` that follows an indent.
            opened = re.findall(r"\\.|`|\$\((?!\()", text_of(body))
            if "`" in opened or opened.count("$(") > len(command.substitutions) - before:
                command.substitutions.append(_grouped([Command(words=[Word("$(...)", False)])]))

    def substitute(self, node: "Node", command: Command, depth: int) -> None:
        pending = [node]
        while pending:
            node = pending.pop()
            if node.type in ("command_substitution", "process_substitution"):
                if node.children[0].type == "`" and text_of(node).count("`") > 2:
                    raise UnreadableError  # The grammar joins two that stand side by side.
                command.substitutions.append(self.script(node.children, depth + 1))
            elif node.child_count:
                command.expands_all &= node.type not in _MAY_SKIP
                pending += node.children[::-1]

    def compound(self, node: "Node", depth: int) -> Command:
        kind, children = node.type, node.children
        if kind in _SILENT or children[0].type == "((":
            command = Command(source=text_of(node), start=node.start_byte)
            self.substitute(node, command, depth)
            value = node.child_by_field_name("value")
            if value and value.type == "string" and value.named_child_count == 1:
                value = value.named_children[0]
            command.is_capture = value is not None and value.type == "command_substitution"
            return command
        if kind == "function_definition":
            name = next(child for child in children if child.is_named)
            return Command("function", [word_of(name)], bodies=[self.script(children, depth)])
        if kind in _BODIES:
            return Command(
                "subshell" if kind == "subshell" else "group", bodies=[self.script(children, depth)]
            )
        command = Command("branch", expands_all=False, source=children[0].type)
        parts: list[list[Node]] = [[]] if kind in ("if_statement", "while_statement") else [[], []]
        pending = children[::-1]
        while pending:
            child = pending.pop()
            if child.type in _CLAUSES or child.type == "then":
                parts.append([])
                pending += child.children[::-1]
            elif child.type in _STATEMENTS or child.type == "&":
                parts[-1].append(child)
            else:
                self.substitute(child, command, depth)
        command.bodies = [self.script(part, depth) for part in parts]
        return command


def _grouped(tokens: list[_Token]) -> Script:
    script: Script = []
    pipelines: list[Pipeline] = []
    wants_command = False
    for token in [*tokens, ";"]:
        if isinstance(token, Command) or token == "!":
            if not wants_command:
                if pipelines:
                    script.append(Statement(pipelines, False))
                pipelines = [Pipeline("")]
            wants_command = isinstance(token, str)
            if isinstance(token, Command):
                pipelines[-1].stages.append(token)
            else:
                pipelines[-1].negated = True
        elif wants_command or (not pipelines and token != ";"):
            raise UnreadableError
        elif token in (";", "&"):
            if pipelines:
                script.append(Statement(pipelines, token == "&"))
            pipelines = []
        else:
            wants_command = True
            if token != "|":
                pipelines.append(Pipeline(token))
    return script
