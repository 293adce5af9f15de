# For `burden cohort mine` and `add`. Each unit keeps the commands that it was admitted with.
recipeVersion: 1
prepare: python3 -m venv "$BURDEN_ENV" && pip install --quiet pytest -e .
test: python3 -m pytest
