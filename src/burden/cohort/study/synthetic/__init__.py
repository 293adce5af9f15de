"""Synthetic studies: one to learn with (`simulate`), and those that check the judge (`selfcheck`)."""
