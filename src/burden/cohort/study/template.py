"""A starting study. What only its owner can know is a blank, and a study with a blank cannot be read."""

import json
from collections.abc import Iterator
from typing import Any

from burden.cohort.study.layout import STUDY_FILE, UNITS_FILE
from burden.cohort.study.model import Study
from burden.cohort.study.units_table import units_bytes
from burden.core.documents import Document, Steps, json_bytes
from burden.core.editor_schemas import schema_comment
from burden.core.findings import json_pointer
from burden.core.typed import schema_of

SCHEMA_FILE = "burden-study.schema.json"
BLANK = "FILL-IN"

_STUDY = """\
{schema}
# `burden cohort freeze` seals this file. Replace each blank, written in capitals, before then.
studyVersion: 1
id: {name}
question: Does the candidate beat the baseline on this work?
seed: {seed}   # draws the lane order and every bootstrap

# The exact configuration of the agent on trial.
candidate:
  id: candidate
  kind: agent
  host: {blank}      # such as claude-code; `burden hosts` lists them
  version: {blank}   # of the host, in quotes; `burden cohort run` refuses any other
  model: {blank}
  # settings: {{temperature: 0}}   # whatever else defines it, if another harness runs it

# A person, or another agent: `kind: agent`, with the same keys as above.
# Your own program is `host: command` with `command: [python3, agent.py]`, and paths start here.
baseline:
  id: manual
  kind: manual

# constraints: Change no public interface.   # given to both lanes, with each brief

# Each unit in {units} names one. With `primary: true`, it needs 200 units and every floor by itself.
strata:
  - {{id: all, minimum: 200}}

# For one unit of the candidate's, over all its attempts.
budgets:
  tokens: {blank}
  usd: {blank}

# The most that one such unit may take. `burden cohort run` stops it there, and the verdict allows for a unit
# that takes it all, so a loose limit needs more units. Set seconds to about 8 times the baseline's mean.
# Left out, they are 3600 seconds (600 against an agent), and 5 times each budget.
# limits: {{seconds: 3600, tokens: 2000000, usd: 10}}

# A leg with no price here needs its cost in each receipt. `burden cohort run` knows only the model's,
# so set computePerHour and toolsPerAttempt, to 0 if they are free.
# prices:
#   models:
#     your-model: {{input: 3, output: 15, cached: 0.3}}   # US dollars for a million tokens
#   computePerHour: 0.1
#   toolsPerAttempt: 0

# Whoever verifies, reviews or judges claims. `burden cohort run` needs burden. Give people pseudonyms.
assessors:
  - {{id: burden, kind: program}}
  - {{id: reviewer-1, kind: person}}

# An open one means HOLD.
# prerequisites:
#   - {{id: oracles-hidden, statement: Neither lane can reach an oracle., status: open}}

# Or floors-and-targets, with which a missed target also means HOLD.
combination: floors

# These can only be tightened.
# thresholds:
#   verifiedSuccess: {{target: 0.95, floor: 0.85}}
# windowDays: 14

# sources: [protocol.md]   # further files to seal
"""


def starting_files(name: str, seed: int) -> dict[str, bytes]:
    quoted = json.dumps("".join(filter(str.isprintable, name)).strip() or "study", ensure_ascii=False)
    text = _STUDY.format(
        schema=schema_comment(SCHEMA_FILE), name=quoted, seed=seed, blank=BLANK, units=UNITS_FILE
    )
    return {STUDY_FILE: text.encode(), UNITS_FILE: units_bytes([]), SCHEMA_FILE: json_bytes(schema_of(Study))}


def refuse_blanks(document: Document) -> None:
    if blanks := list(_blanks(document.value, ())):
        others = ", ".join(json_pointer(*steps) for steps in blanks[1:])
        message = f"Replace {BLANK} with your own value." + (f" Do the same at {others}." if others else "")
        raise document.error(blanks[0], message)


def _blanks(value: Any, steps: Steps) -> Iterator[Steps]:
    if value == BLANK:
        yield steps
    elif isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _blanks(child, (*steps, step))
