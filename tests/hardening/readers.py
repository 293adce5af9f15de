"""Every reader: a folder of good files, the file to spoil, and the commands that read it."""

import json
import shutil
import signal
from collections.abc import Callable
from contextlib import chdir, contextmanager
from pathlib import Path
from random import Random
from typing import NamedTuple

from hardening import scenes
from hardening.damage import damaged

from burden.core.digests import digest_bytes

from support import features, transcripts

_HANG_CPU_SECONDS = 20


class Reader(NamedTuple):
    scene: Callable
    file: str
    commands: str
    """Separated by `;`. `@` stands for a format flag, and UNIT for the scene's unit."""

    def __str__(self):
        return f"{self.scene.__name__}:{self.file}"


def _each(scene, files, commands):
    return [Reader(scene, file, commands) for file in files.split()]


_GATE = "skill gate good-skill @"
_SIGNED = f"{_GATE} --attestation signed.json --trusted-key public.pem"
_EVIDENCE = ["evals/cases.json", "evals/artifacts.json", "evals/evidence.json", "assets/hosts.json"]
_GRADE = "plan grade plan.yaml --context context.yaml @"
_CONTEXT = "plan context --goal repo/goal.md --repo repo --decisions decisions.yaml -o c.yaml"
_DERIVE = "scorecard derive -o card.yaml @ --protocol"
_RUN = "scorecard-run-v1/run-1"
_EVALUATE = "cohort evaluate study @"
_INSPECT = "cohort compare old-inspect.json new-inspect.json @"
_DRY = "--dry-run --host api --model-script"

READERS = [
    *_each(
        scenes.authored,
        "csv-profiler/SKILL.md csv-profiler/references/checks.md csv-profiler/scripts/profile.py",
        "skill check csv-profiler @",
    ),
    Reader(
        scenes.authored, "good-skill/evals/burden.yaml", "skill run good-skill --fixture-demo --out out @"
    ),
    Reader(
        scenes.authored,
        "csv-profiler/evals/burden.yaml",
        f"skill run csv-profiler @ {_DRY} model-script-v1.yaml",
    ),
    Reader(scenes.authored, "model-script-v1.yaml", f"skill run good-skill @ {_DRY} model-script-v1.yaml"),
    *(
        Reader(scenes.with_evals, f"good-skill/evals/{name}", "skill init good-skill")
        for name in ("triggers.json", "evals.json", "prompts.csv")
    ),
    Reader(
        scenes.candidate,
        "skill-baseline-v1.json",
        "skill check good-skill @ --baseline skill-baseline-v1.json",
    ),
    Reader(scenes.candidate, "skill-policy-v1.yaml", f"{_GATE} --policy skill-policy-v1.yaml"),
    *(
        Reader(scenes.candidate, f"good-skill/{name}", f"skill manifest good-skill; {_GATE}")
        for name in _EVIDENCE
    ),
    *(
        Reader(
            scenes.candidate, f"fixture/good-skill/{name}", "skill gate fixture/good-skill --fixture-demo @"
        )
        for name in _EVIDENCE
    ),
    Reader(scenes.candidate, "good-skill/assets/manifest.json", f"skill verify good-skill @; {_GATE}"),
    Reader(
        scenes.candidate,
        "plain.json",
        f"{_GATE} --attestation plain.json --trusted-attestation-sha256 DIGEST",
    ),
    *_each(scenes.candidate, "signed.json public.pem", _SIGNED),
    Reader(scenes.candidate, "private.pem", "skill attest good-skill -o new.json --key private.pem"),
    Reader(scenes.candidate, "packed.skill", "skill install packed.skill --to skills @"),
    Reader(scenes.plan, "plan.yaml", _GRADE),
    Reader(scenes.plan, "context.yaml", f"{_GRADE}; plan init --context context.yaml -o new.yaml"),
    Reader(scenes.plan, "plan-record-v1.json", "plan verify plan-record-v1.json @"),
    *_each(scenes.repository, "repo/goal.md decisions.yaml", _CONTEXT),
    Reader(scenes.repository, "context.yaml", f"{_GRADE} --repo repo"),
    *(Reader(scenes.feature, f"kit/{name}", "plan import kit -o out") for name in features.SPEC_KIT),
    *(Reader(scenes.feature, f"kiro/{name}", "plan import kiro -o out") for name in features.KIRO),
    Reader(
        scenes.scorecard,
        "scorecard-v3.json",
        "scorecard validate scorecard-v3.json @; scorecard compare other.json scorecard-v3.json @",
    ),
    Reader(
        scenes.scorecard,
        "example/protocol.yaml",
        f"scorecard run example/protocol.yaml --out out @ {_DRY} example/careful.yaml",
    ),
    *_each(
        scenes.scorecard,
        f"{_RUN}.json {_RUN}.circumstances.json scorecard-protocol-v1.yaml",
        f"{_DERIVE} scorecard-protocol-v1.yaml {_RUN}.json",
    ),
    Reader(scenes.transcript, "protocol.json", f"{_DERIVE} protocol.json atif.json"),
    *(
        Reader(scenes.transcript, name, f"{_DERIVE} protocol.json {name}")
        for name in map(scenes.transcript_name, transcripts.ALL)
    ),
    *_each(scenes.study, "study/study.yaml study/units.csv", f"cohort freeze study @; {_EVALUATE}"),
    *_each(
        scenes.simulated,
        "draft/study.yaml draft/design.json",
        "cohort freeze draft @; cohort status draft @; cohort evaluate draft @",
    ),
    *_each(
        scenes.simulated,
        "study/preregistration.json study/ledger.jsonl",
        f"{_EVALUATE}; cohort status study @",
    ),
    Reader(
        scenes.simulated,
        "receipts.jsonl",
        "cohort record empty receipts.jsonl @; cohort evaluate empty @; cohort status empty @",
    ),
    Reader(
        scenes.frozen,
        "study/receipts/1-baseline.csv",
        f"cohort record study study/receipts/1-baseline.csv @; {_EVALUATE}",
    ),
    *(
        Reader(
            scenes.recorded,
            f"study/receipts/{name}.csv",
            f"cohort record study study/receipts/{name}.csv @; {_EVALUATE}",
        )
        for name in ("2-candidate", "3-interventions", "4-verifications", "5-reviews", "6-claims")
    ),
    *_each(
        scenes.units,
        "unit/hidden/unit.json unit/base.tar unit/hidden/oracle.tar",
        "cohort freeze study @; cohort run study --dry-run @",
    ),
    Reader(
        scenes.people,
        "timer.json",
        "cohort manual pause study UNIT; cohort manual resume study UNIT; cohort status study @",
    ),
    *_each(
        scenes.reviewed,
        "packet/reviews.csv aliases.json",
        f"cohort record study packet/reviews.csv @; {_EVALUATE}",
    ),
    Reader(scenes.reviewed, "result.json", "cohort packet study -o again --both-lanes"),
    Reader(scenes.results, "cohort-results.csv", "cohort compare cohort-results.csv @"),
    Reader(scenes.results, "rows.jsonl", "cohort compare rows.jsonl --baseline A --candidate B @"),
    Reader(scenes.results, "new-swe.json", "cohort compare old-swe.json new-swe.json @"),
    Reader(scenes.results, "new-board.json", "cohort compare old-board.json new-board.json --total 9 @"),
    *_each(scenes.results, "new/result.json new/a/result.json", "cohort compare old new @"),
    Reader(
        scenes.results,
        "new-inspect.json",
        f"{_INSPECT}; {_INSPECT} --unpaired",
    ),
    Reader(scenes.results, "new.eval", "cohort compare old-inspect.json new.eval @"),
]


class Stage:
    """Builds each scene once, and hands out fresh copies."""

    def __init__(self, root):
        self.root = root

    def original(self, scene):
        folder = self.root / scene.__name__
        if not folder.exists():
            folder.mkdir()
            with chdir(folder):
                scene()
        return folder

    @contextmanager
    def entered(self, scene):
        copy = self.root / "entered"
        shutil.rmtree(copy, ignore_errors=True)
        with chdir(shutil.copytree(self.original(scene), copy, symlinks=True)):
            yield copy


def spoil(reader, seed):
    path = Path(reader.file)
    path.write_bytes(damaged(path.read_bytes(), path.name, Random(f"{reader} {seed}")))


def endings(reader, format_name):
    """Each command's exit code and output. A traceback or a hang raises."""
    lines = reader.commands.replace("@", f"--format {format_name}")
    lines = lines.replace("DIGEST", digest_bytes(Path(reader.file).read_bytes()))
    for line in scenes.filled_in(lines).split(";"):
        with _refusing_to_hang():
            code, printed = scenes.run(line)
        assert code in (0, 1, 2, 3)
        assert printed.strip()
        if "--format json" in line:
            report = json.loads(printed[printed.index("{\n") :], parse_constant=_not_json)
            assert ("error" in report) == (code == 2)
        yield code, printed


def _not_json(word):
    raise AssertionError(f"{word} is not JSON")


@contextmanager
def _refusing_to_hang():
    """By this process's own CPU time, so a busy machine changes nothing."""

    def stop(*_):
        raise AssertionError("The command hangs.")

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, _HANG_CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
