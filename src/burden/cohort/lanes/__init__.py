"""`cohort run`: the agents' lanes."""
