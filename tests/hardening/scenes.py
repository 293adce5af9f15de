"""Fixtures: folders of good files. Each function fills the working directory."""

import csv
import io
import json
import shlex
import shutil
import zipfile
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519

from burden.cli.main import main
from burden.cohort.lanes.manual.timing import timer_path
from burden.cohort.lanes.results import RESULTS_FOLDER
from burden.cohort.ledger.aliases import ALIASES_FILE, SCORES
from burden.core.csv_table import csv_bytes

from support import features, histories, transcripts
from support.candidates import Candidate
from support.cards import card
from support.derivation import PROTOCOL
from support.people import DESIGN, FIXED, PART
from support.repositories import Repository
from support.skills import write_skill
from support.suites import Authored

GOLDEN = Path(__file__).parents[1] / "golden"
EXAMPLES = Path(__file__).parents[2] / "examples"
HERE = Path()


def run(line):
    """The exit code and all that was printed, from the real command line in this process."""
    printed = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
    with redirect_stdout(printed), redirect_stderr(printed):
        code = main(shlex.split(line))
    printed.seek(0)
    return code, printed.read()


def filled_in(line, folder=HERE):
    if "UNIT" in line:
        line = line.replace("UNIT", (folder / "unit").readlink().name)
    return line.replace("'PYTEST'", shlex.quote(histories.TEST))


def _do(*lines):
    for line in lines:
        code, printed = run(line)
        assert code != 2, printed


def _save(name, value):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(json.dumps(value))


def _copy(source, *names):
    for name in names:
        (shutil.copytree if (source / name).is_dir() else shutil.copy)(source / name, Path(name).name)


def authored():
    skill = Authored(HERE)
    del skill.suite["scripts"], skill.suite["safety"]
    skill.suite["tasks"][0]["expect"] |= {"matches": ["Do+ne"], "forbiddenTerms": ["todo"]}
    skill.write()
    _copy(GOLDEN, "model-script-v1.yaml")
    _copy(EXAMPLES, "csv-profiler")


def runnable():
    Authored(HERE).write()


def with_evals():
    cases = [{"id": n, "query": f"Tidy {n}", "should_trigger": n < 2} for n in range(3)]
    task = {"id": 1, "prompt": "Tidy a.txt", "files": ["a.txt"], "assertions": [{"text": "Is tidy"}]}
    write_skill(HERE)
    _save("good-skill/evals/triggers.json", cases)
    _save("good-skill/evals/evals.json", {"skill_name": "good-skill", "evals": [task]})
    Path("good-skill/evals/prompts.csv").write_text("id,prompt,should_trigger\na,Sort,true\nb,Sing,false\n")


def candidate():
    Candidate(Path("fixture")).write()
    Candidate(HERE).relabel_as_captured().write()
    key, pem = ed25519.Ed25519PrivateKey.from_private_bytes(bytes(32)), serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    Path("private.pem").write_bytes(private)
    public = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
    Path("public.pem").write_bytes(public)
    _copy(GOLDEN, "skill-policy-v1.yaml", "skill-baseline-v1.json", "packed.skill")
    _do("skill attest good-skill -o plain.json", "skill attest good-skill -o signed.json --key private.pem")


def installed():
    _copy(GOLDEN, "packed.skill")
    _do("skill install packed.skill --to skills")
    write_skill(Path("unsealed"))


def plan():
    _copy(EXAMPLES / "plan", "plan.yaml", "context.yaml")
    _copy(GOLDEN, "plan-record-v1.json")


def repository():
    Repository(Path("repo"), {"goal.md": (EXAMPLES / "plan/library/goal.md").read_text()})
    shutil.rmtree("repo/.git/hooks", ignore_errors=True)
    _copy(EXAMPLES / "plan", "plan.yaml", "context.yaml")
    context = json.loads((GOLDEN / "plan-context-v1.json").read_text())
    keys = ("decisions", "candidateExclusions", "ambiguities")
    _save("decisions.yaml", {key: context[key] for key in keys})


def feature():
    features.write_feature(Path("kit"), features.SPEC_KIT)
    features.write_feature(Path("kiro"), features.KIRO)


def scorecard():
    _copy(GOLDEN, "scorecard-v3.json", "scorecard-protocol-v1.yaml", "scorecard-run-v1")
    _save("other.json", card({"/evaluation_id": "other"}))
    shutil.copytree(EXAMPLES / "scorecard", "example")


def transcript_name(form):
    return form.__name__ + (".jsonl" if form in transcripts.LINES else ".json")


def transcript():
    _save("protocol.json", PROTOCOL)
    for form in transcripts.ALL:
        Path(transcript_name(form)).write_bytes(transcripts.saved(form()))


def study():
    shutil.copytree(EXAMPLES / "cohort", "study")


def frozen():
    study()
    _do("cohort freeze study")


def amended():
    frozen()
    with Path("study/study.yaml").open("a") as stream:
        stream.write("# Read again.\n")


def recorded():
    frozen()
    _do(*(f"cohort record study {path}" for path in sorted(Path("study/receipts").iterdir())))


def simulated():
    """With every kind of receipt, also as a file to record in a copy that has none."""
    _do("cohort simulate study --units 6")
    header, *lines = Path("study/ledger.jsonl").read_text().splitlines(keepends=True)
    shutil.copytree("study", "empty")
    Path("empty/ledger.jsonl").write_text(header)
    Path("receipts.jsonl").write_text(
        "".join(json.dumps(json.loads(line)["receipt"]) + "\n" for line in lines)
    )
    Path("draft").mkdir()
    for name in ("units.csv", "design.json", "study.yaml"):
        shutil.copy(Path("study", name), "draft")


def history():
    histories.make_history(Path("repository").absolute())
    histories.start_study(Path("study"))


def units():
    histories.make_study(HERE.absolute())
    shutil.rmtree("repository")
    Path("study/design.json").write_text(DESIGN)
    [unit] = Path("study/units").iterdir()
    Path("unit").symlink_to(unit)


def lanes():
    units()
    _do("cohort freeze study")


def reviewed():
    """Both lanes have run, and the packet is filled in."""
    lanes()
    _do("cohort run study", "cohort packet study -o packet")
    with Path("packet/reviews.csv").open(encoding="utf-8-sig") as stream:
        rows = list(csv.DictReader(stream))
    answers = {"reviewer": "reviewer-1", "regression": "none", **dict.fromkeys(SCORES, "0.9")}
    Path("packet/reviews.csv").write_bytes(
        csv_bytes([*rows[0]], [[*(row | answers).values()] for row in rows])
    )
    Path("result.json").symlink_to(min(Path("study", RESULTS_FOLDER).iterdir()))
    Path("aliases.json").symlink_to(Path("study", ALIASES_FILE))


def people():
    units()
    histories.start_study(Path("study"), baseline={"id": "people", "kind": "manual"})
    unit = Path("unit").readlink().name
    _do("cohort freeze study", f"cohort manual start study {unit} --by p1 --work work")
    _do(*(f"cohort manual {step} study {unit}" for step in ("pause", "resume")))
    Path("timer.json").symlink_to(timer_path(Path("study"), unit))
    Path("work", PART).write_text(FIXED)


def results():
    _copy(EXAMPLES, "cohort-results.csv")
    for name, wins in (("old", "a"), ("new", "abc")):
        lost = sorted(set("abcd") - set(wins))
        _save(f"{name}-swe.json", {"total_instances": 4, "resolved_ids": [*wins], "unresolved_ids": lost})
        _save(f"{name}-board.json", {"resolved": [*wins], "no_logs": [], "no_generation": ["d"]})
        _save(f"{name}/result.json", {"n_total_trials": 2})
        for task in "ab":
            trial = {"task_name": task, "task_checksum": "abc", "agent_result": {"cost_usd": 0.5}}
            trial |= {"agent_info": {"name": name, "version": "1", "model_info": {"name": "m"}}}
            trial |= {"verifier_result": {"rewards": {"reward": int(task in wins)}}, "exception_info": None}
            trial |= {"started_at": "2026-01-01T10:00:00Z", "finished_at": "2026-01-01T10:01:00Z"}
            _save(f"{name}/{task}/result.json", trial)
        spent = {"epoch": 1, "total_time": 2.5, "model_usage": {"m": {"total_cost": 0.1}}}
        samples = [{"id": n, "scores": {"match": {"value": int(n in wins)}}, **spent} for n in "abcd"]
        header = {"version": 2, "status": "success", "eval": {"task": "quiz", "model": name}}
        _save(f"{name}-inspect.json", header | {"samples": samples})
    with zipfile.ZipFile("new.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("header.json"), json.dumps(header))
        archive.writestr(zipfile.ZipInfo("summaries.json"), json.dumps(samples))
    rows = [
        {"unit": n, "lane": lane, "success": n < "c", "time": 2, "cost": 1} for n in "abcd" for lane in "AB"
    ]
    Path("rows.jsonl").write_bytes(transcripts.saved(rows))
