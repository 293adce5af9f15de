"""Freezing a study now."""

from pathlib import Path

from burden.capture import clock
from burden.cohort.study.freezing import FreezeResult, freeze_at


def freeze(folder: Path, *, force: bool = False) -> FreezeResult:
    return freeze_at(folder, clock.now(), force=force)
