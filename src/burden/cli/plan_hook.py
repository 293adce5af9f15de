"""`burden plan hook`."""

import os
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from burden.cli.parser import Arguments, Commands, add_command, number
from burden.cli.plain_lines import plain_lines
from burden.core.errors import InputError
from burden.core.report import Report


def add_hook(commands: Commands) -> None:
    hook = add_command(commands, "hook", _hook, "Grade each plan as Claude Code leaves plan mode.")
    hook.add_argument("--install", action="store_true", help="add it to Claude Code's settings")
    hook.add_argument("--settings", type=Path, metavar="FILE", help="default: .claude/settings.json")
    hook.add_argument("--mode", choices=("block", "advise"), default="block", help="default: block")
    hook.add_argument(
        "--rounds", type=number(int, 1, 100), default=3, metavar="N", help="then it gives up; default: 3"
    )
    given = hook.add_mutually_exclusive_group()
    given.add_argument("--context", type=Path, metavar="FILE", help="the operator's context")
    given.add_argument("--goal", type=Path, metavar="FILE", help="what is wanted, in place of a context")


def _hook(arguments: Arguments) -> str:
    import json

    from burden.plan.run.hook import Hook, reply_to
    from burden.render.text import render

    if arguments.install:
        return _install(arguments)
    if arguments.settings or sys.stdin.isatty():
        raise InputError("USAGE", "Claude Code runs this command. To set that up, add --install.")
    hook = Hook(arguments.mode == "block", arguments.rounds, partial(_grade, arguments), render)
    return json.dumps(reply_to(sys.stdin.buffer.read(), hook))


def _grade(arguments: Arguments, text: str, file: Path, project: Path) -> Report:
    from burden.capture.git.work_tree import head_commit
    from burden.plan.report import grade_loaded
    from burden.plan.rubric import VERSION
    from burden.plan.run.live import check_against_repository
    from burden.plan.run.loading import load

    repo = None
    with suppress(InputError):  # A new project has no commit to be held to.
        repo = project if head_commit(project) else None
    context, goal = (path and project / path for path in (arguments.context, arguments.goal))
    plan = load(file, context=context, goal=goal, repo=repo, text=text)
    return grade_loaded(plan, check_against_repository(plan, repo, VERSION, text) if repo else ())


def _install(arguments: Arguments) -> str:
    import shlex
    import shutil

    from burden.capture.git.work_tree import repository_of
    from burden.core.files import read_bytes
    from burden.plan.run.hook_settings import install

    project = repository_of(Path()) or Path.cwd()
    settings = arguments.settings or Path(os.path.relpath(project / ".claude/settings.json"))
    # The bare name works for everyone who shares the settings.
    words = ["burden"] if shutil.which("burden") else [sys.executable, "-m", "burden"]
    words += ["plan", "hook", "--mode", arguments.mode, "--rounds", str(arguments.rounds)]
    if path := arguments.context or arguments.goal:
        read_bytes(path)  # A wrong path is better found now than in a session.
        whole = path.resolve()
        is_shared = whole.is_relative_to(project) and settings.resolve().parent == project / ".claude"
        name = (whole.relative_to(project) if is_shared else whole).as_posix()
        words.append(f"--{'context' if arguments.context else 'goal'}={name}")
    # Claude Code takes exit 2 for a refusal, so a release without this command would refuse every plan.
    changed = install(settings, shlex.join(words) + " || exit 1")
    said = "Installed the hook in" if changed else "The hook is already in"
    return plain_lines([f"{said} {settings}: {shlex.join(words)}", "It runs in new Claude Code sessions."])
