"""`burden cohort design`."""

from itertools import pairwise
from pathlib import Path

from burden.cli.parser import Arguments, Commands, add_judging_command, number
from burden.cohort.study.design.assumptions import ASSUMPTIONS, PAIRED
from burden.cohort.study.layout import DESIGN_FILE, UNITS_FILE
from burden.cohort.study.model import Study
from burden.core.errors import InputError
from burden.core.report import Report

MOST_UNITS = 1_000_000
# The paired test is exact, and its work grows with the size.
MOST_PAIRS = 10_000
# Past this, JSON cannot hold a whole number exactly, and a study could not seal it.
MOST_SEED = 10**15


def register(commands: Commands) -> None:
    summary = "Find by simulation how many units a study needs, and its chance of passing."
    parser = add_judging_command(commands, "design", _design, summary)
    add = parser.add_argument
    add("folder", type=Path, nargs="?", metavar="DIR", help=f"this study; promote gets {DESIGN_FILE}")
    add("--pilot", type=Path, metavar="DIR", help="resample this cohort's units; a flag overrules it")
    add("--power", type=number(float, 0.5, 0.999), default=0.8, help="the chance wanted (default: 0.8)")
    add("--units", type=number(int, 1, MOST_UNITS), metavar="N", help="ask about this size alone")
    add("--seed", type=number(int, 0, MOST_SEED), metavar="S", help="default: the study's, or 0")
    add("--decides", choices=("promote", "better", "no-worse"), help="without DIR (default: promote)")
    paired = parser.add_argument_group("for better and no-worse, with --success")
    paired.add_argument("--margin", type=number(float, 0.001, 0.4), metavar="X", help="without DIR")
    look = number(int, 1, MOST_PAIRS)
    paired.add_argument("--looks", type=look, nargs="+", metavar="N", help="in the place of the study's")
    promote = parser.add_argument_group("what is assumed of the candidate, for promote")
    for one in (*PAIRED, *ASSUMPTIONS):
        group = paired if one in PAIRED else promote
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
    study = read_study(folder) if folder else None
    if study:
        _refuse(arguments, {"decides": "--decides", "margin": "--margin"}, "comes from study.yaml here")
    if not (study.promotes if study else arguments.decides in (None, "promote")):
        return _advise(arguments, study)
    flags = {"margin": "--margin", "looks": "--looks"} | {one.key: one.flag for one in PAIRED}
    _refuse(arguments, flags, "is only for a study that decides better or no-worse")
    if study:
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


def _advise(arguments: Arguments, study: Study | None) -> Report:
    from burden.cohort.study.design.advice import Question, advise
    from burden.cohort.study.design.pilot import read_pilot
    from burden.cohort.study.sealing import Sealer
    from burden.cohort.study.units_table import read_units

    flags = {one.key: one.flag for one in ASSUMPTIONS if one.key != "success"}
    _refuse(arguments, flags, "is only for a study that decides promote")
    decides, margin, looks, seed, own = arguments.decides, arguments.margin, arguments.looks, 0, 0
    if study:
        decides, margin, looks, seed = study.decides, study.margin or None, looks or study.looks, study.seed
        if (table := arguments.folder / UNITS_FILE).exists():
            own = sum(not unit.reserve for unit in read_units(table, Sealer(arguments.folder)))
    looks = looks or []
    if (decides == "no-worse") != (margin is not None):
        raise InputError(
            "USAGE", "Give a margin above 0 with no-worse, and none with better.", arguments.folder
        )
    if any(one >= after for one, after in pairwise([*looks, arguments.units or MOST_UNITS])):
        raise InputError("USAGE", "Each look must be above the one before it, and below the study's size.")
    if (arguments.units or 0) > MOST_PAIRS:
        raise InputError("USAGE", f"For {decides}, give --units of at most {MOST_PAIRS:,}.")
    pilot = read_pilot(arguments.pilot) if arguments.pilot else None
    if pilot and not pilot.pairs:
        message = "No unit of this pilot is verified in both lanes. Verify some, or leave out --pilot."
        raise InputError("USAGE", message, arguments.pilot)
    keys = ("success", *(one.key for one in PAIRED))
    stated = {key: value for key in keys if (value := getattr(arguments, key)) is not None}
    seed = seed if arguments.seed is None else arguments.seed
    return advise(Question(margin, looks, stated, pilot, arguments.power, arguments.units, seed, own))


def _refuse(arguments: Arguments, flags: dict[str, str], why: str) -> None:
    for key, flag in flags.items():
        if getattr(arguments, key) is not None:
            raise InputError("USAGE", f"{flag} {why}. Leave it out.")
