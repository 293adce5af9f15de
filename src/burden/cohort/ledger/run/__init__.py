"""Step 4: the commands that add to a ledger, and so need the clock or Git."""
