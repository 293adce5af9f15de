"""`skill review`: the runs of a candidate that a person can label."""

from pathlib import Path
from typing import NamedTuple

from burden.core.documents import read_document
from burden.core.errors import InputError
from burden.core.folders import is_within
from burden.core.model_judge.model import Material
from burden.core.state import STATE_FOLDER
from burden.skill import layout
from burden.skill.bundle import Bundle
from burden.skill.evidence.model import Artifacts
from burden.skill.evidence.read import parse_held
from burden.skill.layers.rubric import judged_sentences
from burden.skill.run.source import read_source


class Review(NamedTuple):
    name: str
    candidate: Path
    runs: list[tuple[Material, list[str]]]


def read_review(folder: Path, output: Path) -> Review:
    bundle, candidate = _find_candidate(folder)
    for place in (folder, candidate):
        if is_within(output, place) and not is_within(output, place / STATE_FOLDER):
            raise InputError("USAGE", "The page would become part of the skill. Write it elsewhere.", output)
    runs: list[tuple[Material, list[str]]] = []
    for path in bundle.in_each_skill([layout.ARTIFACTS]):
        artifacts = parse_held(layout.ARTIFACTS, read_document(candidate / path))
        assert isinstance(artifacts, Artifacts)
        # The baseline also gets the sentences that it is excused from: a shorter list would give it away.
        runs += [
            (run.material, sentences)
            for task in artifacts.tasks or ()
            if (sentences := judged_sentences(task))
            for run in (*task.with_skill, *task.baseline)
            if run.material
        ]
    if not runs:
        message = (
            "No run here has a rubric to mark. "
            "Give a task `expect.rubric`, and capture it with `burden skill run --host HOST`."
        )
        raise InputError("USAGE", message, candidate)
    return Review(bundle.name, candidate, runs)


def _find_candidate(folder: Path) -> tuple[Bundle, Path]:
    """An author's folder may hold evidence too, but its candidate's is never older."""
    bundle = read_source(folder, None).bundle
    has_evidence = all((folder / path).is_file() for path in bundle.evidence_files)
    has_suite = any((folder / path).is_file() for path in bundle.in_each_skill([layout.SUITE]))
    default = Path(STATE_FOLDER, "release", bundle.name)
    if has_evidence and not (has_suite and default.is_dir()):
        return bundle, folder
    if not default.is_dir():
        message = (
            f"This is not a candidate, and there is none at {default}. "
            "Make one with `burden skill run`, or give its folder."
        )
        raise InputError("FILE-MISSING", message, folder)
    return read_source(default, None).bundle, default
