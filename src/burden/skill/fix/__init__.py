"""`burden skill check --fix` and `--diff`: the findings that have one right answer."""
