"""Which scripts of a package.json a command runs."""

import re
from collections.abc import Iterator

_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_RUN_SEVERAL = ("npm-run-all", "run-s", "run-p")
_RUN = ("run", "run-script", "rum", "urn")
_NPM_VERBS = {
    **{verb: ["test"] for verb in ("test", "t", "tst")},
    "start": ["start"],
    "stop": ["stop"],
    "restart": ["restart", "stop", "start"],
}
_TAKES_A_FOLDER = ("--prefix", "-C", "--dir", "--cwd", "--workspace")
_TAKES_A_VALUE = ("--loglevel", "--registry", "--script-shell", "--filter", "-F", "--cache", "--userconfig")


def scripts_run_by(name: str, arguments: list[str]) -> Iterator[tuple[str, str]]:
    """Each as the path of a package.json, and a pattern for names of its scripts."""
    if name == "npx" or (name == "node" and any(word.partition("=")[0] == "--run" for word in arguments)):
        plain = [word.removeprefix("--run=") for word in arguments]
        plain = [word for word in plain if not word.startswith("-")]
        name, arguments = ("run-s", plain[:1]) if name == "node" else ("".join(plain[:1]), plain[1:])
    if name not in (*_MANAGERS, *_RUN_SEVERAL):
        return
    folder, plain, rest = ".", [], iter(arguments)
    for word in rest:
        option, equals, value = word.partition("=")
        if option in _TAKES_A_FOLDER or (name, option) == ("npm", "-w"):
            folder = value if equals else next(rest, ".")
        elif word in _TAKES_A_VALUE:
            next(rest, None)
        elif not word.startswith("-"):
            plain.append(word)
    if name in _RUN_SEVERAL or not plain:
        scripts = plain
    elif plain[0] in _RUN:
        scripts = plain[1:2]
    else:  # The others need no `run` before a script's name.
        scripts = _NPM_VERBS.get(plain[0], [] if name == "npm" else plain[:1])
    for script in scripts:
        for pattern in ["*"] if re.search(r"[$`]", script) else [f"pre{script}", script, f"post{script}"]:
            yield f"{folder}/package.json", pattern
