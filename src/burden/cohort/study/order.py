"""The order of the units, and which lane goes first on each."""

import hashlib
from collections.abc import Sequence
from functools import partial

from burden.cohort.study.model import LANES, LaneName, Preregistration, Unit


def draw_first_lanes(seed: int, units: Sequence[Unit]) -> dict[str, LaneName]:
    """Balanced within each stratum, and within its reserve. A hash draws the same on every Python."""
    rank = partial(_rank, seed)
    groups: dict[tuple[str, bool], list[str]] = {}
    for unit in units:
        groups.setdefault((unit.stratum, unit.reserve), []).append(unit.id)
    first: dict[str, LaneName] = {}
    for (stratum, _), names in groups.items():
        for place, name in enumerate(sorted(names, key=rank), rank(stratum)[0]):
            first[name] = LANES[place % 2]
    return {unit.id: first[unit.id] for unit in units}


def draw_unit_order(seed: int, units: Sequence[Unit]) -> list[Unit]:
    """Without the reserves. By the rank that draws the first lanes, so those are balanced at every look."""
    return sorted((unit for unit in units if not unit.reserve), key=lambda unit: _rank(seed, unit.id))


def _rank(seed: int, text: str) -> bytes:
    return hashlib.sha256(f"{seed}:{text}".encode()).digest()


def lanes_in_order(preregistration: Preregistration, unit_id: str) -> tuple[LaneName, ...]:
    return LANES if preregistration.first_lane[unit_id] == LANES[0] else LANES[::-1]
