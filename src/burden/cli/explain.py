"""`burden explain`."""

from burden.cli.parser import Arguments, Parser
from burden.core.catalog import rules_in
from burden.core.errors import ERROR_CODES, InputError
from burden.core.typed import suggest
from burden.render.text import printable

PACKAGES = {
    "skill": "burden.skill",
    "plan": "burden.plan",
    "scorecard": "burden.scorecard",
    "cohort": "burden.cohort",
    "judge": "burden.core.model_judge",
    "doctor": "burden.capture",
    "demo": "burden.cli.demo",
}


def configure(parser: Parser) -> None:
    parser.add_argument("code", nargs="?", metavar="CODE", help="leave it out to list every code")
    parser.set_defaults(handler=explain)


def explain(arguments: Arguments) -> str:
    rules = [(gate, rule) for gate, package in PACKAGES.items() for rule in rules_in(package)]
    if arguments.code is None:
        return "\n".join(f"{gate:<10} {rule.code:<26} {rule.reason}" for gate, rule in rules)
    code = arguments.code.strip().upper().replace("_", "-")
    entries = [
        f"{rule.code}  ({rule.severity_text} in `burden {gate}`)\n  {rule.reason}\n  Fix: {rule.fix}"
        for gate, rule in rules
        if rule.code == code
    ]
    if code in ERROR_CODES:
        entries.append(f"{code}  (unusable input, exit 2)\n  {ERROR_CODES[code]}")
    if not entries:
        known = [*(rule.code for _, rule in rules), *ERROR_CODES]
        raise InputError("USAGE", f"There is no code `{printable(code)}`. {suggest(code, known)}")
    return "\n\n".join(entries)
