"""The catalogue as a report."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, get_args

from burden.core.figures import Directory, Figure, Listed
from burden.core.findings import Finding, Rule, has_error
from burden.core.report import Figures, Report, Table, count
from burden.core.status import Status, pass_if, worst
from burden.core.table import cases_in
from burden.skill.catalog.library import Entry
from burden.skill.catalog.listing import LISTINGS, Shown
from burden.skill.catalog.rivals import Contest
from burden.skill.catalog.survey import Survey
from burden.skill.layers.verdict import excerpt
from burden.skill.layout import HOST_NAMES
from burden.skill.structure.hosts import hosts_of
from burden.skill.structure.secrets import redact

PROMPT_TAKEN = Rule(
    "CATALOG-PROMPT-TAKEN",
    "With its nearest rivals installed, a skill lost a prompt of its own suite to one of them in most runs.",
    "Say in both descriptions what sets the skills apart, or merge them..",
)
TRIALS_BLOCKED = Rule(
    "CATALOG-BLOCKED",
    "Trigger trials could not run to the end, so the hints are neither confirmed nor cleared.",
    "Supply what the message names, and run again. Completed trials are reused.",
    "warning",
)
_MOST_PAIRS, _MOST_NAMES = 25, 6
_CHARACTERS_PER_TOKEN = 4


class Tried(NamedTuple):
    contest: Contest
    host: str
    picks: Sequence[str | None]
    """The first skill that each run loaded."""

    @property
    def own(self) -> int:
        return self.picks.count(self.contest.skill.name)

    @property
    def takers(self) -> Counter[str]:
        return Counter(pick for pick in self.picks if pick and pick != self.contest.skill.name)

    @property
    def outcome(self) -> str:
        half = len(self.picks) / 2
        return "confirmed" if self.takers.total() > half else "cleared" if self.own > half else "undecided"


class Trials(NamedTuple):
    tried: Sequence[Tried]
    blocked: Sequence[Finding]
    is_fixture: bool


def catalog_report(survey: Survey, trials: Trials | None = None) -> Report:
    tried = trials.tried if trials else ()
    taken = [_taken(one) for one in tried if one.outcome == "confirmed"]
    blocked = trials.blocked if trials else ()
    statuses = [survey.checked.status, pass_if(not taken), *(Status.BLOCKED for _ in blocked)]
    # A prompt that its own skill did not win is no pass, though no rival won it either.
    statuses += [Status.NOT_TESTED for one in tried if one.outcome == "undecided"]
    errors = [one for one in survey.checked.findings if has_error([one])]
    skills, listings = _skills(survey), _listings(survey)
    data = {
        "skills": skills,
        "listings": listings,
        "copies": [{"part": one.part, "skills": [e.path for e in one.skills]} for one in survey.copies],
        "prompts": {
            "method": survey.method,
            "ranked": survey.rivals.ranked,
            "nameTheirSkill": sum(one.named for one in survey.listed),
            "skillsWithNone": sum(not one.prompts for one in survey.listed),
        },
        "contests": _contests(survey.rivals.contests, tried),
        **({"fixture": trials.is_fixture} if trials else {}),
    }
    rows = _rows(survey, skills)
    overview = Table(rows.columns, [row.cells for row in rows.rows])
    sections = [
        Figure("What the listing costs", _LISTING_NOTE, _listing_table(listings)),
        Figure("Skills that compete", _competition_note(survey), _pairs_table(survey.rivals.contests)),
        Figure("Trigger trials", "Each contested prompt, with its nearest rivals.", _trials_table(tried)),
        Figure("Near copies", "", _copies_table(survey)),
    ]
    directory = Figure("Skills", "Open a name for its details, and click a heading to sort.", rows, overview)
    return Report(
        "skill.catalog",
        worst(statuses),
        _headline(survey, trials),
        [*taken, *blocked, *errors, *survey.unread],
        data,
        [overview, *(one.body for one in sections if isinstance(one.body, Table))],
        grouped=True,
        figures=Figures(lambda: [sections[0], directory, *sections[1:]]),
        cases=[*(survey.checked.cases or ()), *cases_in([_trials_table(tried)])],
    )


def _headline(survey: Survey, trials: Trials | None) -> str:
    passed, rivals = sum(one.status is Status.PASS for one in survey.entries), survey.rivals
    text = f"{count(len(survey.entries), 'skill')}, {passed:,} well formed, "
    text += f"{count(len(survey.copies), 'group')} of near copies. "
    if not rivals.ranked:
        return text + "No trigger prompt could be ranked, so rivals go by descriptions alone."
    text += f"Another skill ranks first for {len(rivals.contests):,} of {count(rivals.ranked, 'prompt')}"
    if not (trials and trials.tried):
        return text + (": a hint, which --host puts to trial." if rivals.contests and not trials else ".")
    outcomes = sorted(Counter(one.outcome for one in trials.tried).items())
    model = " with a scripted model, a fixture" * trials.is_fixture
    return f"{text}. In trials{model}: {', '.join(f'{number:,} {name}' for name, number in outcomes)}."


def _taken(one: Tried) -> Finding:
    takers = ", ".join(f"`{name}`" for name, _ in one.takers.most_common())
    runs = f"{one.takers.total()} of {count(len(one.picks), 'run')}"
    message = f'On {one.host}, "{excerpt(redact(one.contest.prompt), 120)}" went to {takers} in {runs}.'
    return PROMPT_TAKEN.finding(message, one.contest.skill.file)


def _skills(survey: Survey) -> list[dict[str, Any]]:
    listed = {one.path for one in survey.listed}

    def described(entry: Entry) -> dict[str, Any]:
        findings, is_listed = survey.findings[entry.path], entry.path in listed
        faults = [(one.code, hosts_of(one)) for one in findings]
        nearest = survey.rivals.nearest.get(entry.name, []) if is_listed else []
        return {
            "name": entry.name,
            "path": entry.path,
            "status": entry.status.value,
            "description": redact(entry.description),
            "codes": sorted({one.code for one in findings}),
            "hosts": {host: sorted({code for code, hosts in faults if host in hosts}) for host in HOST_NAMES}
            if entry.description
            else None,
            "listing": {
                name: lines[entry.name].shown for name, lines in survey.listings.items() if is_listed
            },
            "nearest": [{"name": other.name, "score": round(score, 3)} for other, score in nearest],
        }

    return [described(entry) for entry in survey.entries]


def _listings(survey: Survey) -> list[dict[str, Any]]:
    described = []
    for listing in LISTINGS:
        lines = survey.listings[listing.name].values()
        characters, shown = sum(line.characters for line in lines), Counter(line.shown for line in lines)
        described.append(
            {
                "name": listing.name,
                "host": listing.host,
                "measuredOn": listing.version,
                "rule": listing.rule,
                "characters": characters,
                "estimatedTokens": round(characters / _CHARACTERS_PER_TOKEN),
                "shown": {kind: shown[kind] for kind in get_args(Shown)},
            }
        )
    return described


def _contests(contests: Sequence[Contest], tried: Sequence[Tried]) -> list[dict[str, Any]]:
    trials: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for one in tried:
        said = {"host": one.host, "picks": list(one.picks), "outcome": one.outcome}
        trials.setdefault((one.contest.skill.name, one.contest.prompt), []).append(said)
    return [
        {
            "skill": one.skill.name,
            "rival": one.rival.name,
            "prompt": redact(one.prompt),
            "rank": one.rank,
            "score": round(one.score, 3),
            "rivalScore": round(one.rival_score, 3),
            "trials": trials.get((one.skill.name, one.prompt), []),
        }
        for one in contests
    ]


def _rows(survey: Survey, skills: Sequence[dict[str, Any]]) -> Directory:
    lost: dict[str, list[Contest]] = {}
    for contest in survey.rivals.contests:
        lost.setdefault(contest.skill.path, []).append(contest)
    prompts, rows = {one.path: len(one.prompts) for one in survey.listed}, []
    for entry, skill in zip(survey.entries, skills, strict=True):
        contests, total = lost.get(entry.path, []), prompts.get(entry.path)
        troubled = [host for host, codes in (skill["hosts"] or {}).items() if codes]
        hosts = f"warnings on {'all' if len(troubled) == len(HOST_NAMES) else ', '.join(troubled)}"
        cells = (
            entry.name,
            entry.status,
            "unknown"
            if not skill["hosts"] or entry.status is not Status.PASS
            else hosts
            if troubled
            else "all",
            f"{len(entry.description):,}",
            f"{len(contests):,} of {total:,}" if total and entry.name in survey.rivals.nearest else "",
            skill["nearest"][0]["name"] if skill["nearest"] else "",
        )
        rows.append(Listed(cells, list(_details(skill, survey.findings[entry.path], contests))))
    return Directory(("Skill", "Status", "Hosts", "Characters", "Prompts lost", "Nearest"), rows)


def _details(skill: dict[str, Any], findings: Sequence[Finding], lost: Sequence[Contest]) -> Iterator[str]:
    yield from (skill["path"], skill["description"])
    shown = ", ".join(f"{name}: {kind}" for name, kind in skill["listing"].items())
    yield f"Listed as {shown}." if shown else "Not listed: it has no description, or another has its name."
    if skill["nearest"]:
        yield "Nearest: " + ", ".join(f"{one['name']} ({one['score']:.2f})" for one in skill["nearest"])
    yield from (f'More like {one.rival.name}: "{excerpt(redact(one.prompt), 300)}"' for one in lost)
    for code, number in Counter(one.code for one in findings).items():
        first = next(one for one in findings if one.code == code)
        yield f"{first.severity} {code}{f' ({number:,} places)' * (number > 1)}: {first.message}"


_LISTING_NOTE = (
    "In every request, with the whole library installed. Each rule was measured on the version named, "
    "and is applied here without running it. Tokens are estimated, at four characters each."
)


def _listing_table(listings: Sequence[dict[str, Any]]) -> Table:
    return Table(
        ("Listing", "Rule measured on", "Characters", "Tokens (est.)", *map(str.capitalize, get_args(Shown))),
        [
            (
                one["name"],
                one["measuredOn"],
                *(f"{n:,}" for n in (one["characters"], one["estimatedTokens"], *one["shown"].values())),
            )
            for one in listings
        ],
    )


def _competition_note(survey: Survey) -> str:
    return (
        f"A hint from {survey.method}, not a model's choice. Prompts that name their skill are left out. "
        "Each skill's details have all of its contested prompts."
    )


def _pairs_table(contests: Sequence[Contest]) -> Table:
    pairs: dict[tuple[str, str], list[Contest]] = {}
    for one in sorted(contests, key=lambda one: one.score - one.rival_score):
        pairs.setdefault((one.skill.name, one.rival.name), []).append(one)
    ordered = sorted(pairs.items(), key=lambda pair: -len(pair[1]))
    rows = [
        (*names, f"{len(own):,}", excerpt(redact(own[0].prompt), 100)) for names, own in ordered[:_MOST_PAIRS]
    ]
    if rest := ordered[_MOST_PAIRS:]:
        rows.append(
            (count(len(rest), "more pair"), "", f"{sum(len(own) for _, own in rest):,}", "See --json.")
        )
    return Table(("Prompts of", "Look more like", "Prompts", "Such as"), rows)


def _trials_table(tried: Sequence[Tried]) -> Table:
    return Table(
        ("Tried", "Outcome", "Own picks", "Went to", "Prompt"),
        [
            (
                f"{one.contest.skill.name} on {one.host}",
                {"confirmed": Status.FAIL, "cleared": Status.PASS}.get(one.outcome, Status.NOT_TESTED),
                f"{one.own} of {len(one.picks)}",
                ", ".join(one.takers),
                excerpt(redact(one.contest.prompt), 100),
            )
            for one in tried
        ],
    )


def _copies_table(survey: Survey) -> Table:
    def named(skills: Sequence[Entry]) -> str:
        are_distinct = len({one.name for one in skills}) == len(skills)
        names = ", ".join(one.name if are_distinct else one.path for one in skills[:_MOST_NAMES])
        return names + (f" and {len(skills) - _MOST_NAMES:,} more" if skills[_MOST_NAMES:] else "")

    return Table(("Near copies", "Alike in"), [(named(one.skills), one.part) for one in survey.copies])
