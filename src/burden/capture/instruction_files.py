"""The files in which a repository instructs coding agents."""

import posixpath

_INSTRUCTION_FILES = {"AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md"}
_INSTRUCTION_FOLDERS = (".agents/", ".claude/", ".codex/", ".gemini/", ".opencode/")
_OTHER_GUIDES = (
    *(".cursor/", ".cursorrules/", ".windsurf/", ".windsurfrules/", ".clinerules/", ".mcp.json/"),
    *(".github/copilot-instructions.md/", ".github/instructions/", ".github/prompts/"),
)


def instructs_a_host(path: str) -> bool:
    name = posixpath.basename(path)
    return path.startswith(_INSTRUCTION_FOLDERS) or name in _INSTRUCTION_FILES


def instructs_any_agent(path: str) -> bool:
    """Any agent's instructions, at any depth, and not only those that a host of ours would read."""
    steps = path.split("/")
    within = ("/".join([*steps[start:], ""]) for start in range(len(steps)))
    return instructs_a_host(path) or any(
        one.startswith((*_INSTRUCTION_FOLDERS, *_OTHER_GUIDES)) for one in within
    )
