studyVersion: 1
id: simulated
seed: 1
candidate:
  id: made-up-agent
  kind: agent
  model: made-up-model
baseline:
  id: manual
  kind: manual
strata:
- id: bug-fix
  minimum: 1
  primary: false
- id: feature
  minimum: 1
  primary: false
budgets:
  tokens: 400000
  usd: 1.5
assessors:
- id: harness
  kind: program
- id: reviewer-1
  kind: person
question: Nothing here happened. Every unit and receipt is made up.
constraints: ''
prices:
  models:
    made-up-model:
      input: 3
      output: 15
      cached: 0.3
  computePerHour: 0.1
  toolsPerAttempt: 0.01
prerequisites: []
combination: floors
thresholds: {}
windowDays: 14
criticalRegressionsAllowed: 0
reviewWeights:
  necessity: 1
  correctness: 1
  maintainability: 1
  compatibility: 1
  securityAndPrivacy: 1
  testStrength: 1
sources: []
synthetic: true
limits:
  seconds: 14400
  tokens: 2000000
  usd: 7.5
