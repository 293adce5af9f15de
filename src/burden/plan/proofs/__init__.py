"""`plan prove`: the record of a plan's commands, and what it shows."""
