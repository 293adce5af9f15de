"""A small bundle with a true manifest. Golden files depend on its exact bytes."""

import shutil
from pathlib import Path

from burden.skill.manifest import write_manifest

from support.folders import write_folder

FILES = {
    "SKILL.md": "---\nname: tally\ndescription: Counts the lines of a file.\n---\nRun scripts/tally.sh.\n",
    "references/café.md": "One line is one record.\n",
    "scripts/tally.sh": '#!/bin/sh\nwc -l "$1"\n',
}


def write_release(parent, files=FILES, *, run_bits=True):
    root = write_folder(parent / "tally", files)
    (root / "scripts/tally.sh").chmod(0o755)
    write_manifest(root)
    if not run_bits:
        shutil.copyfile(Path(__file__).parents[1] / "golden/manifest.json", root / "assets/manifest.json")
    return root
