"""A plan held to its repository: the files that it changes, and what its commands run."""
