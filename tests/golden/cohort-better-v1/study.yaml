studyVersion: 1
id: made-up-comparison
seed: 1
synthetic: true
decides: no-worse
margin: 0.1
looks: [8, 14]
conditions: {timePerSolved: 3}
candidate: {id: new, kind: agent, model: made-up-2, trainingCutoff: 2025-01-01}
baseline: {id: old, kind: agent, model: made-up-1}
limits: {seconds: 100}
