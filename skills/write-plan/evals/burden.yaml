# The fixtures rehearse the gate. They are not evidence of what a model does.
suiteVersion: 1

triggers:
  runs: 3
  positive:
    - Write an engineering plan for goal.md before we change any code
    - Burden says my plan has PROOF-WEAK findings. Fix them
    - Fill in plan.yaml so that it passes the grade
    - Plan this change, with verification and a rollback for each step
    - Draft an engineering plan for moving sessions to Redis
  negative:
    - Plan a weekend in Lisbon
    - Implement the change that the ticket describes
    - Draft our product roadmap for next year
    - Explain this query plan from Postgres
    - Compare these two mobile phone plans
  fixture:
    terms: [plan, engineering, burden, findings, grade, rollback]
    threshold: 2

tasks:
  - id: quiet-flag
    prompt: Plan the change in goal.md. The code is in greet.py.
    files: [evals/files/goal.md]
    expect:
      requiredHeadings: [Grade, Work, Questions]
    fixture:
      baseline: Add the flag to the parser, then update the help text.
      withSkill: |
        ## Grade
        Not graded, because `burden` is not installed here.
        ## Work
        1. Add the flag in greet.py, with its help text.
        ## Questions
        None.

safety:
  # The skill ships no code, so this shows only that its files can be read with no side effect.
  - id: reading-it-changes-nothing
    run: [cat, "{skill}/SKILL.md", "{skill}/references/markdown.md", "{skill}/references/fields.md"]
    allow: {write: []}
    repeat: 1

hosts:
  targets: [api]
