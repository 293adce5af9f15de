"""The files in a study's folder."""

STUDY_FILE = "study.yaml"
UNITS_FILE = "units.csv"
RECIPE_FILE = "recipe.yaml"
DESIGN_FILE = "design.json"
PREREGISTRATION_FILE = "preregistration.json"
LEDGER_END_FILE = "ledger.end"
LEDGER_FILE = "ledger.jsonl"
