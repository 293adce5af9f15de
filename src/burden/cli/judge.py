"""`burden judge`."""

from pathlib import Path

from burden.cli.parser import Arguments, Parser, add_judging_command, number
from burden.cli.trials import add_judge_options, add_trial_options, judge_of, plan_text, settings_of
from burden.core.errors import InputError
from burden.core.report import Report
from burden.core.status import Status


def configure(parser: Parser) -> None:
    command = add_judging_command(
        parser.add_commands(), "calibrate", _calibrate, "Measure a model judge against a person's labels."
    )
    add = command.add_argument
    add("labels", type=Path, metavar="LABELS", help="JSON or YAML; `burden skill review` helps to write it")
    add("-o", dest="record", type=Path, metavar="FILE", required=True, help="the record, JSON or YAML")
    add(
        "--max-wrong-passes",
        type=number(float, 0, 1),
        metavar="RATE",
        help="the floor for this report, on the upper bound; default: 0.2",
    )
    add_judge_options(command)
    add_trial_options(command)


def _calibrate(arguments: Arguments) -> Report | str:
    from burden.capture.model_judge import ModelJudge
    from burden.capture.runner import open_runner
    from burden.core.files import refuse_overwrite
    from burden.core.model_judge import calibration
    from burden.core.model_judge.calibration_report import calibration_report, refusal_report
    from burden.core.model_judge.labels import read_labels

    path, labels_path = arguments.record, arguments.labels
    if (agent := judge_of(arguments)) is None:
        raise InputError("USAGE", "Name the judge, with --judge-model or --judge-host claude-code.")
    labels = read_labels(labels_path)
    if path.exists() and path.samefile(labels_path):
        raise InputError("USAGE", "The record would replace the labels. Give -o another file.", path)
    refuse_overwrite(path, force=arguments.force or arguments.dry_run)
    if refusal := calibration.refuse_labeller(labels.labeller, str(labels_path)):
        return refusal_report(refusal, path)
    if not (questions := calibration.questions_of(labels)):
        message = "No sentence is labelled `met` or `not met`, so there is nothing to measure. Label some."
        raise InputError("DOCUMENT-INVALID", message, labels_path)
    pairs = [(question.material, question.sentence) for question in questions]
    with open_runner(settings_of(arguments), ("judge", agent, labels), dry=arguments.dry_run) as runner:
        judge = ModelJudge(runner, agent)
        if arguments.dry_run:
            return plan_text([judge.planned(pairs)], arguments.format)
        if reason := judge.why_not_ready():
            return refusal_report(calibration.UNANSWERED.finding(reason), path)
        votes = judge.ask(pairs, "Calibrating")
    floor = calibration.MAX_WRONG_PASSES if arguments.max_wrong_passes is None else arguments.max_wrong_passes
    record, report = calibration_report(labels, judge.id, votes, floor, labels_path, path)
    if report.status is not Status.BLOCKED:
        calibration.write_calibration(path, record, force=arguments.force)
    return report
