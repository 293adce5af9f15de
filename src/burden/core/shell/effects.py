"""The files that well-known programs show and change."""

import posixpath
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from burden.core.shell.script import Word
from burden.core.shell.wrappers import program


class Effects(NamedTuple):
    reads: Sequence[Word] = ()
    writes: Sequence[Word] = ()
    may_write: bool = False


class _Arguments(NamedTuple):
    options: dict[str, list[Word]]
    operands: list[Word]

    def has(self, names: str) -> bool:
        return any(name in self.options for name in names.split())

    def values(self, names: str) -> list[Word]:
        return [value for name in names.split() for value in self.options.get(name, ())]


def _names(text: str) -> set[str]:
    return set(text.split())


_UNKNOWN = Effects(may_write=True)
_HARMLESS = _names(
    """: [ alias basename break cd chmod cksum cmp column comm command continue cut date declare df diff
    dirname du echo egrep env exit export false fgrep file free grep hostname id jq kill local ls lsof
    md5sum mkdir od pgrep popd printenv printf ps pushd pwd read readlink readonly realpath return rg
    seq set sha1sum sha256sum sha512sum shasum shift shopt sleep stat test tr true type ulimit umask
    uname unset wait wc whereis which whoami"""
)
_VIEWERS = {
    "cat": "",
    "bat": "lr",
    "less": "",
    "more": "",
    "nl": "bnswvi",
    "tac": "s",
    "head": "nc",
    "tail": "nc",
}
_CHANGERS = {"rm": "", "rmdir": "", "unlink": "", "tee": "", "touch": "dtr", "truncate": "sr"}
_GIT_LEAVES_FILES = _names(
    """add blame branch cat-file check-ignore commit config describe diff fetch grep init log ls-files
    ls-remote ls-tree push remote rev-list rev-parse shortlog show status tag"""
)
_SED_WRITES = re.compile(r"(?:^|[;{}\n/$\d|#,])\s*[gpiI]*(?:[wW]\s|e(?:\s|;|$))")


def effects_of(words: list[Word]) -> Effects:
    if not words:
        return Effects()
    path, rest = words[0].text, words[1:]
    name = program(path)
    if path != name and posixpath.dirname(path) not in ("/bin", "/usr/bin", "/usr/local/bin"):
        return _UNKNOWN  # a project's own `./test` is not the shell's
    if name in _HARMLESS:
        return Effects(may_write=name == "env" and bool(rest))
    if [word.text for word in rest] in (["--version"], ["--help"]):
        return Effects()
    if name in _VIEWERS:
        return Effects(reads=_split(rest, _VIEWERS[name]).operands)
    if name in _CHANGERS:
        return Effects(writes=_split(rest, _CHANGERS[name]).operands)
    return _PROGRAMS[name](name, rest) if name in _PROGRAMS else _UNKNOWN


def _split(words: list[Word], valued: str = "", attached: str = "") -> _Arguments:
    """Letters in `valued` take a value. Those in `attached` take only the rest of their own word."""
    found = _Arguments({}, [])
    remaining = iter(words)
    for word in remaining:
        if word.text == "--":
            found.operands.extend(remaining)
        elif word.text.startswith("--"):
            name, _, value = word.text.partition("=")
            found.options.setdefault(name, []).append(Word(value, word.literal and bool(value)))
        elif word.text.startswith("-"):
            for end, letter in enumerate(word.text[1:], 2):
                values = found.options.setdefault("-" + letter, [])
                if letter in valued:
                    value = word.text[end:]
                    values.append(Word(value, word.literal) if value else next(remaining, Word("")))
                if letter in valued + attached:
                    break
        else:
            found.operands.append(word)
    return found


def _sed(_: str, words: list[Word]) -> Effects:
    found = _split([word for word in words if word.text], "efl", "i")  # BSD's is `-i ''`
    scripts, files = found.values("-e --expression"), found.operands
    if not found.has("-e --expression -f --file"):
        scripts, files = files[:1], files[1:]
    hidden = found.has("-f --file") or any(_SED_WRITES.search(script.text) for script in scripts)
    return Effects((), files, hidden) if found.has("-i --in-place") else Effects(files, (), hidden)


def _perl(_: str, words: list[Word]) -> Effects:
    found = _split(words, "eE", "iMmIF")
    files = found.operands if found.has("-e -E") else found.operands[1:]
    return Effects(writes=files if found.has("-i") else (), may_write=True)


def _copy(name: str, words: list[Word]) -> Effects:
    found = _split(words, "tSmog" if name == "install" else "tS")
    folders = found.values("-t --target-directory")
    sources, targets = (found.operands, folders) if folders else (found.operands[:-1], found.operands[-1:])
    if not sources or not targets:
        return _UNKNOWN
    target = targets[0]
    if folders or len(sources) > 1 or target.text.endswith("/") or program(target.text) in (".", ".."):
        targets = [
            Word(posixpath.join(target.text, program(source.text.rstrip("/"))), target.literal)
            if source.literal
            else target
            for source in sources
        ]
    return Effects(writes=[*sources, *targets] if name == "mv" else targets)


def _git(_: str, words: list[Word]) -> Effects:
    at, elsewhere = 0, False
    while at < len(words) and words[at].text.startswith("-"):
        elsewhere |= words[at].text.startswith(("-C", "--work-tree"))
        at += 2 if words[at].text in ("-C", "-c") else 1
    verb, rest = (words[at].text if at < len(words) else "status"), words[at + 1 :]
    found = _split(rest, "sbBc")
    if verb in _GIT_LEAVES_FILES:
        return Effects(writes=found.values("--output"))
    if verb in ("checkout", "switch") and found.has("-b -c") and not found.operands:
        return Effects()
    if verb in ("rm", "restore") and found.has("--cached --staged") and not found.has("--worktree -W"):
        return Effects()
    if elsewhere or found.has("-n --dry-run --source"):
        return _UNKNOWN
    if verb == "checkout" and Word("--") in rest:
        return Effects(writes=rest[rest.index(Word("--")) + 1 :])
    if verb == "mv":
        return _copy(verb, rest)
    return Effects(writes=found.operands) if verb in ("rm", "restore") else _UNKNOWN


def _curl(_: str, words: list[Word]) -> Effects:
    found = _split(words, "oHdXuAwmFe")
    hidden = found.has("-O --remote-name --remote-name-all --output-dir -K --config -D -c")
    return Effects(writes=[w for w in found.values("-o --output") if w.text != "-"], may_write=hidden)


def _source(_: str, words: list[Word]) -> Effects:
    """A virtual environment's script only sets variables."""
    return Effects(may_write=not (words and words[0].text.endswith("env/bin/activate")))


def _harmless_without(pattern: str) -> Callable[[str, list[Word]], Effects]:
    return lambda _, words: Effects(may_write=any(re.search(pattern, word.text) for word in words))


_PROGRAMS: dict[str, Callable[[str, list[Word]], Effects]] = {
    **dict.fromkeys(("cp", "mv", "ln", "install"), _copy),
    **dict.fromkeys(("source", "."), _source),
    "sed": _sed,
    "perl": _perl,
    "git": _git,
    "curl": _curl,
    "dd": lambda _, words: Effects(
        writes=[Word(w.text[3:], w.literal) for w in words if w.text[:3] == "of="]
    ),
    "uniq": lambda _, words: Effects(writes=_split(words, "fsw").operands[1:]),
    "sort": lambda _, words: Effects(writes=_split(words, "oktST").values("-o --output")),
    "find": _harmless_without(r"^-(delete|exec|ok|fprint|fls)"),
    "tree": _harmless_without(r"^-o"),
    "awk": _harmless_without(r"[>|]|system|^-[fi]"),
}
