"""How much each structure rule counts."""

from burden.core.findings import Rule
from burden.skill.policy import Level, Policy, Profile
from burden.skill.structure import body, contents, contracts, fields, file_types, frontmatter, shape
from burden.skill.structure.references import rules, unreferenced

_MODULES = (body, contents, contracts, fields, file_types, frontmatter, shape, rules, unreferenced)
_RULES = [value for module in _MODULES for value in vars(module).values() if isinstance(value, Rule)]
SPEC_LEVELS: dict[str, Level] = {rule.code: rule.under_spec or rule.severity for rule in _RULES}


def levels_for(profile: Profile, policy: Policy) -> dict[str, Level]:
    levels: dict[str, Level] = SPEC_LEVELS if profile == "spec" else {r.code: r.severity for r in _RULES}
    return {**levels, **policy.severities}
