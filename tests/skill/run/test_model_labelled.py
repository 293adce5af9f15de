"""The mark on a model's drafts, from the suite to every report."""

import json
import shutil
from pathlib import Path

from burden.render import FORMATS
from burden.skill.layout import ARTIFACTS, CASES

from support.endpoints import endpoint


def test_the_mark_is_reported_until_accepted_which_repeats_no_trial(burden, quick, on_api, run, model):
    prompt, task = {"prompt": "Tidy my notes", "modelLabelled": True}, quick.suite["tasks"][0]
    quick.suite["triggers"]["positive"], task["modelLabelled"] = [prompt], True
    with endpoint(model) as server:
        marked = on_api(quick, server).json
        built = Path(shutil.copytree(marked["bundle"], "marked/good-skill"))
        task["modelLabelled"] = False
        half = on_api(quick, server).json
    assert marked["modelLabelled"]["tasks"] == ["notes"]
    assert half["modelLabelled"] == {"prompts": marked["modelLabelled"]["prompts"], "tasks": []}
    assert (half["spent"]["attempts"], half["layers"]) == (0, marked["layers"])
    for name in FORMATS:
        out = burden("skill", "gate", built, "--format", name).out
        assert "No person has accepted 1 prompt and 1 task" in out, name

    # Evidence that the skill holds follows the suite too, with no model at hand.
    for path in (CASES, ARTIFACTS):
        (quick.root / path).parent.mkdir(exist_ok=True)
        shutil.copyfile(built / path, quick.root / path)
    prompt["modelLabelled"] = False
    accepted = run(quick)
    assert "modelLabelled" not in accepted.json
    assert accepted.json["artifactMode"] == "captured-artifacts"
    assert not accepted.codes & {"PROVENANCE-INVALID", "MODEL-LABELLED"}

    # To take a mark off the evidence itself is an edit, and no new mark covers one up.
    value = json.loads((built / CASES).read_bytes())
    del value["modelLabelled"]
    for root in (built, quick.root):
        (root / CASES).write_text(json.dumps(value))
    burden("skill", "manifest", built)
    assert "PROVENANCE-INVALID" in burden("skill", "gate", built, "--json").errors
    prompt["modelLabelled"] = True
    assert "PROVENANCE-INVALID" in run(quick).errors
