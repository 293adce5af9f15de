"""A library of skills, seen as a whole."""
