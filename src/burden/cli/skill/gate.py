"""`burden skill run`, `gate` and `attest`."""

from pathlib import Path

from burden.cli.parser import Arguments, Commands, Parser, add_command, add_force, add_judging_command
from burden.cli.trials import (
    add_agent_options,
    add_judge_options,
    add_trial_options,
    choice_of,
    judge_of,
    plan_text,
    settings_of,
)
from burden.core.errors import InputError
from burden.core.report import Report

LEVELS = ("checks", "fixture", "local", "production")


def register(commands: Commands) -> None:
    run = add_judging_command(
        commands, "run", _run, "Capture evidence, build a release candidate and gate it."
    )
    run.add_argument("folder", type=Path, metavar="DIR", help="a skill, a plugin, or a folder of them")
    run.add_argument("--changed-since", metavar="REF", help="only those that differ from this Git ref")
    run.add_argument(
        "--suite",
        type=Path,
        metavar="FILE",
        help="default: DIR/evals/burden.yaml; for a plugin, a folder of suites laid out like it",
    )
    run.add_argument("--out", type=Path, metavar="DIR", help="default: .burden/release")
    add_agent_options(run)
    add_judge_options(run)
    run.add_argument(
        "--calibration", type=Path, metavar="FILE", help="the judge's, from `burden judge calibrate`"
    )
    run.add_argument(
        "--labels",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="from `burden skill review`; they take the place of a judge's votes",
    )
    add_trial_options(run)
    _add_level(run, "local with a model, else checks")
    add_policy(run)

    gate = add_judging_command(commands, "gate", _gate, "Judge a candidate. Runs and writes nothing.")
    gate.add_argument("bundle", type=Path, metavar="BUNDLE", help="the candidate's folder")
    _add_level(gate, "production")
    add_policy(gate)
    add_anchor(gate)

    attest = add_command(
        commands, "attest", _attest, "Vouch for a candidate, and print the attestation's digest."
    )
    attest.add_argument("bundle", type=Path, metavar="BUNDLE", help="a candidate at level `local`")
    attest.add_argument("-o", "--output", type=Path, metavar="FILE", required=True, help="outside the bundle")
    attest.add_argument("--key", type=Path, metavar="KEY", help="sign with this PEM private key")
    add_policy(attest)
    add_force(attest)


def add_anchor(parser: Parser) -> None:
    parser.add_argument("--attestation", type=Path, metavar="FILE", help="from `burden skill attest`")
    parser.add_argument("--trusted-attestation-sha256", metavar="DIGEST", help="the digest that it must have")
    parser.add_argument(
        "--trusted-key", type=Path, metavar="PUBLIC.pem", help="the key that must have signed it"
    )


def _add_level(parser: Parser, default: str) -> None:
    level = parser.add_mutually_exclusive_group()
    level.add_argument("--require", choices=LEVELS, help=f"what exit 0 means (default: {default})")
    level.add_argument(
        "--fixture-demo", dest="require", action="store_const", const="fixture", help="--require fixture"
    )


def add_policy(parser: Parser) -> None:
    parser.add_argument(
        "--policy", type=Path, metavar="FILE", help="limits, severities, floors, and what a suite may ask"
    )


def _run(arguments: Arguments) -> Report | str:
    from burden.core.model_judge.calibration import read_calibration
    from burden.core.model_judge.labels import read_labels
    from burden.skill.policy_file import read_policy, refuse_policy_inside
    from burden.skill.run.changes import changes_since
    from burden.skill.run.judging import Judging
    from burden.skill.run.library import members, run_library
    from burden.skill.run.release import Options, run

    judge = judge_of(arguments)
    if arguments.calibration and not judge:
        raise InputError("USAGE", "A calibration is of a judge. Name it with --judge-model.")
    labels = {str(path): read_labels(path) for path in arguments.labels}
    judging = Judging(judge, labels, arguments.calibration and read_calibration(arguments.calibration))
    folder, ref = arguments.folder, arguments.changed_since
    folders = members(folder, arguments.out)
    for member in folders if arguments.policy else ():
        refuse_policy_inside(arguments.policy, member)
    policy = read_policy(arguments.policy, None)
    choice, settings = choice_of(arguments), settings_of(arguments)
    options = Options(
        arguments.suite, arguments.out, arguments.require, policy, choice, settings, arguments.force, judging
    )
    if folders == [folder] and ref is None:
        result = run(folder, options, dry=arguments.dry_run)
    else:
        changes = None if ref is None else changes_since(ref, [folder])
        result = run_library(folders, options, changes, arguments.policy, dry=arguments.dry_run)
    if isinstance(result, Report):
        return result
    return plan_text(result.plan, arguments.format, result.reach, result.warnings, result.forecast)


def _gate(arguments: Arguments) -> Report:
    from burden.skill.attestation import read_anchor
    from burden.skill.gate import gate
    from burden.skill.policy_file import read_policy
    from burden.skill.run.transcripts import stored_transcript

    bundle = arguments.bundle
    anchor = read_anchor(
        arguments.attestation, arguments.trusted_attestation_sha256, arguments.trusted_key, bundle
    )
    policy = read_policy(arguments.policy, bundle)
    return gate(bundle, policy, anchor, arguments.require or "production", stored_transcript)


def _attest(arguments: Arguments) -> Report | str:
    from burden.skill.gate import attest
    from burden.skill.policy_file import read_policy

    policy = read_policy(arguments.policy, arguments.bundle)
    return attest(arguments.bundle, arguments.output, arguments.key, policy, force=arguments.force)
