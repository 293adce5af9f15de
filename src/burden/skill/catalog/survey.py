"""All that a catalogue knows of a library without running anything."""

from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from burden.core.findings import Finding
from burden.core.report import Report
from burden.core.status import Status
from burden.skill.catalog.library import Entry, read_entry
from burden.skill.catalog.listing import LISTINGS, Line, Listing
from burden.skill.catalog.rivals import Copies, Rivals, find_rivals, near_copies
from burden.skill.catalog.similarity import Embed
from burden.skill.check import check
from burden.skill.structure.hosts import HOST_ENCODING, HOST_REFUSES, hosts_of


class Survey(NamedTuple):
    checked: Report
    entries: list[Entry]
    listed: list[Entry]
    """Those that a host can list: they have a description, and each is the first of its name."""
    findings: dict[str, list[Finding]]
    """Of `check`, by the skill's path."""
    unread: list[Finding]
    listings: dict[str, dict[str, Line]]
    """By the names of the listing and of the skill."""
    copies: list[Copies]
    rivals: Rivals
    method: str


def survey(
    path: Path,
    policy: Path | None = None,
    embed: Embed | None = None,
    map_skills: Callable[..., Iterable[Any]] = map,
) -> Survey:
    def read(skill: dict[str, str]) -> tuple[Entry, list[Finding]]:
        faults: list[Finding] = []
        return read_entry(Entry(skill["name"], skill["path"], Status(skill["status"])), faults), faults

    checked = check([path], "spec", policy, map_skills=map_skills)
    results = list(map_skills(read, checked.data["skills"]))
    entries = [entry for entry, _ in results]
    first: dict[str, Entry] = {}
    for entry in entries:
        if entry.description:
            kept = first.setdefault(entry.name, entry)
            # Of several copies, often only one has the suite.
            first[entry.name] = kept._replace(
                prompts=list(dict.fromkeys([*kept.prompts, *entry.prompts])),
                named=max(kept.named, entry.named),
            )
    listed, findings = list(first.values()), _by_skill(checked.findings, entries)

    def lines(listing: Listing) -> dict[str, Line]:
        loaded = [one for one in listed if not _is_refused(listing.host, findings[one.path])]
        return {one.name: Line("dropped") for one in listed} | listing.of(loaded)

    return Survey(
        checked,
        entries,
        listed,
        findings,
        list(dict.fromkeys(fault for _, faults in results for fault in faults)),
        {listing.name: lines(listing) for listing in LISTINGS},
        near_copies(entries) if entries else [],
        find_rivals([one for one in listed if not one.switches], embed),
        "TF-IDF and MiniLM" if embed else "TF-IDF",
    )


def _is_refused(host: str, findings: Iterable[Finding]) -> bool:
    return any(
        one.code in (HOST_ENCODING.code, HOST_REFUSES.code) and host in hosts_of(one) for one in findings
    )


def _by_skill(findings: Iterable[Finding], entries: Iterable[Entry]) -> dict[str, list[Finding]]:
    found: dict[str, list[Finding]] = {entry.path: [] for entry in entries}
    for finding in findings:
        place = PurePosixPath(finding.path or "")
        if folder := next((one for one in map(str, (place, *place.parents)) if one in found), None):
            found[folder].append(finding)
    return found
