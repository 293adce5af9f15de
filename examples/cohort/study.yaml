# Made up, as are the units and the receipts. `synthetic: true` says so in every report.
studyVersion: 1
id: billing-pilot
question: Can the agent take the billing service's small tickets?
seed: 41
synthetic: true

candidate:
  id: ticket-agent
  kind: agent
  model: example-model
  settings: {harness: in-house 0.9, maxTurns: 40}
baseline:
  id: on-call-engineer
  kind: manual
constraints: Change no public interface, and add no dependency.

strata:
  - {id: bug-fix, minimum: 5}
  - {id: feature, minimum: 3}

budgets: {tokens: 600000, usd: 2}
limits: {seconds: 7200, tokens: 1800000, usd: 6}
prices:
  models:
    example-model: {input: 3, output: 15, cached: 0.3}
  computePerHour: 0.12
  toolsPerAttempt: 0

assessors:
  - {id: ci, kind: program}
  - {id: reviewer-1, kind: person}
  - {id: claim-checker, kind: model}

prerequisites:
  - {id: oracles-hidden, statement: Neither lane can reach an oracle., status: admitted}
