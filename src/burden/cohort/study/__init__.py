"""Step 1: write a study, size it and freeze it (`init`, `design`, `freeze`)."""
