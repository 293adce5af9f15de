"""Step 3, after the freeze: run both lanes on each unit.

`run.py` is `cohort run`, for agents. `manual/` is `cohort manual`, for people.
"""
