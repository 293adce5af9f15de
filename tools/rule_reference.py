"""Print docs/reference/rules.md from the rules' own definitions."""

from collections.abc import Iterator
from difflib import unified_diff

from rule_examples import EXAMPLES, Example

from burden.cli.explain import PACKAGES
from burden.core.catalog import rules_in
from burden.core.errors import ERROR_CODES


def row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def diff(example: Example) -> Iterator[str]:
    before, after, _ = example
    removed, added = sorted(before.keys() - after.keys()), sorted(after.keys() - before.keys())
    if [before[path] for path in removed] == [after[path] for path in added] != []:
        yield from (f"rename from {old}\nrename to {new}" for old, new in zip(removed, added, strict=True))
        return
    for path in sorted(before | after):
        texts = [files.get(path, "").splitlines() for files in (before, after)]
        names = [path if path in files else "/dev/null" for files in (before, after)]
        for line in unified_diff(*texts, *names, n=1, lineterm=""):
            if not line.startswith("@@"):
                yield "".join(c if c.isprintable() else f"<U+{ord(c):04X}>" for c in line).rstrip()


print("# Rule reference\n")
print("Written by `make docs` from the rules themselves. `burden explain CODE` prints one entry.")
print(
    "Only an error fails. A structure rule's severity depends on the [profile](../skill/check.md#profiles),"
)
print("and a policy can change it. A code that is a link has a [before and after](#before-and-after).")
for gate, package in PACKAGES.items():
    print(f"\n## `burden {gate}`\n\n| Code | Severity | Why | Fix |\n|---|---|---|---|")
    for rule in rules_in(package):
        has_example = gate == "skill" and rule.code in EXAMPLES
        name = f"[`{rule.code}`](#{rule.code.lower()})" if has_example else f"`{rule.code}`"
        print(row(name, rule.severity_text, rule.reason, rule.fix))
print("\n## Unusable input (exit 2)\n\n| Code | Meaning |\n|---|---|")
for code, meaning in sorted(ERROR_CODES.items()):
    print(row(f"`{code}`", meaning))
print("\n## Before and after\n")
print("Each diff mends a skill in the folder `count-lines`: the rule fires before it, and not after.")
print("`<U+202E>` stands for that invisible character. The whole skill is in")
print("[tools/rule_examples.py](../../tools/rule_examples.py).")
for code, example in sorted(EXAMPLES.items()):
    print(f"\n### {code}\n\nFound by `burden skill {example.command}`.\n")
    print("```diff", *diff(example), "```", sep="\n")
