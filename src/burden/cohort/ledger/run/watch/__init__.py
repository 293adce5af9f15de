"""`cohort watch`: what became of each merged result."""
