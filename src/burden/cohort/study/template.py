"""A starting study. What only its owner can know is a blank, and a study with a blank cannot be read."""

import json
from collections.abc import Iterator
from typing import Any

from burden.cohort.study.layout import STUDY_FILE, UNITS_FILE
from burden.cohort.study.model import Study
from burden.cohort.study.thresholds import LEAST_UNITS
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
_NOTES = {
    "seed": "Draws the order of the units and lanes.",
    "candidate": "The agent on trial. `burden cohort run` refuses any other version of its host.",
    "budgets": "For one unit of the candidate's, over all its attempts.",
    "limits": "The most that one unit may take. `burden cohort run` stops it there.",
    "prices": "If a host reports no cost, add models: {NAME: {input: 3, output: 15, cached: 0.3}}, "
    "in US dollars\n# for a million tokens.",
}


def starting_files(name: str, seed: int, stated: dict[str, Any] | None = None) -> dict[str, bytes]:
    """`stated` has the lanes, and any keys that say what the study decides. With it there is no blank."""
    name = "".join(filter(str.isprintable, name)).strip() or "study"
    schema = schema_comment(SCHEMA_FILE)
    if stated:
        text = f"{schema}\n# `burden cohort freeze` seals this file.\n{_complete(name, seed, stated)}"
    else:
        quoted = json.dumps(name, ensure_ascii=False)
        text = _STUDY.format(schema=schema, name=quoted, seed=seed, blank=BLANK, units=UNITS_FILE)
    return {STUDY_FILE: text.encode(), UNITS_FILE: units_bytes([]), SCHEMA_FILE: json_bytes(schema_of(Study))}


def _complete(name: str, seed: int, stated: dict[str, Any]) -> str:
    promotes = stated.get("decides", "promote") == "promote"
    people = [{"id": "reviewer-1", "kind": "person"}] if promotes else []
    # PROMOTE allows for a unit that takes its whole limit, so such a study keeps the tighter default.
    limits = {} if promotes else {"limits": {"seconds": 1800, "tokens": 10_000_000, "usd": 10}}
    study = {
        "studyVersion": 1,
        "id": name,
        "seed": seed,
        **stated,
        "strata": [{"id": "all", "minimum": LEAST_UNITS if promotes else 1}],
        "budgets": {"tokens": 2_000_000, "usd": 2},
        **limits,
        "prices": {"computePerHour": 0, "toolsPerAttempt": 0},
        "assessors": [{"id": "burden", "kind": "program"}, *people],
    }
    return "".join(
        (f"\n# {_NOTES[key]}\n" if key in _NOTES else "") + yaml_text({key: value})
        for key, value in study.items()
    )


def yaml_text(value: Any) -> str:
    import yaml
    import yamlcore

    text: str = yaml.dump(value, Dumper=yamlcore.CoreDumper, sort_keys=False, width=10**6)
    return text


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
