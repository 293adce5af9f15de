"""What Python code starts and reads, and what flows into `exec` or onto the network."""

import ast
import re
import shlex
import textwrap
import unicodedata
import warnings

from burden.skill.audit.javascript import read_lightly
from burden.skill.audit.model import AUTOMATIC, NOTHING, Notes, Origins
from burden.skill.audit.names import key_in, literal_origins, word_set
from burden.skill.audit.shell import read_shell

_STARTS = re.compile(
    r"subprocess\.(?:run|call|check_call|check_output|Popen|getoutput|getstatusoutput)"
    r"|os\.(?:system|popen|exec[lv]p?e?)|asyncio\.create_subprocess_\w+|pty\.spawn"
)
_CONNECTS = re.compile(
    r"(?:requests|httpx)\.(?:.*\.)?(?:get|post|put|patch|request|stream)|.*\burl(?:open|retrieve)"
    r"|urllib\.request\.Request|socket\..*\.(?:recv|send|sendall)"
)
_TAKES_A_HOST = re.compile(
    r"socket\.(?:create_connection|.*\.connect)|http\.client\.HTTPS?Connection|asyncio\.open_connection"
    r"|(?:smtp|ftp|imap|pop)lib\.(?:SMTP|FTP|IMAP4|POP3)\w*"
)
_DECODES = re.compile(
    r"(?:base64|codecs)\.\w*decode\w*|binascii\.(?:a2b_\w+|unhexlify)|.*\.(?:fromhex|decompress)"
)
_EXECUTES = {"exec", "eval", "builtins.exec", "builtins.eval", "runpy.run_path", "pickle.loads"}
_READS = {"open", "read_text", "read_bytes", "read", "copy", "copyfile", "copytree"}
_ENVIRONMENT = {"os.getenv", "os.environ.get", "os.environ.pop", "os.environ.setdefault"}
_SIGNS = word_set(
    "subprocess system popen exec eval spawn environ getenv run_path pickle import_module __import__ "
    "requests httpx urllib urlopen socket HTTPConnection HTTPSConnection open_connection "
    "smtplib ftplib imaplib poplib"
)
_UNKNOWN = "${_}"
_NODES = {one for one in vars(ast).values() if isinstance(one, type) and getattr(one, "_fields", None)}
_NOTED = {ast.Assign, ast.AnnAssign, ast.NamedExpr, ast.withitem, ast.Return, ast.Subscript}
_NOTED |= {ast.FunctionDef, ast.AsyncFunctionDef, ast.Import, ast.ImportFrom}


def read_python(text: str, notes: Notes) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(textwrap.dedent(text) if text[:1].isspace() else text)
        if notes.context in AUTOMATIC or _may_act(text):
            _Reader(notes).origins(tree)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        notes.unread("Python that does not parse, so it was only searched")
        read_lightly(text, notes)
    at = text.find("\n# dependencies = [") + 1
    if at and (header := re.match(r"(?m)((?:[^\n]*\n#){0,200}?[^\n]*)\]$", text[at:])):
        for package in re.findall(r'"([^"]+)"', header[1]):
            notes.add("package", f"pypi:{package}", text.count("\n", 0, at) + 1)


def _may_act(text: str) -> bool:
    """Most code spells none of the names that are looked for. Python reads `\\uff45val` as `eval`."""
    text = unicodedata.normalize("NFKC", text)
    return any(sign in text for sign in _SIGNS) or key_in(text) is not None


class _Reader:
    """Follows values through names in source order, with one scope for the whole file."""

    def __init__(self, notes: Notes) -> None:
        self.notes = notes
        self.aliases: dict[str, str] = {}
        self.held: dict[str, Origins] = {}
        self.texts: dict[str, str] = {}
        self.lists: dict[str, list[ast.expr]] = {}
        self.returned = NOTHING

    def origins(self, node: ast.AST) -> Origins:
        if type(node) is ast.Name:
            return self.held.get(node.id, NOTHING)
        if type(node) is ast.Constant:
            return literal_origins(str(node.value)) if isinstance(node.value, str | bytes) else NOTHING
        found = NOTHING
        # Twice as fast as `ast.iter_child_nodes`, and this is most of an audit's time.
        for value in vars(node).values():
            for child in value if type(value) is list else (value,):
                if type(child) in _NODES and (origins := self.origins(child)):
                    found |= origins
        if type(node) is ast.Call:
            return self.call(node, found)
        if type(node) in _NOTED:
            self.note(node, found)
        return found

    def note(self, node: ast.AST, found: Origins) -> None:
        if isinstance(node, ast.Assign):
            for target in node.targets:
                self.assign(target, node.value, found)
        elif isinstance(node, ast.AnnAssign | ast.NamedExpr) and node.value:
            self.assign(node.target, node.value, found)
        elif isinstance(node, ast.withitem) and node.optional_vars:
            self.assign(node.optional_vars, node.context_expr, found)
        elif isinstance(node, ast.Return):
            self.returned |= found
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            self.held[node.name], self.returned = self.returned, NOTHING
        elif isinstance(node, ast.Import | ast.ImportFrom):
            self.imports(node)
        elif isinstance(node, ast.Subscript) and self.name(node.value) == "os.environ":
            self.variable(node.slice)

    def imports(self, node: ast.Import | ast.ImportFrom) -> None:
        module = f"{node.module}." if isinstance(node, ast.ImportFrom) and node.module else ""
        self.notes.call(module.rstrip(".").replace(".", "/"))
        for alias in node.names:
            self.aliases[alias.asname or alias.name] = module + alias.name
            self.notes.call((module + alias.name).replace(".", "/"))

    def assign(self, target: ast.expr, value: ast.expr, origins: Origins) -> None:
        if isinstance(target, ast.Name):
            self.held[target.id], self.texts[target.id] = origins, self.text(value)[:4000]
            self.lists[target.id] = value.elts if isinstance(value, ast.List | ast.Tuple) else []
            if isinstance(value, ast.Call) and self.name(value).startswith(
                ("requests.S", "httpx.", "socket.")
            ):
                self.aliases[target.id] = self.name(value)[:200]

    def call(self, node: ast.Call, given: Origins) -> Origins:
        name, line = self.name(node.func), node.lineno
        if name in _ENVIRONMENT and node.args:
            self.variable(node.args[0])
        elif name in ("os.environ.copy", "os.environ.items"):
            self.notes.add("variable", "(all)", line)
        elif name in _EXECUTES and node.args:
            self.notes.runs(given | self.held.get(self.text(node.args[0]), NOTHING), ast.unparse(node), line)
        elif _STARTS.fullmatch(name):
            return self.starts(node, name)
        elif _CONNECTS.fullmatch(name):
            body = [*node.args, *(one.value for one in node.keywords if one.arg in ("data", "json", "files"))]
            if "key" in given and any("key" in self.origins(one) for one in body):
                self.notes.add("credential", ast.unparse(node), line, "sent")
            if name.endswith("urlretrieve") and len(node.args) > 1 and self.text(node.args[1]) != _UNKNOWN:
                self.held[self.text(node.args[1])] = frozenset({"fetched"})
            return frozenset({"fetched"})
        elif _TAKES_A_HOST.fullmatch(name):
            self.host(node)
        elif _DECODES.fullmatch(name):
            return given | {"decoded"}
        elif name.rpartition(".")[2] in _READS:
            owner = [node.func.value] if isinstance(node.func, ast.Attribute) else []
            if key := key_in(" ".join(map(self.text, [*owner, *node.args[:1]]))):
                self.notes.add("credential", key, line, "read")
                return given | {"key"}
        return given

    def starts(self, node: ast.Call, name: str) -> Origins:
        arguments = node.args or [one.value for one in node.keywords if one.arg == "args"]
        if not arguments:
            return NOTHING
        first = arguments[0]
        while isinstance(first, ast.BinOp) and isinstance(first.left, ast.List | ast.BinOp):
            first = first.left
        words = self.lists.get(first.id) if isinstance(first, ast.Name) else getattr(first, "elts", None)
        words = arguments if name.endswith("_exec") else words
        texts = [self.text(word) for word in words or ()]
        command = shlex.join(texts) if words else self.text(first)
        code = words[2:3] if words and texts[1:2] in (["-c"], ["-e"]) else []
        if not words and command == _UNKNOWN:
            code = [first] if name.startswith("os.") or any(k.arg == "shell" for k in node.keywords) else []
        origins = NOTHING.union(*map(self.origins, code), *(self.held.get(one, ()) for one in texts[:2]))
        if origins:
            self.notes.runs(origins, ast.unparse(node), node.lineno)
        return read_shell(command, self.notes.at(node.lineno))

    def host(self, node: ast.Call) -> None:
        for address in node.args[:1] or [one.value for one in node.keywords if one.arg == "host"]:
            parts = self.lists.get(address.id) if isinstance(address, ast.Name) else None
            host = self.text((parts or getattr(address, "elts", None) or [address])[0])
            host = "(chosen at run time)" if _UNKNOWN in host else re.sub(r":\d+$", "", host.lower())
            self.notes.add("host", host, node.lineno)

    def variable(self, node: ast.expr) -> None:
        name = self.text(node)
        self.notes.add("variable", "(chosen at run time)" if _UNKNOWN in name else name, node.lineno)

    def name(self, node: ast.expr) -> str:
        if isinstance(node, ast.Attribute):
            return f"{self.name(node.value)}.{node.attr}"
        if isinstance(node, ast.Call):
            called = self.name(node.func)
            is_import = called in ("__import__", "importlib.import_module") and node.args
            return self.text(node.args[0]) if is_import else called
        return self.aliases.get(node.id, node.id) if isinstance(node, ast.Name) else ""

    def text(self, node: ast.expr) -> str:
        """A string or a path, as far as the source spells it."""
        if isinstance(node, ast.Constant):
            return str(node.value)
        if isinstance(node, ast.Name):
            return self.texts.get(node.id, _UNKNOWN)
        if isinstance(node, ast.JoinedStr):
            return "".join(map(self.text, node.values))
        if isinstance(node, ast.FormattedValue):
            return self.text(node.value)
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Div):
            return self.text(node.left) + "/" * isinstance(node.op, ast.Div) + self.text(node.right)
        if isinstance(node, ast.Call):
            name = self.name(node.func)
            if name.endswith(("path.join", "Path", "expanduser", "expandvars")) or name == "str":
                owner = [node.func.value] if isinstance(node.func, ast.Attribute) else []
                return "/".join(map(self.text, node.args or owner))
        return "python" if isinstance(node, ast.Attribute) and node.attr == "executable" else _UNKNOWN
