"""Step 3 for a person's lane: `timing.py` is `cohort manual`, and `folder.py` their working folder."""
