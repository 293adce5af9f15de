"""`burden hosts`."""

import json

from burden.capture import hosts
from burden.cli.parser import Arguments, Parser
from burden.core.report import Table
from burden.render.text import table_lines


def configure(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.set_defaults(handler=list_hosts)


def list_hosts(arguments: Arguments) -> str:
    found = [(host, host.version() if host.program else "built in") for host in map(hosts.load, hosts.NAMES)]
    if arguments.json:
        return json.dumps(
            {"hosts": [{"name": host.name, "version": version} for host, version in found]}, indent=2
        )
    rows = [
        (host.name, version or "not found", host.skills_folder, "" if version else host.install_command)
        for host, version in found
    ]
    return "\n".join(table_lines(Table(("Host", "Version", "Skills in", "To install"), rows)))
