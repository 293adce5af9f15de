"""`cohort manual`: a person's lane."""
