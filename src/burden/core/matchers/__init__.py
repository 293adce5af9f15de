"""One language for what an agent did, read from its events in the same way on every host."""
