"""`burden doctor`."""

from burden.cli.parser import Arguments, Parser, add_report_options
from burden.core.report import Report


def configure(parser: Parser) -> None:
    parser.set_defaults(handler=_doctor)
    add_report_options(parser)


def _doctor(_: Arguments) -> Report:
    from burden.capture.doctor import diagnose

    return diagnose()
