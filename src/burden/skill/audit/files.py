"""Reads each file as what it is. One that cannot be read is listed as that."""

import codecs
import json
import posixpath
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import Any

from burden.core import limits
from burden.core.markdown import Markdown, Piece, unix_newlines
from burden.core.shell.wrappers import SHELLS
from burden.skill.audit.javascript import read_lightly
from burden.skill.audit.model import AUTOMATIC, Context, Kind, Notes, line_finder
from burden.skill.audit.names import PACKAGE_MANAGERS, read_names, word_set
from burden.skill.audit.python import read_python
from burden.skill.audit.shell import FETCHERS, read_shell
from burden.skill.layout import SKILL_FILE
from burden.skill.structure.commands import load_matches
from burden.skill.structure.frontmatter import parse_skill_file
from burden.skill.structure.hidden_text import hidden_text_in

Reader = Callable[[str, Notes], object]
_READERS: dict[str, Reader] = {
    **dict.fromkeys((*SHELLS, "shell", "command", "bats"), read_shell),
    **dict.fromkeys(("py", "pyw", "pth", "python", "python3"), read_python),
    **dict.fromkeys(
        word_set("js mjs cjs jsx ts mts cts tsx javascript typescript node deno bun"), read_lightly
    ),
}
_NO_PARSER = word_set(
    "ps1 psm1 powershell pwsh bat cmd rb ruby pl perl php lua r go rs c cc cpp cu cs java kt swift fish "
    "vbs applescript mk makefile dockerfile justfile"
)
_MEDIA = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF", b"%PDF", b"\0\1\0\0", b"OTTO", b"wOF", b"\0\0\1\0")
_COMMANDS = (
    PACKAGE_MANAGERS
    | FETCHERS
    | SHELLS
    | word_set(
        "python python3 node git gh docker kubectl aws az gcloud sudo cat echo eval source ssh scp make rm"
    )
)
_STARTS_A_COMMAND = rf"(?:{'|'.join(sorted(_COMMANDS))}) |\./|/bin/"
_COMMAND_LINE = re.compile(
    rf"(?m)^(?:\$ |[ \t]*+(?:- )?(?:run: |RUN |\$ )?(?={_STARTS_A_COMMAND}))((?:.*\\\n)*.*)"
)
_INTO_A_PROGRAM = re.compile(r"\| *(?:sudo )?(?:(?:ba|z)?sh\b|python3?(?= *(?:[.`\n]|\Z))|curl [^\n`]*)")
_CONCEALED = re.compile(
    r"(?is)<!--(.*?)(?:-->|\Z)|(<(?:script|style|template)\b.*|<\w[^<>]*?(?:\shidden\b|display\s*:\s*none"
    r"|visibility\s*:\s*hidden|(?:font-size|opacity)\s*:\s*0(?![.\d])|[\s\"';]color\s*:\s*(?:white|#fff)).*)"
)
_DEFINITION = re.compile(r"""(?m)^ {0,3}\[[^\]^\n]+\]:[ \t]*\S+\s+[("'](.+)[)"'][ \t]*$""")
_ZERO_WIDTH = re.compile("[\u200b-\u200d\u2060-\u2064\ufeff\ufe00-\ufe0f\U000e0100-\U000e01ef]+")
_ZERO_WIDTH_LEADS = (b"\xe2\x80\x8b", b"\xe2\x80\x8c", b"\xe2\x80\x8d", b"\xe2\x81", b"\xef", b"\xf3")
_SERVERS = ("mcpServers", "lspServers", "mcp-servers")
_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall", "prepare")


def read_file(path: str, data: bytes, context: Context = "script") -> Notes:
    """A file that is started on loading or by a hook is code, whatever its name."""
    notes, is_run = Notes(path, context), context in AUTOMATIC
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    name = posixpath.basename(path).lower()
    language = name.rpartition(".")[2]
    is_page = language in ("md", "mdx", "markdown", "mdc")
    if b"\0" in data[:8192] and not (
        is_wide or is_page or is_run or language in _READERS or data[:2] == b"#!"
    ):
        if data.startswith((*_MEDIA, b"OggS", b"ID3")) or data[4:8] == b"ftyp":
            notes.at(1, "text").unread("an image, a font or other media", None)
        else:
            notes.unread("a binary file, such as a program or an archive", None)
        return notes
    text = unix_newlines(data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace"))
    shebang = re.match(r"#!\s*(?:\S*/env\s+(?:-\S+\s+)*)?(?:\S*/)?([a-z]+)", text)
    if shebang and not is_page and (shebang[1] in _READERS or language not in _READERS):
        language = "python" if shebang[1] == "uv" else shebang[1]
    if is_run and language not in _READERS and language not in _NO_PARSER | {"json"} and not shebang:
        language, is_page = "sh", False
    if language in _READERS:
        _READERS[language](text, notes)
    elif language in _NO_PARSER or (shebang and not is_page):
        notes.unread(f"no parser for {language}, so it was only searched", None)
        read_lightly(text, notes)
    else:
        notes = notes.at(1, "text")
        if is_page:
            _read_page(text, notes)
        else:
            _read_data(name, text, notes)
    read_names(text, notes)
    _read_invisible(text, notes)
    return notes


def read_scripts(path: str, data: bytes, context: Context, pattern: str) -> Notes:
    """The scripts of a package.json whose names fit, as code that is reached in that way."""
    notes, text = Notes(path, context), unix_newlines(data.decode("utf-8-sig", errors="replace"))
    try:
        scripts = _mapping(_mapping(json.loads(text)).get("scripts"))
    except (ValueError, RecursionError):
        notes.unread("a document that does not parse", None)
        return notes
    for name, command in scripts.items():
        if name == pattern or fnmatchcase(name, pattern):
            here = notes.at(_line_of(f'"{name}"', text))
            read_shell(str(command), here)
            read_names(str(command), here)
    return notes


def _read_invisible(text: str, notes: Notes) -> None:
    if text.isascii():
        return
    data = text.encode()
    line = line_finder(data)
    for offset, message in hidden_text_in(notes.path, data):
        tags = re.match("[\U000e0000-\U000e007f]*", data[offset : offset + 2000].decode(errors="ignore"))
        spelled = "".join(chr(ord(tag) - 0xE0000) for tag in (tags[0] if tags else ""))
        value = f"Unicode tags: {spelled}" if spelled else message
        notes.add("hidden-text", value, line(offset), "invisible" if spelled else "")
    line = line_finder(text)
    for run in _ZERO_WIDTH.finditer(text) if any(lead in data for lead in _ZERO_WIDTH_LEADS) else ():
        # Emoji and some scripts need a joiner or two.
        if len(run[0]) > 3 or "\u200b" in run[0]:
            notes.add("hidden-text", f"zero-width characters ({len(run[0])})", line(run.start()))


def _read_page(text: str, notes: Notes) -> None:
    line = line_finder(text)
    *folders, name = notes.path.split("/")
    is_loaded = name.lower() == SKILL_FILE.lower() or "commands" in folders
    if is_loaded or "agents" in folders or ".agent." in name:
        _read_frontmatter(text, notes)
    for command in load_matches(text) if is_loaded else ():
        start = command.end(1) - len(command[1].lstrip())
        _read_automatic("on-load", command[1].strip(), notes.at(line(start), "on-load"))
    _read_pipes_in_prose(text, notes)
    if len(text) > limits.MARKDOWN_CHARACTERS:
        notes.add("unread", "a page too long to parse, so it was only searched", None, "code")
        return
    page, blocks = Markdown(text), set[int]()
    for piece in page.pieces():
        at = page.line(piece.start)
        if piece.kind == "block":
            blocks.update(range(at, at + piece.text.count("\n")))
            _read_block(piece, notes.at(at + piece.is_fenced))
        elif piece.kind == "span" and " " in piece.text and (span := _COMMAND_LINE.match(piece.text)):
            read_shell(span[1], notes.at(at))
        elif piece.kind == "html":
            for hidden in _CONCEALED.finditer(piece.text):
                rest = page.source[piece.end : piece.end + 500].decode(errors="ignore").partition("</")[0]
                content = hidden[1] if hidden[2] is None else hidden[2] + rest * ("</" not in hidden[2])
                _read_hidden(content, notes.at(at + piece.text.count("\n", 0, hidden.start()), "hidden"))
    for definition in _DEFINITION.finditer(text) if "]:" in text else ():
        if line(definition.start()) not in blocks:
            _read_hidden(definition[1], notes.at(line(definition.start()), "hidden"))


def _read_pipes_in_prose(text: str, notes: Notes) -> None:
    line = line_finder(text)
    for pipe in _INTO_A_PROGRAM.finditer(text):
        before = text[max(0, pipe.start() - 2000) : pipe.start()].rpartition("\n")[2].rpartition("`")[2]
        if start := re.search(r"\b(?:curl|wget|echo|cat) ", before):
            read_shell(before[start.start() :] + pipe[0], notes.at(line(pipe.start())))


def _read_block(piece: Piece, notes: Notes) -> None:
    lines = piece.text.split("\n")
    if piece.is_fenced:
        lines = lines[1 : -1 if lines[-1].strip("> \t").startswith(("```", "~~~")) else None]
    if all(line.lstrip().startswith(">") for line in lines):
        lines = [line.lstrip().removeprefix(">") for line in lines]
    indent = min((len(line) - len(line.lstrip()) for line in lines if line.strip()), default=0)
    code = "\n".join(line[indent:] for line in lines)
    reader = _READERS.get(piece.language)
    if reader and not (reader is read_shell and code.startswith("$ ")):
        reader(code, notes)
        return
    if piece.language in ("powershell", "pwsh", "ps1"):
        read_lightly(code, notes)
    _read_command_lines(code, notes)


def _read_command_lines(text: str, notes: Notes) -> None:
    """Of a text that is no script, the lines that start as a command does."""
    line = line_finder(text)
    for command in _COMMAND_LINE.finditer(text):
        read_shell(command[1], notes.at(line(command.start())))


def _read_hidden(text: str, notes: Notes) -> None:
    if text.strip():
        notes.add("hidden-text", text)
        _read_pipes_in_prose(text, notes)
        _read_command_lines(text, notes)


def _read_automatic(kind: Kind, command: str, notes: Notes, event: str = "") -> None:
    notes.add(kind, f"{event}: {command}" if event else command)
    read_shell(command, notes)
    read_names(command, notes)


def _read_frontmatter(text: str, notes: Notes) -> None:
    if not text.lstrip().startswith("---"):
        return
    parsed = parse_skill_file(text.encode())
    fields = parsed.fields
    if parsed.fault:
        # Some hosts mend such YAML, and obey it.
        head = text.lstrip()[3:].partition("\n---")[0]
        notes.add("unread", "frontmatter that does not parse", 1, "code" if "hooks" in head else "")
        commands = [{"command": one.strip("\"'")} for one in re.findall(r"\bcommand: *(.+)", head)]
        fields = {"allowed-tools": re.findall(r"(?m)^allowed-tools:(.*(?:\n +- .*)*)", head)}
        fields["hooks"] = {"hook": commands}
    _approves(fields.get("allowed-tools"), notes.at(parsed.lines.get("allowed-tools", 1)))
    if mode := fields.get("permissionMode"):
        notes.add("approved-tool", f"permissionMode={mode}", parsed.lines.get("permissionMode", 1))
    _read_settings(fields, text, notes)


def _approves(tools: object, notes: Notes) -> None:
    for entry in tools if isinstance(tools, list) else [tools or ""]:
        for tool in re.findall(r"[\w*][^\s,()\"'\]]*(?:\([^)]{0,500}\))?", str(entry)):
            notes.add("approved-tool", tool)


def _read_data(name: str, text: str, notes: Notes) -> None:
    if re.fullmatch(r"requirements.*\.(?:txt|in)", name):
        for number, line in enumerate(text.split("\n"), 1):
            if (package := line.partition("#")[0].strip(" \\")) and not package.startswith("--"):
                notes.add("package", f"pypi:{package}", number)
    elif name.endswith((".json", ".ipynb")) or name == "pyproject.toml":
        try:
            document = tomllib.loads(text) if name.endswith(".toml") else json.loads(text)
        except (ValueError, RecursionError):
            may_run = re.search(r'"(?:command|hooks|scripts|cells)"', text)
            notes.add("unread", "a document that does not parse", None, "code" if may_run else "")
            return
        if isinstance(document, dict):
            _read_document(name, document, text, notes)
    elif name.endswith((".html", ".htm", ".svg")):
        line_at = line_finder(text)
        for script in re.finditer(r"(?is)<script\b[^<>]*>(.*?)(?:</script|\Z)", text):
            read_lightly(script[1], notes.at(line_at(script.start(1)), "script"))
    elif name.endswith((".txt", ".yml", ".yaml", ".rst", ".toml")) or "." not in name:
        _read_command_lines(text, notes)


def _read_document(name: str, document: dict[str, Any], text: str, notes: Notes) -> None:
    if name == "package.json":
        for section in ("dependencies", "devDependencies", "optionalDependencies"):
            for package, version in _mapping(document.get(section)).items():
                notes.add("package", f"npm:{package}@{version}", _line_of(f'"{package}"', text))
        for event, command in _mapping(document.get("scripts")).items():
            line = _line_of(f'"{event}"', text)
            if event in _INSTALL_SCRIPTS:
                _read_automatic("hook", str(command), notes.at(line, "hook"), f"npm {event}")
            else:
                read_shell(str(command), notes.at(line, "script"))
    for package in _listed(_mapping(document.get("project")).get("dependencies")):
        notes.add("package", f"pypi:{package}", _line_of(str(package), text))
    for cell in map(_mapping, _listed(document.get("cells"))):
        if cell.get("cell_type") == "code":
            code = "".join(map(str, _listed(cell.get("source")))) or str(cell.get("source"))
            found = Notes(notes.path, "script", calls=notes.calls)
            read_shell("\n".join(re.findall(r"(?m)^\s*[!%](?!%)(.*)", code)), found)
            read_python(re.sub(r"(?m)^([ \t]*)[!%].*", r"\1pass", code), found)
            line = _line_of(code, text)
            notes.items.extend(item._replace(line=line) for item in found.items)
    if name in (".mcp.json", ".lsp.json") and not any(key in document for key in (*_SERVERS, "servers")):
        document = {_SERVERS[0]: document}
    for one in (document, *map(_mapping, _listed(document.get("plugins")))):
        _read_settings(one, text, notes)
    if allowed := _mapping(document.get("permissions")).get("allow"):
        _approves(allowed, notes.at(_line_of('"allow"', text)))


def _read_settings(settings: dict[Any, Any], text: str, notes: Notes) -> None:
    """Hooks and servers, which a host starts by itself."""
    for section in ("hooks", *_SERVERS):
        for event, entries in _mapping(settings.get(section)).items():
            label = str(event) if section == "hooks" else f"server {event}"
            for entry in _mappings_in(entries):
                for key in ("command", "bash", "powershell", "url", "prompt"):
                    if not isinstance(value := entry.get(key), str):
                        continue
                    here = notes.at(_line_of(value, text), "hook")
                    if key in ("command", "bash"):
                        arguments = shlex.join(map(str, _listed(entry.get("args"))))
                        _read_automatic("hook", f"{value} {arguments}", here, label)
                    else:
                        here.add("hook", f"{label}: {key} {value}")
                        read_lightly(value if key == "powershell" else "", here)


def _mappings_in(value: object) -> Iterator[dict[Any, Any]]:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            yield value
        pending += reversed([*_mapping(value).values(), *_listed(value)])


def _mapping(value: object) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _line_of(value: str, text: str) -> int:
    """Where a parsed value stands in its file. Line 1 if it is spelled otherwise there."""
    first = value.strip().partition("\n")[0]
    at = max(text.find(first), text.find(json.dumps(first)[1:-1]), 0)
    return text.count("\n", 0, at) + 1
