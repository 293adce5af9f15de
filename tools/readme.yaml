# The README's own lines, which tests/test_readme.py runs with `burden scorecard run --literal`.
# A room allows no sandbox within it, so tests/test_docs.py runs the lines that need one.
protocolVersion: 1
id: burden
prompt: Follow "On your own work" in README.md. Install Burden, and try it on my-skills.
workspace: {git: ..}
allow: {network: [package-indexes]}
setup: mkdir my-skills && cp -r examples/csv-profiler my-skills
steps:
  - id: install
    run: pip install ".[documents]"
    pass: {command: pip install}
    command: burden --version
  - id: check-skills
    run: burden skill check my-skills/
    pass: {command: burden skill check}
  - id: draft-a-protocol
    run: burden scorecard init --from README.md -o protocol.yaml
    files: {protocol.yaml: {requiredTerms: [make demo]}}
  - id: compare-results
    run: burden cohort compare examples/cohort-results.csv
    pass: {command: burden cohort compare}
