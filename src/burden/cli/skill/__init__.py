"""`burden skill`."""

from importlib import import_module

from burden.cli.parser import Parser


def configure(parser: Parser) -> None:
    commands = parser.add_commands()
    # `check` runs on every commit, and most of its time is start-up.
    names = ("check", "catalog", "audit", "init", "gate", "compare", "tune", "review", "release")
    for name in ("check",) if parser.verb == "check" else names:
        import_module(f"{__name__}.{name}").register(commands)
