"""What a receipt must satisfy before the ledger takes it."""

import re
from collections.abc import Callable, Collection, Iterator
from datetime import datetime
from functools import cache

from burden.cohort.ledger.receipts import UNCORRECTABLE, Attempt, Claim, Closure, Receipt, unit_of
from burden.cohort.ledger.store import KindAndUnit, receipt_id
from burden.cohort.study.model import Preregistration
from burden.cohort.study.rules import same_name
from burden.core.typed import suggest

_EMAIL = re.compile(r"[^\s@]@[^\s@.]+(\.[^\s@.]+)*\.[A-Za-z]{2,}(?![\w-])")
_ID_PREFIX = re.compile("sha256:[0-9a-f]{8,64}")
_NAMES_LISTED = 10


class RefusedError(Exception):
    """One field of a receipt is wrong. Whoever read the receipt knows its place."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(field, message)
        self.field = field
        self.message = message


class Admission:
    """Checks the receipts of one batch, in order."""

    def __init__(
        self,
        preregistration: Preregistration,
        units: set[str],
        in_ledger: Callable[[], dict[str, KindAndUnit]],
        now: datetime,
    ) -> None:
        self._frozen = preregistration
        self._units = units
        self._in_ledger = cache(in_ledger)
        self._now = now
        self._batch: dict[str, KindAndUnit] = {}
        self._places: dict[str, str] = {}

    def admit(self, receipt: Receipt, place: str) -> None:
        for check in (self._dates, self._references, self._correction, _consistency, _names):
            for field, message in check(receipt):
                raise RefusedError(field, message)
        name = receipt_id(receipt)
        if name in self._batch:
            message = (
                f"This is the same as {self._places[name]}, and the ledger keeps a receipt once. "
                "If it happened twice, give each its own `at` or `note`. If not, remove one."
            )
            raise RefusedError("", message)
        self._batch[name], self._places[name] = KindAndUnit(type(receipt), unit_of(receipt)), place

    def full_id(self, text: str) -> str:
        """Of the one earlier receipt whose id starts so."""
        prefix = "sha256:" + text.strip().lower().removeprefix("sha256:")
        if not _ID_PREFIX.fullmatch(prefix):
            raise RefusedError("corrects", "Give the `id` from the ledger, or its first 8 digits.")
        if prefix in self._in_ledger():
            return prefix
        found = {
            name for known in (self._in_ledger(), self._batch) for name in known if name.startswith(prefix)
        }
        if len(found) > 1:
            raise RefusedError("corrects", f"{len(found)} ids start with `{text}`. Give more of its digits.")
        if not found:
            raise RefusedError(
                "corrects", f"No earlier receipt has the id `{text}`. Look it up in the ledger."
            )
        return found.pop()

    def _dates(self, receipt: Receipt) -> Iterator[tuple[str, str]]:
        at, frozen_at = receipt.at or self._now, self._frozen.frozen_at
        if at < frozen_at:
            fix = "Check the time and its zone. Earlier results can only go to `burden cohort compare`."
            yield "at", f"{at.isoformat()} is before the freeze, at {frozen_at.isoformat()}. {fix}"
        if at > self._now:
            now = self._now.isoformat(timespec="seconds")
            yield "at", f"{at.isoformat()} is in the future: it is now {now}. Check the time and its zone."

    def _references(self, receipt: Receipt) -> Iterator[tuple[str, str]]:
        unit = unit_of(receipt)
        if unit is not None and unit not in self._units:
            yield "unit", f"{no_such_unit(unit, self._units)} Adding units makes a new cohort."
        people = [one.id for one in self._frozen.study.assessors if one.kind == "person"]
        for name in receipt.approved_by or ():
            if not any(same_name(name, person) for person in people):
                yield (
                    "approvedBy",
                    f"`{name}` is not a person among the study's assessors. {suggest(name, people)}",
                )
        if isinstance(receipt, Closure):
            listed = [prerequisite.id for prerequisite in self._frozen.study.prerequisites]
            if receipt.prerequisite not in listed:
                hint = suggest(receipt.prerequisite, listed)
                yield "prerequisite", f"The study has no prerequisite `{receipt.prerequisite}`. {hint}"

    def _correction(self, receipt: Receipt) -> Iterator[tuple[str, str]]:
        if receipt.corrects is None:
            return
        name = self.full_id(receipt.corrects)
        earlier = self._batch.get(name) or self._in_ledger()[name]
        kind = earlier.kind.__name__.lower()
        if earlier.kind in UNCORRECTABLE:
            yield "corrects", f"The `{kind}` receipt cannot be corrected: what was seen cannot be unseen."
        if earlier != KindAndUnit(type(receipt), unit_of(receipt)):
            what = f"That receipt is of the kind `{kind}`, for {earlier.unit or 'no one unit'}."
            yield "corrects", f"{what} A correction has the same kind and unit."
        if not receipt.note.strip():
            yield "note", "A correction says why. Add a `note`."


def no_such_unit(name: str, known: Collection[str]) -> str:
    hint = suggest(name, sorted(known))
    if len(known) > _NAMES_LISTED and not hint.startswith("Did"):
        hint = "Check its id."
    return f"`{name}` is not a preregistered unit. {hint}"


def _consistency(receipt: Receipt) -> Iterator[tuple[str, str]]:
    if isinstance(receipt, Claim) and receipt.verdict != "unreviewed" and receipt.assessor is None:
        yield "assessor", f"Name who judged the claim `{receipt.verdict}`, or mark it `unreviewed`."
    if not isinstance(receipt, Attempt):
        return
    if receipt.ended == "completed" and receipt.revision is None:
        yield (
            "revision",
            "A completed attempt names its exact result. Add it, or say how it `ended`.",
        )
    for part_name, part, whole_name, whole in (
        ("cachedTokens", receipt.cached_tokens, "inputTokens", receipt.input_tokens),
        ("reasoningTokens", receipt.reasoning_tokens, "outputTokens", receipt.output_tokens),
        ("faultSeconds", receipt.fault_seconds, "seconds", receipt.seconds),
        ("waitSeconds", receipt.wait_seconds, "seconds", receipt.seconds),
    ):
        if part is not None and whole is not None and part > whole:
            fix = f"If your source counts them apart, add it to `{whole_name}`."
            yield part_name, f"{part:,} is more than `{whole_name}`, {whole:,}, which includes it. {fix}"


def _names(receipt: Receipt) -> Iterator[tuple[str, str]]:
    for field in ("by", "verifier", "reviewer", "assessor"):
        name = getattr(receipt, field, None) or ""
        if "@" in name and _EMAIL.search(name):
            yield field, "This is an email address, and a ledger is never edited. Use a pseudonym."
