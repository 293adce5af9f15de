"""Assertions on what a run left behind, for a suite's `expect` and a protocol's `steps`."""
