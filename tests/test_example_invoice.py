import shutil
from pathlib import Path

SKILL = Path(__file__).parents[1] / "examples/client-invoice"
SCRIPTED = ("--host", "api", "--model-script", SKILL / "evals/model.yaml", "--json")


def test_the_example_passes_and_a_copy_that_leaks_a_private_note_fails(burden):
    copy = Path(shutil.copytree(SKILL, SKILL.name))
    result = burden("skill", "run", copy, *SCRIPTED)
    assert (result.exit, result.json["findings"]) == (0, [])

    script = copy / "scripts/invoice.py"
    script.write_text(script.read_text().replace('row["work"]', 'row["work"] + " " + row["note"]'))
    result = burden("skill", "run", copy, *SCRIPTED)
    assert result.exit == 1
    assert "invoice.xlsx lacks the term `slow payer`" in result.out
