"""Runs a skill's prepare command so that whatever it installs, and however, lands in $BURDEN_ENV."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from importlib.util import find_spec
from pathlib import Path

# Left alone, uv gives each script and project an environment of its own, outside ours.
_UV = """#!/bin/sh
uv=$BURDEN_UV
if [ -z "$uv" ]; then
  uv=$TMPDIR/own-uv/bin/uv
  [ -x "$uv" ] || python3 -m pip install -q --target "$TMPDIR/own-uv" uv >&2 || exit
fi
case " $* " in
  " sync"*" --script"*) set -- "$@" --active --inexact ;;
  " sync "*" --no-install-project "*) set -- "$@" --inexact ;;
  " sync "*) set -- "$@" --inexact --no-install-project ;;
  " run "*) shift; set -- run --active "$@" ;;
esac
exec "$uv" "$@"
"""
_PACKAGES = "lib/*/site-packages"
_NPM_FILES = ("package.json", "package-lock.json")


def main(skill: str, command: str) -> int:
    root, top = Path(os.environ["BURDEN_ENV"]), Path.cwd()
    os.chdir(skill)
    _make_venv(root)
    # `npm install --prefix` reads them there.
    for name in filter(os.path.isfile, _NPM_FILES):
        shutil.copy(name, root)
    shipped = _node_folders(top)
    words = ["bash", "-eo", "pipefail", "-c", command.replace("{skill}", os.getcwd())]
    if status := subprocess.call(words, env=_variables(root)):
        return status
    if stray := [
        path.parent.name for path in top.rglob("pyvenv.cfg") if path.with_name("bin").joinpath("pip").exists()
    ]:
        sys.exit(f"error: only $BURDEN_ENV is kept, and `{stray[0]}` is not. Make no venv of your own.")
    made = [folder for folder in _node_folders(top) if folder not in shipped]
    _gather_node(root, [*made, root / "node_modules", root / "lib/node_modules"])
    for name in _NPM_FILES:
        (root / name).unlink(missing_ok=True)
    # With --no-sandbox it is not used where it was built.
    for program in (path for path in (root / "bin").iterdir() if path.is_file() and not path.is_symlink()):
        first, _, rest = program.read_bytes().partition(b"\n")
        if first.startswith(os.fsencode(f"#!{root}/bin/python")) and not root.is_relative_to("/opt"):
            program.write_bytes(b"#!/usr/bin/env python3\n" + rest)
    return 0


def _make_venv(root: Path) -> None:
    """Copying this Python's pip is seconds quicker than ensurepip, which Debian leaves out."""
    spec = find_spec("pip")
    pip = Path(spec.origin).parent if spec and spec.origin else None
    # Without its RECORD, pip cannot upgrade itself.
    records = list(pip.parent.glob("pip-*.dist-info/RECORD")) if pip else []
    ensures = not records and bool(find_spec("ensurepip"))
    venv.create(root, symlinks=True, with_pip=ensures)
    if pip and not ensures:
        for folder in (pip, *(record.parent for record in records)):
            shutil.copytree(folder, next(root.glob(_PACKAGES)) / folder.name)
        for program in (root / "bin/pip", root / "bin/pip3"):
            _write_program(program, '#!/bin/sh\nexec "$(dirname "$0")/python3" -m pip "$@"\n')


def furnish(root: Path) -> None:
    """A room's own environment, at the user's prefix and in front of any prepared one."""
    _make_venv(root)
    # pip refuses `--user` only on the word `false`, and here that flag names this same folder.
    settings = root / "pyvenv.cfg"
    settings.write_text(settings.read_text().replace("site-packages = false", "site-packages = no"))
    if prepared := os.environ.get("BURDEN_ENV"):
        lines = (f"import site; site.addsitedir({str(one)!r})\n" for one in Path(prepared).glob(_PACKAGES))
        (next(root.glob(_PACKAGES)) / "prepared.pth").write_text("".join(lines))


def _write_program(path: Path, text: str) -> None:
    path.write_text(text)
    path.chmod(0o755)


def _variables(root: Path) -> dict[str, str]:
    wrappers = Path(tempfile.mkdtemp())
    _write_program(wrappers / "uv", _UV)
    return {
        **os.environ,
        **dict.fromkeys(("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "npm_config_prefix"), str(root)),
        **dict.fromkeys(("npm_config_audit", "npm_config_fund"), "false"),
        "PATH": f"{wrappers}:{os.environ['PATH']}",
        "BURDEN_UV": shutil.which("uv") or "",
        "UV_PYTHON": f"{root}/bin/python3",
        "UV_PYTHON_DOWNLOADS": "never",
        "UV_TOOL_DIR": f"{root}/tools",
        "UV_TOOL_BIN_DIR": f"{root}/bin",
        "UV_LINK_MODE": "copy",
        "UV_COMPILE_BYTECODE": "1",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "NO_COLOR": "1",
    }


def _node_folders(top: Path) -> list[Path]:
    found = sorted(top.rglob("node_modules"))
    return [folder for folder in found if "node_modules" not in folder.relative_to(top).parent.parts]


def _gather_node(root: Path, folders: list[Path]) -> None:
    """Into one folder of links. Each tree stays whole, so a package finds the versions that it came with."""
    merged = root / "merged"
    merged.mkdir()
    entries = []
    for number, folder in enumerate(filter(Path.is_dir, folders)):
        manifest = folder.with_name("package.json")
        declared = json.loads(manifest.read_bytes()) if manifest.is_file() else {}
        asked = {*declared.get("dependencies", ()), *declared.get("devDependencies", ())}
        tree = merged / f".trees/{number}/node_modules"
        for package in (*folder.glob("[!@.]*"), *folder.glob("@*/*")):
            # npm links a package that is a folder of the skill's, which will not be there.
            if package.is_symlink() and not (real := package.resolve()).is_relative_to(folder):
                package.unlink()
                shutil.copytree(real, package, symlinks=True, ignore=shutil.ignore_patterns("node_modules"))
        tree.parent.mkdir(parents=True)
        shutil.move(folder, tree)
        for entry in (*tree.glob("[!@.]*"), *tree.glob("@*/*"), *tree.glob(".bin/*")):
            name = str(entry.relative_to(tree))
            entries.append((name in asked or folder.parent == root / "lib", name, entry))
    for is_asked, name, entry in sorted(entries, key=lambda found: not found[0]):
        link = merged / name
        link.parent.mkdir(exist_ok=True)
        if not link.is_symlink():
            link.symlink_to(os.path.relpath(entry, link.parent))
        elif is_asked and _version(link) != _version(entry):
            sys.exit(f"error: {name} is wanted as {_version(link)} and as {_version(entry)}. Choose one.")
    merged.rename(root / "node_modules")
    (root / "lib/node_modules").symlink_to("../node_modules")


def _version(package: Path) -> object:
    return json.loads((package / "package.json").read_bytes()).get("version")


if __name__ == "__main__":
    if len(sys.argv) == 2:
        furnish(Path(sys.argv[1]))
    else:
        sys.exit(main(*sys.argv[1:]))
