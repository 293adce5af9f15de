"""Print docs/reference/rules.md from the rules' own definitions."""

from burden.cli.explain import PACKAGES
from burden.core.catalog import rules_in
from burden.core.errors import ERROR_CODES


def row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


print("# Rule reference\n")
print("Written by `make docs` from the rules themselves. `burden explain CODE` prints one entry.")
print("Only an error fails. A profile or a policy can change a structure rule's severity.")
for gate, package in PACKAGES.items():
    print(f"\n## `burden {gate}`\n\n| Code | Severity | Why | Fix |\n|---|---|---|---|")
    for rule in rules_in(package):
        print(row(f"`{rule.code}`", rule.severity, rule.reason, rule.fix))
print("\n## Unusable input (exit 2)\n\n| Code | Meaning |\n|---|---|")
for code, meaning in sorted(ERROR_CODES.items()):
    print(row(f"`{code}`", meaning))
