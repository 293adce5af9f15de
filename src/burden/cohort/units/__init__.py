"""Step 2, before the freeze: make the study's units from commits or Harbor tasks.

`adding.py` is `cohort add`. `verifier.py` runs a unit's hidden tests, here and on each lane's result.
"""
