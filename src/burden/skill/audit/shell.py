"""What shell code starts, and what flows into an interpreter or onto the network."""

import re
import shlex
from contextlib import suppress
from itertools import pairwise, takewhile

from burden.core.shell.script import MAX_DEPTH, Command, Script, UnreadableError
from burden.core.shell.syntax import parse
from burden.core.shell.wrappers import SHELLS, program, unwrapped
from burden.skill.audit.model import NOTHING, Notes, Origins, line_finder
from burden.skill.audit.names import SECRET_VARIABLE, key_in, literal_origins, packages_in, word_set
from burden.skill.audit.npm import scripts_run_by

FETCHERS = {"curl", "wget", "nc", "ncat", "netcat", "socat", "http", "aria2c", "iwr", "irm"}
_REMOTE = {"ssh", "scp", "sftp", "rsync"}
_INTERPRETER = re.compile(r"python[\d.]*|node|deno|bun|perl|ruby|php|pwsh|powershell|fish|iex|osascript")
_BUILTINS = word_set(
    ": . [ [[ alias break cd continue declare echo eval exec exit export false getopts local popd printf "
    "pushd pwd read readonly return set shift shopt source test trap true type typeset unset wait command"
)
_ONLY_NAMES_A_FILE = _BUILTINS - {".", "source", "read", "cd"} | _REMOTE - {"scp", "rsync"}
_ONLY_NAMES_A_FILE |= {"ls", "stat", "chmod", "chown", "mkdir", "touch", "ssh-add", "ssh-keygen", "kubectl"}
_TAKES_A_KEY = {"-i", "-e", "--key", "--cert", "--kubeconfig", "--private-key", "--netrc-file"}
_TAKES_A_PATTERN = {"grep", "egrep", "rg", "sed", "awk", "jq"}
_STARTS_ANOTHER = {"xargs", "doas", "sudo", "watch", "setsid"}
_LAUNCH_VALUE = re.compile(r"-[InPLdEaug]")
_GIT_REMOTE = re.compile(r"[\w.-]+@((?:[a-z\d-]+\.)+[a-z\d]+):")
_NAME = re.compile(r"[\w.][\w.+-]*")
_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)")
_ASSIGNED = re.compile(r"(?<![\w$-])([A-Z_][A-Z\d_]*)=(?![\"']?\$\{?\1\b)|\b(?:for|read(?: -\w+)*) (\w+)")
_ASSIGNS = re.compile(r"\w+=")
_PRINTS_AWS_KEY = re.compile(r"configure (?:export-credentials|get \S*secret)")
_HOST = re.compile(r"(?:[\w.-]+@)?((?:[a-z\d-]+\.)+[a-z\d]+)(?:[:/].*)?")
_PLACEHOLDER = re.compile(r"<(?<!<<)([A-Za-z][\w./:|, -]{0,60})(?<! )>")
_LONGEST_QUOTE = 2000


def read_shell(text: str, notes: Notes) -> Origins:
    """Returns where its output comes from."""
    if notes.context == "text":
        text = _PLACEHOLDER.sub(lambda one: "{" + re.sub(r"\W", "_", one[1]) + "}", text)
    if notes.depth > MAX_DEPTH // 4:
        notes.unread("code that is nested too deep")
        return NOTHING
    line = line_finder(text)
    uses = [use for use in _VARIABLE.finditer(text) if use[1].isupper()]
    assigned = {one[1] or one[2] for one in _ASSIGNED.finditer(text)} if uses else set()
    for use in uses:
        if use[1] not in assigned:
            notes.add("variable", use[1], line(use.start()))
    try:
        return _Reader(text, notes, {}).script(parse(text))
    except UnreadableError:
        notes.unread("shell that does not parse, so it was read line by line")
    held = dict.fromkeys(re.findall(r"(?m)^\w+\(\)", text), NOTHING)
    for part in re.finditer(r"(?:[^\n]*(?:\\|\||&&)[ \t]*\n){0,50}[^\n]+", text):
        code = re.sub(r"^\s*(?:(?:if|then|elif|else|do|while)\s)+|;\s*(?:then|do|fi|done)\s*$", "", part[0])
        with suppress(UnreadableError):
            _Reader(code, notes.at(line(part.start())), held).script(parse(code))
    return NOTHING


class _Reader:
    def __init__(self, text: str, notes: Notes, held: dict[str, Origins]) -> None:
        self.notes, self.line = notes, line_finder(text.encode(errors="replace"))
        self.held = held
        """What each variable (`$NAME`), function (`NAME()`) and file holds."""
        self.keys: dict[str, str] = {}
        """Variables that hold the path of a key."""
        self.folder = "."
        """Where `cd` has led."""

    def script(self, script: Script, given: Origins = NOTHING) -> Origins:
        output = NOTHING
        for statement in script:
            for pipeline in statement.pipelines:
                flowing, words = given, []
                for stage in pipeline.stages:
                    words.append(" ".join(word.text for word in stage.words)[:_LONGEST_QUOTE])
                    flowing = self.command(stage, flowing, " | ".join(words[-8:]))
                output |= flowing
        return output

    def command(self, command: Command, piped: Origins, code: str) -> Origins:
        line = self.line(command.start)
        texts = [word.text for word in command.words]
        substituted = NOTHING.union(*map(self.script, command.substitutions))
        if command.kind == "function":
            self.held[texts[0] + "()"] = self.script(command.bodies[0])
            return NOTHING
        output = NOTHING.union(*(self.script(body, piped) for body in command.bodies))
        for text in texts if texts[:1] in (["export"], ["local"], ["readonly"]) else [command.source]:
            if assignment := re.match(r"(\w+)=", text):
                self.held["$" + assignment[1]] = substituted | self.origins(text)
                self.keys["$" + assignment[1]] = self.key(text) or ""
        for word in command.inputs:
            piped |= self.origins(word.text) | self.reads(word.text, line)
        if command.inputs or command.stdin is not None:
            piped |= substituted | self.origins(command.stdin or "")
        for text in takewhile(_ASSIGNS.match, texts):
            self.held["$" + text.partition("=")[0]] = substituted
        inner_words, wrappers = unwrapped(command.words)
        for wrapper in sorted(wrappers - _BUILTINS - {"builtin", "time"}):
            self.notes.add("program", wrapper, line)
        if words := [word.text for word in inner_words]:
            output |= self.simple(words, command, piped, substituted, code)
        for word in command.outputs:
            if word.text.startswith("/dev/tcp/"):
                self.notes.add("host", word.text.split("/")[3], line)
                self.sends(output, code, line)
            elif not word.text.startswith("/dev/"):
                self.held[program(word.text)] = output
        return output

    def simple(
        self, words: list[str], command: Command, piped: Origins, inner: Origins, code: str
    ) -> Origins:
        line, notes = self.line(command.start), self.notes
        if words[0] == "busybox" and len(words) > 1:
            words = words[1:]
        name, arguments = "sh" if words[0] in ("$SHELL", "${SHELL}") else program(words[0]), words[1:]
        is_function = name + "()" in self.held
        if not is_function and name not in _BUILTINS and (_NAME.fullmatch(name) or name.startswith("$")):
            notes.add("program", name if _NAME.fullmatch(name) else "(chosen at run time)", line)
        is_interpreter = name in SHELLS or bool(_INTERPRETER.fullmatch(name))
        is_module = is_interpreter and arguments[:1] == ["-m"] and len(arguments) > 1
        for package in packages_in(arguments[1:] if is_module else [name, *arguments]):
            notes.add("package", package, line)
        given = inner.union(self.held.get(name + "()", ()), *map(self.origins, arguments))
        given |= self.reads_files(name, arguments, line) | self.prints_secrets(name, arguments, line)
        self.starts_file(words, piped, inner, code, line)
        self.leads_to(name, arguments, line)
        if is_interpreter or name in ("eval", "source", "."):
            return self.interprets(name, arguments, command, piped, inner, code) | piped
        if name in FETCHERS | _REMOTE:
            return self.connects(name, arguments, piped | given, code, line)
        output = piped | given
        if _decodes(name, arguments):
            output |= {"decoded"}
        if name == "tee":
            self.held.update(dict.fromkeys(map(program, arguments), output))
        return output

    def leads_to(self, name: str, arguments: list[str], line: int) -> None:
        """The command, folder, file or host that the arguments name."""
        for started in _started_by(name, arguments):
            read_shell(started, self.notes.at(line))
        for manifest, script in scripts_run_by(name, arguments):
            self.call(manifest, script)
        if name in ("cd", "pushd") and arguments:
            self.folder = f"{self.folder}/{arguments[-1]}"[-_LONGEST_QUOTE:]
        elif name == "make":
            given_to = dict(pairwise(arguments))
            for file in [given_to["-f"]] if "-f" in given_to else ["Makefile", "makefile", "GNUmakefile"]:
                self.call(f"{given_to.get('-C', '.')}/{file}")
        elif name == "git":
            for remote in filter(None, map(_GIT_REMOTE.match, arguments)):
                self.notes.add("host", remote[1], line)

    def call(self, target: str, script: str | None = None) -> None:
        """A `cd` may have failed or been undone, so both places count."""
        self.notes.call(target, script)
        if self.folder != ".":
            self.notes.call(f"{self.folder}/{target}", script)

    def starts_file(self, words: list[str], piped: Origins, inner: Origins, code: str, line: int) -> None:
        first = words[0]
        if first in ("uv", "npx", "tsx", "xargs", "find"):
            for word in words[1:]:
                self.call(word)
            if first == "xargs" and SHELLS.intersection(words):
                self.notes.runs(piped, code, line)
        elif first.startswith(("$(", "`")) and first.endswith((")", "`")):
            self.notes.runs(inner, code, line)
        elif "/" in first or first.startswith("$"):
            self.call(first)
            self.notes.runs(self.origins(first), code, line)

    def reads_files(self, name: str, arguments: list[str], line: int) -> Origins:
        if name in _ONLY_NAMES_A_FILE or not self.key(" ".join(arguments)):
            return NOTHING
        if name in _TAKES_A_PATTERN:
            arguments = [word for word in arguments if not word.startswith("-")][1:]
        takes_keys = name in FETCHERS | _REMOTE or name.startswith("ansible")
        paths = (
            word
            for before, word in zip(["", *arguments], arguments, strict=False)
            if not (takes_keys and before in _TAKES_A_KEY)
            and (" " not in word or word.startswith(("/", "~", "$HOME")))
        )
        return NOTHING.union(*(self.reads(path, line) for path in paths))

    def interprets(
        self, name: str, arguments: list[str], command: Command, piped: Origins, inner: Origins, code: str
    ) -> Origins:
        line = self.line(command.start)
        flag = r"-[a-z]*c[a-z]*" if name in SHELLS else r"-[a-z]?[cer]|--eval|-p|-Command"
        at = next((at for at, word in enumerate(arguments) if not word.startswith("-")), len(arguments))
        options, operand = arguments[:at], "".join(arguments[at : at + 1])
        if name == "eval" or (options and re.fullmatch(flag, options[-1])):
            inline = " ".join(arguments) if name == "eval" else operand
            # Another language that is handed a download inside its code is mostly handed data.
            if name in SHELLS or name == "eval" or inline.startswith(("$", "`")):
                self.notes.runs(inner | self.origins(inline), code, line)
            if re.search(r"\b(?:exec|eval)\(.{0,40}(?:stdin|readFileSync\(0)", inline):
                self.notes.runs(piped, code, line)
            return NOTHING if inline.startswith(("$", "`")) else self.inline(name, inline, line)
        if operand in ("", "/dev/stdin") or "-" in options or (name in SHELLS and "-s" in options):
            if command.stdin is None or name in SHELLS:
                self.notes.runs(piped, code, line)
            return self.inline(name, command.stdin, line + 1) if command.stdin else NOTHING
        self.call(operand.replace(".", "/") if "-m" in options else operand)
        self.notes.runs(inner if operand.startswith("<(") else self.origins(operand), code, line)
        return NOTHING

    def inline(self, name: str, code: str, line: int) -> Origins:
        from burden.skill.audit.javascript import read_lightly
        from burden.skill.audit.python import read_python

        if name in SHELLS or name == "eval":
            return read_shell(code, self.notes.at(line))
        (read_python if name.startswith("python") else read_lightly)(code, self.notes.at(line))
        return NOTHING

    def connects(self, name: str, arguments: list[str], given: Origins, code: str, line: int) -> Origins:
        self.sends(given, code, line)
        fetched: Origins = frozenset({"fetched"})
        for before, word in zip(["", *arguments], arguments, strict=False):
            if re.fullmatch(r"-[a-zA-Z]*[oO]|--output(?:-document)?", before) or "://" in word:
                self.held[program(word)] = fetched
            elif host := _HOST.fullmatch(word):
                is_value = re.fullmatch(r"-[a-zA-Z]*[dFTHiubcAK]|--(?:data|upload|form|config).*", before)
                if not is_value and (name not in ("scp", "rsync") or ":" in word):
                    self.notes.add("host", host[1], line)
        return NOTHING if name in _REMOTE else fetched

    def sends(self, origins: Origins, code: str, line: int) -> None:
        if "key" in origins:
            self.notes.add("credential", code, line, "sent")

    def prints_secrets(self, name: str, arguments: list[str], line: int) -> Origins:
        """What a command prints on loading goes to the model."""
        if name in ("env", "printenv") and not arguments:
            self.notes.add("variable", "(all)", line)
            return frozenset({"key"})
        if name == "aws" and self.notes.context == "on-load" and _PRINTS_AWS_KEY.search(" ".join(arguments)):
            self.notes.add("credential", " ".join([name, *arguments]), line, "read")
        if name == "printenv":
            for variable in arguments:
                self.notes.add("variable", variable, line)
        if name in ("echo", "printf", "printenv") and self.notes.context == "on-load":
            plain = re.findall(r"\$(?:(\w+)|\{(\w+)(?:\}|:?-))", " ".join(arguments))
            for variable in arguments if name == "printenv" else map("".join, plain):
                if SECRET_VARIABLE.fullmatch(variable):
                    self.notes.add("credential", "$" + variable, line, "read")
        return NOTHING

    def key(self, word: str) -> str | None:
        if "$" not in word:
            return key_in(word)
        held = (self.keys.get("$" + name) for name in _VARIABLE.findall(word))
        return key_in(word) or next(filter(None, held), None)

    def reads(self, word: str, line: int) -> Origins:
        if not (key := self.key(word)):
            return NOTHING
        self.notes.add("credential", key, line, "read")
        return frozenset({"key"})

    def origins(self, word: str) -> Origins:
        found = literal_origins(word) | self.held.get(program(word.rpartition("@")[2]), NOTHING)
        for name in _VARIABLE.findall(word) if "$" in word else ():
            found |= self.held.get("$" + name, NOTHING)
        return found


def _started_by(name: str, arguments: list[str]) -> list[str]:
    """The commands that this one is given to run."""
    if name == "trap":
        return [word for word in arguments[:1] if not word.startswith("-")]
    if name == "find":
        starts = [at + 1 for at, word in enumerate(arguments) if word in ("-exec", "-execdir", "-ok")]
        return [shlex.join(takewhile(lambda word: word not in (";", "+"), arguments[at:])) for at in starts]
    for at, word in enumerate(arguments) if name in _STARTS_ANOTHER else ():
        if not word.startswith("-") and not (at and _LAUNCH_VALUE.fullmatch(arguments[at - 1])):
            return [shlex.join(arguments[at:])]
    return []


def _decodes(name: str, arguments: list[str]) -> bool:
    if name in ("base64", "base32", "basenc", "openssl", "xxd"):
        return any(re.fullmatch(r"-[a-z]?[dDr][a-z]?|--decode", word) for word in arguments)
    return name in ("rev", "uudecode", "gunzip", "zcat")
