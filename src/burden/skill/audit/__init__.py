"""`skill audit`: what a skill can do, read from its files. Nothing is run."""
