"""`burden plan`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from burden.cli.parser import Arguments, Commands, Parser, add_command, add_force, add_judging_command
from burden.cli.plain_lines import command_line, plain_lines
from burden.cli.plan_hook import add_hook
from burden.cli.plan_prove import add_prove
from burden.core.errors import InputError
from burden.core.files import refuse_overwrite
from burden.core.report import Report, count

if TYPE_CHECKING:
    from burden.plan.loaded import LoadedPlan

_SHOWN = 80
_SCOPE = (
    ("--allow", "a file or folder that work may change; default: all"),
    ("--forbid", "a file or folder that work may not change"),
)


def configure(parser: Parser) -> None:
    commands = parser.add_commands()
    _add_grade(commands)
    if parser.verb == "grade":
        return
    _add_context_init_diff(commands)
    add_hook(commands)
    _add_import(commands)
    add_prove(commands)
    _add_selfcheck_verify(commands)


def add_plan_arguments(parser: Parser) -> None:
    """The plan and its operator's side, which `loaded` reads. Each command adds its own `--repo`."""
    parser.add_argument("plan", type=Path, metavar="PLAN", help="a Markdown file or folder, JSON or YAML")
    parser.add_argument("--context", type=Path, metavar="FILE", help="the operator's context")
    parser.add_argument("--goal", type=Path, metavar="FILE", help="what is wanted, in place of a context")
    parser.add_argument("--decisions", type=Path, metavar="FILE", help="a JSON or YAML list of decisions")
    for flag, summary in _SCOPE:
        parser.add_argument(flag, nargs="+", action="extend", default=[], metavar="PATH", help=summary)


def loaded(arguments: Arguments) -> "LoadedPlan":
    from burden.plan.run.loading import load

    return load(
        arguments.plan,
        context=arguments.context,
        goal=arguments.goal,
        repo=arguments.repo,
        decisions=arguments.decisions,
        allowed=arguments.allow,
        forbidden=arguments.forbid,
    )


def plan_words(arguments: Arguments) -> list[str]:
    """What `add_plan_arguments` took, for the command to run next."""
    words = [str(arguments.plan)]
    for name in ("context", "goal", "decisions", "allow", "forbid"):
        if value := getattr(arguments, name):
            words += [f"--{name}", *(value if isinstance(value, list) else [str(value)])]
    return words


def _add_grade(commands: Commands) -> None:
    grade = add_judging_command(commands, "grade", _grade, "Grade a plan, as it is written.")
    add_plan_arguments(grade)
    grade.add_argument("--repo", type=Path, metavar="DIR", help="also hold the plan to this repository")
    grade.add_argument("--rubric", choices=("1.0.0", "1.1.0"), help="default: the latest")


def _grade(arguments: Arguments) -> Report:
    from burden.plan.report import grade_loaded
    from burden.plan.rubric import VERSION

    plan, live, words = loaded(arguments), [], plan_words(arguments)
    again = ["burden", "plan", "grade", *words, *(["--rubric", arguments.rubric] if arguments.rubric else [])]
    if arguments.repo is not None:
        from burden.plan.run.live import check_against_repository

        live = check_against_repository(plan, arguments.repo, arguments.rubric or VERSION)
        again += ["--repo", str(arguments.repo)]
    after = ["burden", "plan", "diff", *words, "--repo", str(arguments.repo or ".")]
    return grade_loaded(plan, live, rubric=arguments.rubric or VERSION, again=again, after=after)


def _add_context_init_diff(commands: Commands) -> None:
    context = add_command(commands, "context", _context, "Build a context from a goal and the repository.")
    context.add_argument(
        "--goal", type=Path, metavar="FILE", required=True, help="what is wanted, in Markdown"
    )
    _add_repo(context)
    context.add_argument("--decisions", type=Path, metavar="FILE", help="a JSON or YAML list of decisions")
    for flag, kind, summary in (
        ("--source", Path, "a file in the repository that governs the work"),
        ("--supporting", Path, "a file that may be cited, but does not govern"),
        *((flag, str, summary) for flag, summary in _SCOPE),
    ):
        context.add_argument(
            flag, type=kind, nargs="+", action="extend", default=[], metavar="PATH", help=summary
        )
    _add_output(context, "FILE")

    init = add_command(commands, "init", _init, "Write a plan with blanks to fill in, bound to a context.")
    init.add_argument("--context", type=Path, metavar="FILE", required=True, help="the operator's context")
    _add_output(init, "PLAN")

    diff = add_judging_command(commands, "diff", _diff, "Compare the work that was done with its plan.")
    add_plan_arguments(diff)
    diff.add_argument("--base", metavar="REF", help="the commit or branch that the work started from")
    _add_repo(diff)


def _add_repo(parser: Parser) -> None:
    parser.add_argument("--repo", type=Path, default=Path(), metavar="DIR", help="default: the current one")


def _add_output(parser: Parser, metavar: str) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar=metavar, required=True, help="JSON or YAML")
    add_force(parser)


def _context(arguments: Arguments) -> str:
    from burden.plan.run.context import Request, build_context
    from burden.plan.writing import write_context

    output = arguments.output
    refuse_overwrite(output, force=arguments.force)
    context, left_out = build_context(
        Request(
            arguments.goal,
            arguments.repo,
            arguments.decisions,
            arguments.source,
            arguments.supporting,
            arguments.allow,
            arguments.forbid,
            output,
        )
    )
    write_context(output, context, force=arguments.force)
    clauses = context.goal.clauses
    rows = [(row.id, row.text if row.material else f"(not material) {row.text}") for row in clauses]
    rows += [(row.id, f"(open question) {row.question}") for row in context.ambiguities]
    rows += [(f"line {block.line}", f"(no clause) {block.text}") for block in left_out]
    width = max(len(name) for name, _ in rows)
    lines = [
        f"Wrote {output}: {count(len(clauses), 'clause')}, {count(len(context.decisions), 'decision')} "
        f"and {count(len(context.sources), 'source')}, at commit {context.repository.commit[:12]}.",
        *(f"  {name:{width}}  {text[:_SHOWN]}{'...' if text[_SHOWN:] else ''}" for name, text in rows),
        *(["If a line with no clause asks for work, make it a list item."] if left_out else []),
        _next("init", "--context", output, "-o", output.with_name(f"plan{output.suffix}")),
    ]
    return plain_lines(lines)


def _init(arguments: Arguments) -> str:
    from burden.plan.documents import read_context
    from burden.plan.writing import skeleton, write_plan

    context, output = read_context(arguments.context), arguments.output
    if output.exists() and output.samefile(arguments.context):
        raise InputError("USAGE", "The plan would replace its context. Give it another path.", output)
    plan = skeleton(context, "-".join(re.findall(r"\w+", context.goal.title.lower())[:8]) or "plan")
    write_plan(output, plan, force=arguments.force)
    wrote = (
        f"Wrote {output}, with {count(len(plan.requirements), 'requirement')}. "
        "It does not pass until its blanks are filled in; the grade lists them."
    )
    return plain_lines([wrote, _next("grade", output, "--context", arguments.context, "--repo", ".")])


def _diff(arguments: Arguments) -> Report:
    from burden.plan.run.diff import diff_report

    repo, base = arguments.repo, arguments.base
    again = ["burden", "plan", "diff", *plan_words(arguments), "--repo", str(repo)]
    # Given the repository, a plan that names no commit would be bound to HEAD, where the work ended.
    plan = loaded(Arguments(**vars(arguments) | {"repo": None}))
    return diff_report(plan, repo, base, again + (["--base", base] if base else []))


def _next(*words: str | Path) -> str:
    return "Next: " + command_line("plan", *words)


def _add_import(commands: Commands) -> None:
    parser = add_command(
        commands, "import", _import, "Turn a Markdown plan into a context and a plan in YAML."
    )
    parser.add_argument("folder", type=Path, metavar="PATH", help="a file, or one feature's folder")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OUTDIR", required=True, help="for context.yaml and plan.yaml"
    )
    add_force(parser)


def _import(arguments: Arguments) -> str:
    from burden.plan.reading.feature import counts, warning_lines
    from burden.plan.run.importing import import_folder

    feature, commit, plan, context = import_folder(arguments.folder, arguments.output, force=arguments.force)
    goal = next(iter(feature.digests)).name
    lines = [
        f"Imported {feature.name} ({feature.tool}): {counts(feature.parsed)}.",
        f"Wrote {plan} and {context}.",
        *([] if commit else ["Git gives no commit for this folder, so the plan is bound to none."]),
        "",
        *warning_lines(feature.parsed),
        "What the Markdown does not state is empty. Before the plan can pass, its operator sets:",
        "  `scope.allowed`, in the context, to the folders that the work may change;",
        f"  the `authority` of {goal}, in both files, to `authoritative` if it governs the work.",
        "",
        "Next: " + command_line("plan", "grade", plan, "--context", context),
    ]
    return plain_lines(lines)


def _add_selfcheck_verify(commands: Commands) -> None:
    check = add_judging_command(
        commands, "selfcheck", _selfcheck, "Prove the grader on a complete plan and seven faults."
    )
    check.add_argument("--measure", action="store_true", help="also time 10,000 grades, and write a record")
    check.add_argument("-o", dest="record", type=Path, metavar="FILE", help="where the record goes, as JSON")
    verify = add_judging_command(commands, "verify", _verify, "Recompute what a selfcheck record claims.")
    verify.add_argument("record", type=Path, metavar="FILE", help="from `selfcheck --measure`")


def _selfcheck(arguments: Arguments) -> Report:
    if arguments.measure != (arguments.record is not None):
        raise InputError("USAGE", "--measure and -o go together: `selfcheck --measure -o record.json`.")
    if not arguments.measure:
        from burden.plan.selfcheck.cases import selfcheck

        return selfcheck()
    from burden.plan.run.measure import measure_and_prove

    return measure_and_prove(arguments.record, force=arguments.force)


def _verify(arguments: Arguments) -> Report:
    from burden.core.documents import read_document
    from burden.plan.selfcheck.verify import verify

    return verify(read_document(arguments.record))
