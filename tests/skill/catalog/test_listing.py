"""Each rule of listing, against one request of the real program."""

import pytest

from burden.core.status import Status
from burden.skill.catalog.library import Entry
from burden.skill.catalog.listing import LISTINGS

from support.libraries import first_request, shown_in, skill_text

CASES = {
    "claude-code": (90, None, {"whole", "cut", "name only"}),
    "claude-code-200k": (20, "claude-haiku-4-5", {"whole", "name only"}),
    "codex": (300, None, {"name only", "dropped"}),
    "opencode": (10, None, {"whole"}),
    "gemini": (10, None, {"whole"}),
}


def made_up(number):
    name = f"s{number:03}-{'x' * (1 + number * 7 % 40)}"
    description = f"Job {number}: {'lorem ipsum ' * 200}"[: (70, 900, 310, 1700, 55)[number % 5]] + "."
    return Entry(name, name, Status.PASS, description)


@pytest.mark.parametrize("listing", LISTINGS, ids=lambda listing: listing.name)
def test_real_program_lists_a_library_as_predicted(listing):
    size, model, kinds = CASES[listing.name]
    entries = [made_up(number) for number in range(size)]
    files = {one.name: skill_text(one.name, one.description) for one in entries}
    request, predicted = first_request(listing.host, files, model), listing.of(entries)
    seen = {one.name: shown_in(request, one) for one in entries}
    assert seen == {name: line.shown for name, line in predicted.items()}
    assert set(seen.values()) == kinds
