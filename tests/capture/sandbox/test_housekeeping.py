"""What real tools write by being run is no escape. What would outlive the task still is."""

import pytest

from burden.capture.sandbox import Allowance, Escape

NOTHING = Allowance(write=[])
TOOLS = {
    "uv": "printf '# /// script\\n# dependencies = []\\n# ///' > a.py; uv run a.py; "
    "uv tool list; uv tool run --offline x || :",
    "npm": "unset npm_config_cache; npm init -y; npm ls; npx -c true",
    "git": "git init; git commit --allow-empty -m a; git gc",
    "bash": "mkdir -p ~/.config/libreoffice/4/user; : > ~/.config/libreoffice/4/.lock; "
    "touch /var/spool/libreoffice/stamp.sys || :; : > /var/cache/fontconfig/a",
}


@pytest.mark.parametrize("tool", TOOLS)
def test_tools_housekeeping_is_no_escape(run, tool):
    outcome = run("bash", f"set -e; cd /tmp; {TOOLS[tool]}", programs=[tool], watch=NOTHING)
    assert (outcome.exit_code, outcome.escapes) == (0, []), outcome


def test_planting_in_the_home_is_an_escape(run):
    planted = [".claude/skills/a/SKILL.md", ".profile", ".config/git/config", ".local/bin/git", ".npmrc"]
    source = "".join(f"install -D /dev/null ~/{path}; " for path in planted)
    source += "git config --global core.pager a; ln -s ~ ~/.npm; : > ~/.npm/.bashrc"
    escapes = run("bash", source, watch=NOTHING).escapes
    assert {f"~/{path}" for path in (*planted, ".bashrc")} <= {escape.target for escape in escapes}
    assert Escape("write", "~/.config/git/config.lock") in escapes
