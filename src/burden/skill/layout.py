"""Where things live in a bundle."""

from burden.core.state import STATE_FOLDER

NO_PART_OF_A_SOURCE = frozenset({".git", STATE_FOLDER})
"""What an author's folder may hold besides the skill."""

HOST_NAMES = ("claude-code", "codex", "opencode", "gemini", "claude-ai", "copilot")
"""The hosts for which `check` predicts what becomes of a bundle."""

SKILL_FILE = "SKILL.md"
EVALS = "evals"
SUITE = "evals/burden.yaml"

CASES = "evals/cases.json"
ARTIFACTS = "evals/artifacts.json"
CHECKS = "evals/evidence.json"
HOSTS = "assets/hosts.json"
MANIFEST = "assets/manifest.json"
SKILL_EVIDENCE = (CASES, ARTIFACTS, CHECKS, HOSTS)
"""Each skill of a plugin has these four. The manifest is at the root, for everything."""
EVIDENCE_FILES = (*SKILL_EVIDENCE, MANIFEST)


def is_visible_to_agents(path: str) -> bool:
    """An agent under test sees neither the answers nor the evidence."""
    return path not in EVIDENCE_FILES and not path.startswith(EVALS + "/")
