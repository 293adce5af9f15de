"""What is asked, and what every reader returns."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from burden.core.findings import Finding
from burden.core.written_numbers import readings

MEASURES = ("success", "time", "cost")
LANES = ("baseline", "candidate")
ALPHA = 0.05


T = TypeVar("T")


class Track(Protocol):
    """Passes the items on. The command shows how far it has come, of about `total`."""

    def __call__(self, items: Iterable[T], label: str, total: int, /) -> Iterable[T]: ...


def untracked(items: Iterable[T], _label: str, _total: int, /) -> Iterable[T]:
    return items


class Request(NamedTuple):
    paths: Sequence[Path]
    columns: dict[str, str]
    """The name that the user gave for each role, such as `unit`."""
    baseline: str | None = None
    candidate: str | None = None
    total: int | None = None
    unpaired: bool = False
    track: Track = untracked


class Attempt(NamedTuple):
    """None is unknown."""

    unit: str
    path: str
    line: int | None = None
    lane: str | None = None
    success: float | None = None
    time: float | None = None
    cost: float | None = None
    stratum: str | None = None
    cluster: str | None = None
    inputs: str | None = None
    """What the harness recorded of the task, to tell whether both lanes had the same one."""
    grading: dict[str, str] | None = None
    """Each recorded thing that decides the grade, by its name in the file. Values are never shown."""
    crashed: bool = False
    fault: str | None = None
    """Why the harness, and not the agent, is the reason that there is no result."""

    def left_out(self, fault: str | None) -> "Attempt":
        """With a fault, nothing that was recorded measures the agent: not its time or cost either."""
        return (
            self._replace(success=None, time=None, cost=None, crashed=False, fault=fault) if fault else self
        )


class Source(NamedTuple):
    attempts: list[Attempt]
    columns: dict[str, str]
    """Where each role was read from."""
    findings: Sequence[Finding] = ()
    ordered: bool = False
    """The user chose the order of the lanes, so the first of two is the baseline."""
    under_test: str | None = None
    """The lane that stands for the file when it is compared with another file."""


class Lane(NamedTuple):
    name: str
    attempts: list[Attempt]


def lane_key(name: str) -> str | float:
    """`New` is `new`, and `1.0` is `1`. But `1.10` is a version, and is not `1.1`."""
    whole = {value for value in readings(name).values() if value in (0, 1)}
    return whole.pop() if len(whole) == 1 else name.strip().casefold()


class Observation(NamedTuple):
    """One unit's value of one measure. A pair has it in both lanes; an unpaired unit, in one."""

    baseline: float | None
    candidate: float | None
    stratum: str
    cluster: str
    """Units of a cluster are drawn together. Without clusters, each unit is its own."""


class Estimate(NamedTuple):
    estimate: float | None = None
    lower: float | None = None
    upper: float | None = None


class Difference(NamedTuple):
    """The candidate's success less the baseline's."""

    estimate: float
    lower: float
    upper: float
    p_value: float
    test: str

    def reaching_zero_in_doubt(self) -> "Difference":
        """A score interval can just miss 0 where the exact test does not reject it. The test decides."""
        if self.p_value < ALPHA:
            return self
        return self._replace(lower=min(self.lower, 0.0), upper=max(self.upper, 0.0))


def shown(value: Estimate, style: str) -> str:
    if value.estimate is None:
        return "-"
    bounds = "no interval" if value.lower is None else f"{value.lower:{style}} to {value.upper:{style}}"
    return f"{value.estimate:{style}} ({bounds})"
