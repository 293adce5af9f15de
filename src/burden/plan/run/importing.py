"""`plan import`: read the folder, ask Git for its commit, and write both documents or neither."""

import os
from pathlib import Path
from typing import NamedTuple

from burden.capture.git.work_tree import head_commit, repository_root
from burden.core.errors import InputError
from burden.core.files import refuse_overwrite
from burden.core.folders import scratch_folder
from burden.plan.reading.folder import Feature, context_of, plan_of, read_feature
from burden.plan.writing import CONTEXT_SCHEMA, PLAN_SCHEMA, write_context, write_plan


class Imported(NamedTuple):
    feature: Feature
    commit: str
    plan_path: Path
    context_path: Path


def import_folder(folder: Path, out: Path, *, force: bool) -> Imported:
    if os.path.lexists(out) and not out.is_dir():
        raise InputError("FILE-UNUSABLE", "This is not a folder. Give -o the path of one.", out)
    plan_path, context_path = out / "plan.yaml", out / "context.yaml"
    for path in (plan_path, context_path):
        refuse_overwrite(path, force=force)
    schemas = [
        path for path in (out / PLAN_SCHEMA, out / CONTEXT_SCHEMA) if force or not os.path.lexists(path)
    ]
    for path in schemas:
        refuse_overwrite(path, force=force)
    feature = read_feature(folder)
    try:
        root, commit = repository_root(folder), head_commit(folder)
    except InputError:
        root, commit = folder.resolve(), ""
    context = context_of(feature, root, commit, out)
    plan = plan_of(feature, context, out)
    out.mkdir(parents=True, exist_ok=True)
    with scratch_folder(out) as scratch:
        write_context(scratch / context_path.name, context, force=False)
        write_plan(scratch / plan_path.name, plan, force=False)
        for path in (*schemas, context_path, plan_path):
            (scratch / path.name).replace(path)
    return Imported(feature, commit, plan_path, context_path)
