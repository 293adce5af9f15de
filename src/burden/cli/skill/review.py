"""`burden skill review`."""

from pathlib import Path

from burden.cli.parser import Arguments, Commands, add_command, add_force


def register(commands: Commands) -> None:
    review = add_command(commands, "review", _review, "Write a page on which a person labels runs, blind.")
    review.add_argument(
        "candidate",
        type=Path,
        metavar="CANDIDATE",
        help="its folder; or the skill's or plugin's, if the candidate is in .burden/release",
    )
    review.add_argument("-o", "--output", type=Path, metavar="FILE", required=True, help="the HTML page")
    add_force(review)


def _review(arguments: Arguments) -> str:
    from burden.cli.plain_lines import plain_lines
    from burden.core.files import write_bytes
    from burden.core.report import count
    from burden.render.html.review import blinded, render_review
    from burden.skill.run.review import read_review

    review = read_review(arguments.candidate, arguments.output)
    items = blinded(review.runs)
    page = render_review(items, review.name, "burden skill run --labels FILE")
    write_bytes(arguments.output, page.encode(), force=arguments.force)
    sentences = count(sum(len(item.sentences) for item in items), "sentence")
    return plain_lines(
        [
            f"Wrote {arguments.output}: {sentences} to mark, on {count(len(items), 'distinct run')} "
            f"of {review.candidate}.",
            "Open it in a browser, mark them and save. Then repeat `burden skill run` with `--labels FILE`.",
        ]
    )
