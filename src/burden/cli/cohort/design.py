"""`burden cohort design`."""

from pathlib import Path

from burden.cli.parser import Arguments, Commands, add_judging_command, number
from burden.cohort.study.design.assumptions import ASSUMPTIONS
from burden.cohort.study.layout import DESIGN_FILE
from burden.core.errors import InputError
from burden.core.report import Report

MOST_UNITS = 1_000_000
# Past this, JSON cannot hold a whole number exactly, and a study could not seal it.
MOST_SEED = 10**15


def register(commands: Commands) -> None:
    summary = "Find by simulation how many units a study needs, and its chance of PROMOTE."
    parser = add_judging_command(commands, "design", _design, summary)
    add = parser.add_argument
    add("folder", type=Path, nargs="?", metavar="DIR", help=f"use this study's bars, and write {DESIGN_FILE}")
    add("--pilot", type=Path, metavar="DIR", help="resample this cohort's units; a flag overrules it")
    add("--power", type=number(float, 0.5, 0.999), default=0.8, help="the chance wanted (default: 0.8)")
    add("--units", type=number(int, 1, MOST_UNITS), metavar="N", help="ask about this size alone")
    add("--seed", type=number(int, 0, MOST_SEED), metavar="S", help="default: the study's, or 0")
    group = parser.add_argument_group("what is assumed of the candidate")
    for one in ASSUMPTIONS:
        kind = number(int if one.key == "claims" else float, one.least, one.most)
        meaning = f"{one.meaning} (default: {one.default:g})"
        group.add_argument(one.flag, dest=one.key, type=kind, metavar="X", help=meaning)


def _design(arguments: Arguments) -> Report:
    import msgspec

    from burden.cohort.study.design.pilot import read_pilot
    from burden.cohort.study.design.power import Requirements, requirements_of
    from burden.cohort.study.design.sizing import DesignRequest, design
    from burden.cohort.study.folder import read_study, write_files
    from burden.core.documents import json_bytes

    folder, requirements, seed = arguments.folder, Requirements(), 0
    if folder:
        study = read_study(folder)
        requirements, seed = requirements_of(study), study.seed
        write_files(folder, {}, force=False)  # Refuses a frozen study, even when no size turns out enough.
        reports = [arguments.report_file, *(path for _, path in arguments.further_reports or ())]
        if (folder / DESIGN_FILE).resolve() in [path.resolve() for path in reports if path]:
            raise InputError("USAGE", "The report would replace the design. Give it another file.")
    stated = {one.key: value for one in ASSUMPTIONS if (value := getattr(arguments, one.key)) is not None}
    pilot = read_pilot(arguments.pilot) if arguments.pilot else None
    seed = seed if arguments.seed is None else arguments.seed
    report, chosen = design(
        DesignRequest(requirements, stated, pilot, arguments.power, arguments.units, seed)
    )
    if not folder or not chosen:
        return report
    write_files(folder, {DESIGN_FILE: json_bytes(msgspec.to_builtins(chosen))}, force=arguments.force)
    headline = f"{report.headline} Wrote {folder / DESIGN_FILE}."
    return report._replace(headline=headline, next_command=["burden", "cohort", "freeze", str(folder)])
