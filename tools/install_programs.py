"""Install a named set of system programs from conda-forge into a folder, without root."""

import asyncio
import os
import sys
from pathlib import Path

import rattler

PROGRAMS = {
    "sandbox": ["bubblewrap >=0.11", "strace >=6"],
    "node": ["nodejs 22.*", "ripgrep"],
    "python": ["python 3.13.* *_cp313"],
    "compilers": ["go-nocgo 1.25.*", "rust 1.90.*"],
    "llama": ["llama.cpp * cpu*"],
}


async def install(specs: list[str], prefix: Path) -> None:
    cache = prefix.parent / "cache"
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=cache / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False)


if __name__ == "__main__":
    name, folder = sys.argv[1:]
    asyncio.run(install(PROGRAMS[name], Path(folder).resolve()))
    # rattler's threads can outlive the install, and crash an interpreter that is shutting down.
    os._exit(0)
