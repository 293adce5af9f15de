import subprocess
from pathlib import Path

import pytest

from burden.cli.main import GROUPS
from burden.render import FORMATS

PRESS_TAB = """
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
read -r _ _ function _ < <(complete -p burden)
$function
echo "${COMPREPLY[@]}"
"""


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("burden ", GROUPS),
        ("burden sk", ["skill"]),
        ("burden skill ch", ["check"]),
        ("burden skill check --pro", ["--profile"]),
        ("burden skill check gate --profile ", ["spec", "release"]),
        ("burden plan grade p.yaml --format ", FORMATS),
        ("burden plan grade --format = ", FORMATS),
        ("burden plan grade --format = s", ["sarif"]),
        ("burden plan grade --context ", ["FILES"]),
        ("burden plan grade --json ", ["FILES"]),
        ("burden plan grade --context = F", ["FILES"]),
        ("burden plan grade --output ", ["FILES"]),
        ("burden skill install a.skill --to ", ["FILES"]),
        ("burden skill check --format = json one ", ["FILES"]),
        ("burden completion ", ["bash", "zsh", "fish"]),
        ("burden $(false)* ", GROUPS),
    ],
)
def test_bash_offers_what_the_parser_takes(burden, typed, offered):
    Path("FILES").touch()
    script = burden("completion", "bash").out + PRESS_TAB
    done = subprocess.run(["bash", "-c", script, "bash", *typed.split(" ")], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (list(offered), "")


@pytest.mark.parametrize("path", [*GROUPS, "skill check", "cohort evaluate"])
def test_other_shells_get_every_command(burden, path):
    assert f"_shtab_burden_{path.replace(' ', '_')}_options=(" in burden("completion", "zsh").out
    assert f"-n '_shtab_burden_using {path}'" in burden("completion", "fish").out


def test_zsh_takes_several_paths_and_a_value_after_an_equals_sign(burden):
    script = burden("completion", "zsh").out
    assert all(spec in script for spec in ('"--format=[', '{-o,--output=}"[', '"--json['))
    assert '"*:a skill, any file in one, or a folder of skills:_files"' in script


def test_fish_completes_a_path_after_an_equals_sign(burden):
    assert '-l context -xka "(__fish_complete_path (commandline -ct | ' in burden("completion", "fish").out
