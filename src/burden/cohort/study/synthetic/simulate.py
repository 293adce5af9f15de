"""A synthetic study and its receipts, to learn with. The same seed gives the same ones."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from statistics import NormalDist
from typing import Literal, NamedTuple

from burden.cohort.ledger.receipts import (
    Attempt,
    Claim,
    Intervention,
    Merge,
    Observation,
    Receipt,
    Revert,
    Review,
    Verification,
)
from burden.cohort.ledger.store import Writer
from burden.cohort.study import model
from burden.cohort.study.folder import write_study
from burden.cohort.study.freezing import build_preregistration, write_frozen
from burden.cohort.study.model import LANES, LaneName, Preregistration, Study, Unit
from burden.cohort.study.order import lanes_in_order
from burden.cohort.study.thresholds import LEAST_UNITS
from burden.core.digests import digest_bytes
from burden.core.errors import InputError
from burden.core.folders import scratch_folder

MOST_UNITS = 20_000
_BATCH = 10_000
FROZEN_AT = datetime(2025, 1, 6, 9, tzinfo=UTC)
OBSERVED_AT = FROZEN_AT + timedelta(days=40)
"""Every window has passed by then."""
CHECKS = ["lint", "unit-tests"]

_WORKING = timedelta(days=20)
_STRATA = ("bug-fix", "feature", "bug-fix", "refactor", "feature", "bug-fix")
_CLAIMS = ("I changed only the files that the brief names.", "The checks pass.", "One revert undoes it.")


class FaultRates(NamedTuple):
    """For one unit, or one claim."""

    failure: float = 0.06
    retry: float = 0.12
    intervention: float = 0.06
    revert: float = 0.005
    unsupported_claim: float = 0.01


NO_FAULTS = FaultRates(0, 0, 0, 0, 0)


def simulate(folder: Path, units: int, seed: int) -> str:
    """Returns the preregistration's digest."""
    if not 1 <= units <= MOST_UNITS:
        raise InputError("USAGE", f"--units takes a number from 1 to {MOST_UNITS:,}.")
    if not 0 <= seed <= 10**15:
        raise InputError("USAGE", "--seed takes a number from 0 to 10^15.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError("FILE-EXISTS", "Something is already here. Name a new or empty folder.", folder)
    with scratch_folder(folder) as scratch:
        digest = _write(scratch, units, seed)
        for path in list(scratch.iterdir()):
            path.rename(folder / path.name)
    return digest


def _write(folder: Path, units: int, seed: int) -> str:
    write_study(folder, *synthetic_study(units, seed))
    frozen = build_preregistration(folder, FROZEN_AT)
    digest = write_frozen(folder, frozen)
    writer, receipts = Writer(folder, digest), synthetic_receipts(frozen, FaultRates())
    while batch := list(islice(receipts, _BATCH)):
        writer.append(batch, OBSERVED_AT)
    return digest


class _SeededRandom:
    def __init__(self, seed: int, name: str) -> None:
        self._state = f"{seed}:{name}".encode()

    def uniform(self) -> float:
        self._state = hashlib.sha256(self._state).digest()
        return (int.from_bytes(self._state[:6]) + 0.5) / 2**48

    def log_normal(self, median: float, spread: float) -> float:
        """Cut at three deviations so that all work ends before the observation."""
        return median * math.exp(spread * max(-3, min(3, NormalDist().inv_cdf(self.uniform()))))


def synthetic_study(size: int, seed: int) -> tuple[Study, list[Unit], model.Design]:
    checks, units = model.digest_of_checks(CHECKS), []
    for index in range(size):
        name, stratum = f"task-{index + 1:03}", _STRATA[index % len(_STRATA)]
        base, brief, oracle = (digest_bytes(f"{seed}:{name}:{part}".encode()) for part in range(3))
        units.append(Unit(name, f"author-{index % 7 + 1}", stratum, base, brief, oracle, checks, 3))
    sizes = Counter(unit.stratum for unit in units)
    study = Study(
        study_version=1,
        id="simulated",
        seed=seed,
        question="Nothing here happened. Every unit and receipt is made up.",
        candidate=model.Lane("made-up-agent", "agent", model="made-up-model"),
        baseline=model.Lane("manual", "manual"),
        strata=[model.Stratum(name, max(1, held * 3 // 4)) for name, held in sizes.items()],
        budgets=model.Budgets(400_000, 1.5),
        prices=model.Prices({"made-up-model": model.ModelPrice(3, 15, 0.3)}, 0.1, 0.01),
        assessors=[model.Assessor("harness", "program"), model.Assessor("reviewer-1", "person")],
        synthetic=True,
        limits=model.StatedLimits(4 * 3600, 2_000_000, 7.5),
    )
    return study, units, model.Design(1, "Made up. No chance was worked out.", LEAST_UNITS, 0, {}, seed)


def synthetic_receipts(frozen: Preregistration, rates: FaultRates) -> Iterator[Receipt]:
    """Each has the origin that the study claims. A control's study claims to be real."""
    origin: Literal["synthetic", "real"] = "synthetic" if frozen.study.synthetic else "real"
    configuration = model.configuration_digest(frozen.study.candidate)
    for index, unit in enumerate(frozen.units):
        start = FROZEN_AT + timedelta(seconds=index * _WORKING.total_seconds() // len(frozen.units))
        for receipt in _UnitTimeline(frozen, unit, rates, configuration, start).receipts():
            receipt.origin = origin
            yield receipt
    yield Observation(at=OBSERVED_AT, by="reviewer-1", looked_for=["reverts", "defects"], origin=origin)


class _UnitTimeline:
    def __init__(
        self, frozen: Preregistration, unit: Unit, rates: FaultRates, configuration: str, start: datetime
    ) -> None:
        self.frozen, self.unit, self.rates, self.configuration = frozen, unit, rates, configuration
        self.now, self.random = start, _SeededRandom(frozen.study.seed, unit.id)
        self.inputs = model.inputs_digest(frozen.study, unit)
        self.size = self.random.log_normal(1, 0.6)
        self.passes = {lane: self.random.uniform() >= rates.failure for lane in LANES}

    def receipts(self) -> Iterator[Receipt]:
        name, random = self.unit.id, self.random
        for lane in lanes_in_order(self.frozen, name):
            yield from self._agent() if lane == "candidate" else self._person()
            yield self._verification(lane)
        at, revision = self._after(3600), self._revision("candidate")
        typical = 0.05 if self.passes["candidate"] else 0.25
        scores = {
            part: round(max(0, 1 - random.log_normal(typical, 0.7)), 2)
            for part in model.Weights.__struct_fields__
        }
        yield Review(at=at, unit=name, revision=revision, reviewer="reviewer-1", regression="none", **scores)  # type: ignore[arg-type]
        for text in _CLAIMS:
            claim = Claim(at=at, unit=name, text=text, verdict="unsupported", assessor="reviewer-1")
            if random.uniform() >= self.rates.unsupported_claim:
                claim.verdict, claim.evidence = "supported", "transcript"
            yield claim
        if self.passes["candidate"]:
            yield Merge(at=self._after(3600), unit=name)
            if random.uniform() < self.rates.revert:
                yield Revert(at=self._after(3 * 86400), unit=name)

    def _agent(self) -> Iterator[Receipt]:
        name, random, agent = self.unit.id, self.random, self.frozen.study.candidate
        tries, is_helped = (
            1 + (random.uniform() < self.rates.retry),
            random.uniform() < self.rates.intervention,
        )
        for number in range(1, tries + 1):
            seconds, is_last = round(random.log_normal(1200 * self.size, 0.5)), number == tries
            tokens = round(random.log_normal(160_000 * self.size, 0.4))
            yield Attempt(
                at=self._after(seconds),
                unit=name,
                lane="candidate",
                by=agent.id,
                inputs=self.inputs,
                seconds=seconds,
                attempt=number,
                final=is_last,
                ended="completed" if is_last else "crashed",
                revision=self._revision("candidate") if is_last else None,
                configuration=self.configuration,
                interventions=int(is_helped and is_last),
                model=agent.model,
                input_tokens=tokens,
                cached_tokens=tokens // 2,
                output_tokens=tokens // 12,
                checks=list(CHECKS),
            )
        if is_helped:
            yield Intervention(
                at=self.now, unit=name, by="operator-1", minutes=round(random.log_normal(4, 0.5), 1)
            )

    def _person(self) -> Iterator[Receipt]:
        seconds = round(self.random.log_normal(2700 * self.size, 0.5))
        yield Attempt(
            at=self._after(seconds),
            unit=self.unit.id,
            lane="baseline",
            by=f"engineer-{1 + int(self.random.uniform() * 5)}",
            inputs=self.inputs,
            seconds=seconds,
            revision=self._revision("baseline"),
        )

    def _verification(self, lane: LaneName) -> Verification:
        seconds = round(self.random.log_normal(90, 0.3))
        return Verification(
            at=self._after(seconds),
            unit=self.unit.id,
            lane=lane,
            revision=self._revision(lane),
            verifier="harness",
            oracle=self.unit.oracle,
            criteria_passed=self.unit.criteria - (not self.passes[lane]),
            accepted=self.passes[lane],
            seconds=seconds,
            required_checks=list(CHECKS) if lane == "candidate" else None,
        )

    def _revision(self, lane: LaneName) -> str:
        return f"{self.unit.id}-{lane}"

    def _after(self, seconds: int) -> datetime:
        self.now += timedelta(seconds=seconds)
        return self.now
