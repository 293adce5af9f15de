"""Where a skill's commands are tried: a clean installed copy, and a fresh workspace for each run."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import msgspec

from burden.capture.sandbox import Allowance, Command, Outcome, Sandbox
from burden.core.tree import Tree
from burden.skill.assertions import COMMAND_ASSERTION, assert_on_text
from burden.skill.evidence.model import Assertion, TaskContract
from burden.skill.layers.verdict import excerpt
from burden.skill.suite.model import Expect
from burden.skill.suite.read import LoadedSuite


class Blocked(Exception):  # noqa: N818 - named for the status
    """Something that a run needs is missing, so it shows nothing either way."""


class InPlugin(NamedTuple):
    name: str
    installed: Tree
    """The whole plugin as an agent gets it: no suite, and no evidence."""
    folders: dict[str, str]
    """For each of its skills by name, the path from its root."""


class Bench(NamedTuple):
    sandbox: Sandbox
    name: str
    installed: Tree
    """The skill as an agent gets it: no suite, and no evidence."""
    loaded: LoadedSuite
    plugin: InPlugin | None = None

    @contextmanager
    def workspace(self, files: Sequence[str]) -> Iterator[Path]:
        with TemporaryDirectory(prefix="burden-workspace-") as folder:
            for file in files:
                shutil.copyfile(self.loaded.file(file), Path(folder, Path(file).name))
            yield Path(folder)

    def run(
        self,
        argv: Sequence[str],
        workspace: Path,
        *,
        timeout: float = 60,
        watch: Allowance | None = None,
        stdin: str = "",
    ) -> Outcome:
        mount = f"/skills/{self.name}"
        skill = self.sandbox.inside(mount, self.installed.root)
        command = Command(
            [word.replace("{skill}", skill) for word in argv],
            workspace,
            read_only={mount: self.installed.root},
            stdin=stdin.encode(),
            timeout=timeout,
            watch=watch,
        )
        return self.sandbox.run(command)

    def assertions(self, contract: TaskContract, output: str, workspace: Path) -> list[Assertion]:
        """`command` runs in the workspace as the run left it, with the output on its stdin."""
        assertions = list(assert_on_text(contract, output))
        if contract.command:
            outcome = self.run(contract.command, workspace, stdin=output)
            if outcome.ended != "completed":
                raise Blocked(f"The `command` assertion did not complete. {outcome.reason}")
            assertions.append(Assertion(COMMAND_ASSERTION, outcome.exit_code == 0))
        return assertions


def contract_of(expect: Expect) -> TaskContract:
    return msgspec.convert(msgspec.to_builtins(expect) | {"command": expect.command or []}, TaskContract)


def wrong_ending(outcome: Outcome, expected_exit: int) -> str | None:
    if outcome.ended != "completed":
        return outcome.reason or f"It ended as {outcome.ended}."
    if outcome.exit_code == expected_exit:
        return None
    last_lines = outcome.stderr.strip().splitlines()[-1:]
    said = "".join(f" Its stderr ends: {excerpt(line, 300)}" for line in last_lines)
    return f"It exited {outcome.exit_code}, not {expected_exit}.{said}"
