"""The record that `selfcheck --measure` writes: what the grader is, what it did, and what that cost."""

import math
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from burden import __version__
from burden.core.digests import digest_bytes, digest_document
from burden.core.errors import InputError
from burden.core.typed import StrictModel, schema_of
from burden.plan.model import Context, Plan
from burden.plan.rubric import VERSION, rubric_document
from burden.plan.selfcheck.cases import CaseResult, run_cases
from burden.plan.view import FIRST_RUBRIC

BATCHES = 200
BATCH_SIZE = 50
P95_MS = 25
RSS_GROWTH_MIB = 64

CLAIMS = {
    "gradesBeforeWork": True,
    "isDeterministic": True,
    "callsAModel": False,
    "storesPlans": False,
    "authenticatesPeople": False,
    "shipsWork": False,
    "measuresAgents": False,
}

# The release that graded by rubric 1.0.0: its version, and the digests of its source and schemas.
_FIRST_RELEASE = "0.1.0", "sha256:7c0303d01510a212403a52f68f7eaf119eb24bf22e9c494660f580a21fe12d8d"
_FIRST_SCHEMAS = {
    "plan": "sha256:5236358fddc9945519d18d556847c380ea11f8b99d983379f032c29c5dd8f711",
    "plan-context": "sha256:854ea6194d296d50d1d5bbd9370fbca7ec0218b0e8b386b696af2045ac6a9db6",
}

_Amount = Annotated[int, Meta(ge=0, le=2**53)]
_Count = Annotated[int, Meta(ge=1, le=2**53)]


class Digested(StrictModel):
    digest: str
    document: dict[str, Any]


class Measurement(StrictModel):
    """What was seen on one machine. Nothing can recompute it."""

    python: str
    platform: str
    batch_size: _Count
    batch_nanoseconds: Annotated[list[_Count], Meta(min_length=1)]
    rss_growth_bytes: _Amount | None


class Latency(StrictModel):
    """Of one batch, in milliseconds, by nearest rank."""

    min: float
    p50: float
    p95: float
    p99: float
    max: float


class Floor(StrictModel):
    """`measured` and `met` are null if the machine could not tell."""

    limit: float
    measured: float | None
    met: bool | None


class Floors(StrictModel):
    p95_ms: Floor
    rss_growth_mib: Floor


class Record(StrictModel):
    """`burden plan verify` recomputes all of it but `measurement`."""

    record_version: Literal[1]
    burden_version: str
    source_digest: str
    claims: dict[str, bool]
    cases: list[CaseResult]
    floors: Floors
    latency_ms: Latency
    measurement: Measurement
    rubric: Digested
    schemas: dict[str, Digested]


def record_of(measurement: Measurement, rubric: str = VERSION) -> Record:
    """The only true record that this Burden can make of a measurement."""
    latency = latency_of(measurement.batch_nanoseconds)
    growth = None if measurement.rss_growth_bytes is None else measurement.rss_growth_bytes / 2**20
    return Record(
        record_version=1,
        burden_version=__version__,
        source_digest=source_digest(),
        claims=dict(CLAIMS),
        cases=run_cases(rubric),
        floors=Floors(
            Floor(P95_MS, latency.p95, latency.p95 < P95_MS),
            Floor(RSS_GROWTH_MIB, growth, None if growth is None else growth <= RSS_GROWTH_MIB),
        ),
        latency_ms=latency,
        measurement=measurement,
        rubric=digested(rubric_document(rubric)),
        schemas={"plan": digested(schema_of(Plan)), "plan-context": digested(schema_of(Context))},
    )


def true_record(record: Record) -> Record:
    """What the grader that the record names makes of its measurement: this one, or the first release."""
    if record.rubric.document.get("version") != FIRST_RUBRIC:
        return record_of(record.measurement)
    true = record_of(record.measurement, FIRST_RUBRIC)
    true.burden_version, true.source_digest = _FIRST_RELEASE
    for name, digest in _FIRST_SCHEMAS.items():
        # Only the digests of its schemas are kept, so a document counts if it has that digest.
        given = record.schemas.get(name)
        is_true = given is not None and _has_digest(given.document, digest)
        true.schemas[name] = Digested(digest, (given if given and is_true else true.schemas[name]).document)
    return true


def _has_digest(document: dict[str, Any], digest: str) -> bool:
    try:
        return digest_document(document) == digest
    except (ValueError, InputError):  # A number that canonical JSON cannot hold.
        return False


def latency_of(nanoseconds: list[int]) -> Latency:
    ordered = sorted(nanoseconds)
    ranks = (max(1, math.ceil(len(ordered) * percent / 100)) for percent in (0, 50, 95, 99, 100))
    return Latency(*(ordered[rank - 1] / 1e6 for rank in ranks))


def digested(document: dict[str, Any]) -> Digested:
    return Digested(digest_document(document), document)


@cache
def source_digest(package: Path = Path(__file__).parents[2]) -> str:
    """Of this gate, its sample, the core that it stands on, and the file that holds the version."""
    files = [package / "__init__.py"]
    for pattern in ("core/**/*.py", "plan/**/*.py", "plan/sample/*.yaml"):
        files += package.glob(pattern)
    return digest_document(
        {path.relative_to(package).as_posix(): digest_bytes(path.read_bytes()) for path in files}
    )
