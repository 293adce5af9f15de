"""The body of SKILL.md: its instructions, and its sections on what it produces and on failure."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from burden.core.findings import Finding, Rule
from burden.skill.layout import SKILL_FILE

if TYPE_CHECKING:
    from burden.skill.structure.markdown import Heading

BODY_EMPTY = Rule(
    "BODY-EMPTY",
    "An agent that picks a skill with no instructions learns nothing from it.",
    "Write the instructions below the frontmatter.",
    under_spec="warning",
)
CONTRACT_MISSING = Rule(
    "CONTRACT-MISSING",
    "A skill that does not say what it produces, and what it does when it cannot, cannot be held to either.",
    "Add an `## Output format` section and an `## Error handling` section, each with content. "
    "If they are there under other headings, name those in the suite's `contracts`.",
    under_spec="off",
)


class _Contract(NamedTuple):
    subject: str
    example: str
    term: str
    """Counts anywhere among a heading's letters."""
    phrases: tuple[str, ...]
    """Ordinary words count only as the whole heading: `Report`, but not `Handle the report`."""


_CONTRACTS = {
    "output": _Contract(
        "its output",
        "Output format",
        r"^(expected|inputs?(and)?)?outputs?$|output(contract|format|requirement|structure)|requirementsforoutput",
        (
            r"((example|sample|expected|final|required|summary) )?(output|deliverable|report)s?",
            r"(expected|final) (result|summary|response|answer)s?|return values?",
            r"(inputs? (to |and )?)?outputs? (file|example|template|schema|spec|specification|artifact)s?",
            r"(final )?(report|reporting|response|result|return|answer|finding|deliverable)s? "
            r"(format|template|structure|layout)",
            r"(.+ and )?(present|report|return|deliver|write|generate|produce|emit)(ing)? (the |a )?(final )?"
            r"(results|findings|report|verdict|(handoff )?packet)",
            r"\w+ and (deliver|hand ?off)|deliver the (final|finished|outstanding) \w+",
            r"(interpreting|reading) (the )?(results|report|output)",
            r"what (you (ll |will )?get|comes back|(to|it|this skill) (produce|return|deliver)s?)( and .+)?",
            r"(success|completion) criteria|definition of done",
            r"outputs? (file spec(ification)?s?|layout|rules|guarantees|expectations|summary|report)",
            r"(outputs?|deliverables?) and (reports?|result files|final response)|.+ structure and output",
            r"(\w+ )?(report|hand ?off) (format|template)",
            r"(preferred )?response (shape|contract|requirements)",
            r"(artifacts?|files?) (produced|created|generated|to create)",
            r"what (it|this skill) (creates|writes)",
            r"report( back)? to the user|report in this format|reporting|(mandatory )?template structure",
            r"(present|report|deliver|generate|format|produc)(e|t?ing)? (the )?"
            r"(result|output)( to the user)?",
            r"(generate|produc(e|ing)|fill) (the |a )?(\w+ ){1,2}report( template)?",
        ),
    ),
    "failure": _Contract(
        "failure",
        "Error handling",
        r"failure(behaviou?r|mode|handling)|^(common|on)?failures?$|error(handling|recovery)|handl(e|ing)(error|failure)",
        (
            r"(.+ and )?troubleshooting( guide| tips| common \w+| and .+)?",
            r"(common|known) (issues|problems|errors)( and (solutions|fixes|workarounds))?",
            r"(on |edge cases and )?errors?( and (edge cases|recovery|fixes|fallbacks))?",
            r"(error|failure|stop) (cases|conditions)|(error|failure) (patterns|taxonomy)",
            r"(common |quick )?(error|failure) (patterns|modes|classes|diagnosis|signatures|reference)",
            r"(error|recovery|debugging) (playbook|workflow|checklist|troubleshooting)|common \w+ errors",
            r"troubleshooting (matrix|workflows?)|debugging|escalat(e|ion)",
            r"fallbacks?( behaviou?r| strategy)?",
            r"handling (\w+ (errors|failures)|(unclear|ambiguous) \w+)|(\w+ )?unavailability( \w+)?",
            r"when to (stop|abandon|escalate|give up)( and .+| the approach)?",
            r"(what to do )?(if|when) (?!to )(\w+ ){0,4}"
            r"(fails?|go(es)? wrong|stuck|blocked|unavailable|not (available|found|installed))",
        ),
    ),
}
_NUMBERING = r"^\W*((step|phase|stage) +\w{1,3}\b|\d[\d.]*[a-z]?\b)"


def empty_body(body: str | None, first_line: int) -> Iterator[Finding]:
    if body is not None and not any(
        line.strip() and not line.startswith("#") for line in _outside_comments(body)
    ):
        yield BODY_EMPTY.finding(
            "There are no instructions after the frontmatter.", SKILL_FILE, first_line - 1
        )


def _outside_comments(body: str) -> Iterator[str]:
    first, *commented = body.split("<!--")
    for part in (first, *(piece.partition("-->")[2] for piece in commented)):
        yield from part.split("\n")


def missing_contract(body: str | None, first_line: int, named: Mapping[str, str] = {}) -> Iterator[Finding]:
    """`named` gives the heading of a contract, and then no other heading will do."""
    if body is None:
        return
    # Most checks never load the Markdown parser.
    from burden.skill.structure.markdown import headings, tagged_sections

    found = headings(body)
    # All of the document lies under its title, so that says nothing of any one section.
    title = found[0] if [h for h in found if h.level == 1] == found[:1] != [] else None
    found += tagged_sections(body)
    for key, contract in _CONTRACTS.items():
        taken = [_plain(text) for other, text in named.items() if other != key]
        if key in named:
            same = [h for h in found if _plain(h.text) == _plain(named[key])]
            sections = [h for h in same if h is not title and _plain(h.text) not in taken]
            fault = "which is not a heading here"
            if same:
                fault = "which it also names for the other contract" if same != [title] else "the title"
            message = (
                f"For the section on {contract.subject}, `contracts.{key}` names `{named[key]}`, {fault}."
            )
            fix = f"Give `contracts.{key}` the heading of a section of its own, as {SKILL_FILE} spells it."
        else:
            sections = [h for h in found if _states(contract, h, h is title) and _plain(h.text) not in taken]
            message = f"There is no section on {contract.subject}."
            fix = (
                f"Add a section such as `## {contract.example}`. "
                f"If it has another heading, name that in the suite: `contracts: {{{key}: HEADING}}`."
            )
        if not sections:
            yield CONTRACT_MISSING.finding(message, SKILL_FILE, fix=fix)
        elif not any(heading.has_content for heading in sections):
            message = f"The section `{sections[0].text}` is empty."
            yield CONTRACT_MISSING.finding(
                message, SKILL_FILE, first_line + sections[0].line - 1, fix="Fill it in."
            )


def _states(contract: _Contract, heading: "Heading", is_title: bool) -> bool:
    text = heading.text.lower()
    if re.search(contract.term, re.sub(r"^\W*(step|phase)\b|[^a-z]", "", text)):
        return True
    # What stands in brackets is an aside, unless it is a condition: `Manual testing (if the scan fails)`.
    main, _, aside = re.sub(_NUMBERING, "", text[:200]).replace("&", " and ").partition("(")
    parts = (main, aside) if aside.startswith(("if ", "when ")) else (main,)
    pattern = "|".join(contract.phrases)
    return not is_title and any(re.fullmatch(pattern, " ".join(re.findall(r"\w+", part))) for part in parts)


def _plain(heading: str) -> str:
    """A heading is the same with or without its `##`, its emphasis and its capitals."""
    text = unicodedata.normalize("NFKC", heading).casefold()
    return " ".join(re.sub(r"^\s*#+ |[*`<>]", "", text).replace("_", " ").split())
