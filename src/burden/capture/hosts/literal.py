"""The control: `api` on a script, with one shell for all of its commands. No user names it as a host."""

import json

from burden.capture.hosts.api import Api
from burden.capture.hosts.base import Launch, Prompt
from burden.capture.wire.model import Request


class Literal(Api):
    name = "literal"

    def launch(self, prompt: Prompt) -> Launch:
        launch = super().launch(prompt)
        return launch._replace(stdin=json.dumps(json.loads(launch.stdin) | {"one_shell": True}).encode())

    def ends_script(self, request: Request) -> bool:
        """What follows a failed `cd` or install would fail for no fault of its own."""
        last = request.turns[-1]
        return last.role == "tool" and not last.text.startswith("Exit code: 0\n")
