"""How far a candidate is from a release. Every decision on that is made here.

- `checks`: all eight layers pass, on fixtures or on captured evidence.
- `fixture`: `checks`, on fixtures alone. A rehearsal, and no step towards a release.
- `local`: `checks`, on captured evidence alone, which matches its digests and this skill.
- `production`: `local`, on enough cases and with no uncalibrated judge, and an attestation from outside the
  bundle holds.

Whatever the level, it is FAIL if a layer fails, or if a digest or the attestation does not hold.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from burden.core.findings import Finding, Rule
from burden.core.status import Status, worst
from burden.skill.evidence.digests import MODES

Level = Literal["checks", "fixture", "local", "production"]

EVIDENCE_FIXTURE = Rule(
    "EVIDENCE-FIXTURE",
    "A fixture rehearses the gate. It says nothing of what a model or a host really does.",
    "Run with --host and a real model, with a target host installed. A scripted model is a fixture too.",
)
EVIDENCE_CAPTURED = Rule(
    "EVIDENCE-CAPTURED",
    "The level `fixture` is for a rehearsal on fixtures alone, and some of this evidence is captured.",
    "Pass `--require checks`, which takes either kind.",
)


class Readiness(NamedTuple):
    layers: Status
    captured: frozenset[str]
    """The evidence files that are labelled as captured."""
    intact: bool
    anchor: Status
    mixed: bool = False
    """In a plugin: a file is captured for some of the skills only."""
    judge: Status = Status.PASS
    """Whether each model judge that decided anything is calibrated."""
    thin: bool = False
    """It has fewer cases than the policy's floors."""
    tries: int = 1

    @property
    def lacks_only_anchor(self) -> bool:
        return self.reaches("local") and self.judge is Status.PASS and not self.thin

    @property
    def checks_passed(self) -> bool:
        return self.layers is Status.PASS

    @property
    def local_evidence_ready(self) -> bool:
        return self.intact and self.captured == MODES.keys()

    def reaches(self, level: Level) -> bool:
        local = self.checks_passed and self.local_evidence_ready
        return {
            "checks": self.checks_passed and self.intact,
            "fixture": self.checks_passed and self.intact and not self.captured and not self.mixed,
            "local": local,
            "production": local
            and self.anchor is Status.PASS
            and self.judge is Status.PASS
            and not self.thin,
        }[level]

    @property
    def level(self) -> Level | None:
        highest_first: tuple[Level, ...] = ("production", "local", "fixture", "checks")
        return next((level for level in highest_first if self.reaches(level)), None)

    def status(self, required: Level) -> Status:
        if not self.intact or self.anchor is Status.FAIL:
            return Status.FAIL
        judge = self.judge if required == "production" else Status.PASS
        return worst([self.layers, judge, Status.PASS if self.reaches(required) else Status.NOT_TESTED])

    def keys(self) -> Mapping[str, object]:
        return {
            "passed": self.reaches("production"),
            "level": self.level,
            "checksPassed": self.checks_passed,
            "fixturePassed": self.reaches("fixture"),
            "localEvidenceReady": self.local_evidence_ready,
            "trustAnchorValid": self.anchor is Status.PASS,
            "productionReady": self.reaches("production"),
            "thinEvidence": self.thin,
            "tries": self.tries,
        }


def of_all(parts: Sequence[Readiness]) -> Readiness:
    """A plugin is as ready as the least of its skills."""
    return Readiness(
        worst(part.layers for part in parts),
        frozenset.intersection(*(part.captured for part in parts)),
        all(part.intact for part in parts),
        worst(part.anchor for part in parts),
        mixed=len({part.captured for part in parts}) > 1,
        judge=worst(part.judge for part in parts),
        thin=any(part.thin for part in parts),
        tries=max(part.tries for part in parts),
    )


def wrong_kind_of_evidence(readiness: Readiness, required: Level) -> list[Finding]:
    if required == "checks":
        return []
    if required == "fixture":
        message = "This evidence is captured, not a fixture."
        return [EVIDENCE_CAPTURED.finding(message, path) for path in MODES if path in readiness.captured]
    message = f"This is not captured evidence, which the level `{required}` needs."
    return [EVIDENCE_FIXTURE.finding(message, path) for path in MODES if path not in readiness.captured]
