"""The cohort gate: does this agent beat the baseline on preregistered, paired work?

Its folders are the user's steps: 1 `study`, 2 `units`, 3 `lanes`, 4 `ledger` and 5 `verdict`.
`compare` stands apart: it explores results that already exist, and gives no verdict.
"""
