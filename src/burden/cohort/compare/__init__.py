"""Outside the five steps: an exploratory comparison of results that already exist (`compare`)."""
