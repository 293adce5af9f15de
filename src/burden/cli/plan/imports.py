"""`burden plan import`."""

from pathlib import Path

from burden.cli.parser import Arguments, Commands, add_command, add_force
from burden.cli.plain_lines import command_line, plain_lines


def register(commands: Commands) -> None:
    parser = add_command(
        commands, "import", _import, "Turn a Spec Kit or Kiro folder into a context and a plan."
    )
    parser.add_argument("folder", type=Path, metavar="DIR", help="one feature's folder, as specs/001-search")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OUTDIR", required=True, help="for context.yaml and plan.yaml"
    )
    add_force(parser)


def _import(arguments: Arguments) -> str:
    from burden.plan.importing.summary import counts, warning_lines
    from burden.plan.run.importing import import_folder

    feature, commit, plan, context = import_folder(arguments.folder, arguments.output, force=arguments.force)
    goal = next(iter(feature.digests)).name
    lines = [
        f"Imported {feature.name} ({feature.tool}): {counts(feature.stated)}.",
        f"Wrote {plan} and {context}.",
        *([] if commit else ["Git gives no commit for this folder, so the plan is bound to none."]),
        "",
        *warning_lines(feature.stated),
        "What the Markdown does not state is empty. Before the plan can pass, its operator sets:",
        "  `scope.allowed`, in the context, to the folders that the work may change;",
        f"  the `authority` of {goal}, in both files, to `authoritative` if it governs the work.",
        "",
        "Next: " + command_line("plan", "grade", plan, "--context", context),
    ]
    return plain_lines(lines)
