"""Programs that run in the sandbox, on its `python3`. That may be as old as 3.9, and has no Burden."""
