import shutil
from pathlib import Path

SKILL = Path(__file__).parents[1] / "examples/client-invoice"
SCRIPTED = ("--host", "api", "--model-script", SKILL / "evals/model.yaml", "--json")


def test_the_example_passes_and_a_copy_that_leaks_a_private_note_fails(burden):
    copy = Path(shutil.copytree(SKILL, f"examples/{SKILL.name}"))
    readme = (SKILL.parents[1] / "README.md").read_text()
    command, shown = readme.partition("```console\n$ burden ")[2].splitlines()[:2]
    result = burden(*command.split())
    assert (result.exit, result.out.splitlines()[0], "warning" in result.out) == (0, shown, False)

    script = copy / "scripts/invoice.py"
    script.write_text(script.read_text().replace('row["work"]', 'row["work"] + " " + row["note"]'))
    result = burden("skill", "run", copy, *SCRIPTED)
    assert result.exit == 1
    assert "invoice.xlsx lacks the term `slow payer`" in result.out
