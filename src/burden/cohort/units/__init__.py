"""A unit's material: making it from a commit or a Harbor task, and verifying a tree against it."""
