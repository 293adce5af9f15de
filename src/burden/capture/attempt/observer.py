"""Follows one trial from the gateway, where the agent cannot edit what is seen."""

import html
import threading
import time
from pathlib import Path

from burden.capture import answers
from burden.capture.actions import Action, UseSkill
from burden.capture.attempt.install import McpServers
from burden.capture.gateway.model import Exchange, Failure, Hooks
from burden.capture.gateway.refusals import GatewayError
from burden.capture.hosts.base import Host
from burden.capture.sandbox.model import Change
from burden.capture.sandbox.workspace import Entry, as_text, compare, snapshot
from burden.capture.scripted import MODEL, answer
from burden.capture.transcripts import Step
from burden.capture.trial import Trial
from burden.capture.trial_files import recorded_folders
from burden.capture.wire.model import Reply, Request, ToolCall, Usage
from burden.core.digests import digest_bytes

_SIDE_REPLY = Reply("Untitled", usage=Usage())


class Observer:
    def __init__(
        self,
        trial: Trial,
        host: Host,
        workspace: Path,
        inside: str,
        stop: threading.Event,
        servers: McpServers,
    ) -> None:
        self.steps: list[Step] = []
        self.asked_at: list[float] = []
        """For each step, when the newest request had come."""
        self._asked = 0.0
        self.picked: list[str] = []
        self.seen: dict[str, int] = {}
        self.failure: Failure | None = None
        self.trigger_is_decided = False
        """Whether the trial was stopped because its question is answered."""
        self.hooks = Hooks(self._before, self._after, self._failed)
        self._trial, self._host, self._stop = trial, host, stop
        self._workspace, self._inside, self._servers = workspace, inside, servers
        self._enters = recorded_folders(workspace, trial)
        self._first = self._files = snapshot(workspace, self._enters)
        self._changed: list[str] = []
        self._prompt = ""
        self._turn_began = 0
        self._rejected: dict[str, str] = {}
        """By conversation, an error that the host was handed and has not got past."""

    def begin_turn(self, prompt: str) -> None:
        self._prompt, self._turn_began = prompt, len(self.steps)

    @property
    def last_reply(self) -> Reply | None:
        """Of this turn."""
        return self.steps[-1].exchange.reply if len(self.steps) > self._turn_began else None

    @property
    def set_up(self) -> list[Change]:
        """What differed from the trial's own files before the agent started."""
        given = {
            path: Entry(digest_bytes(one.data), one.executable) for path, one in self._trial.files.items()
        }
        return compare(given | {path: Entry(link=to) for path, to in self._trial.links.items()}, self._first)

    @property
    def changes(self) -> list[Change]:
        """From the start to the last `take_changes`."""
        return compare(self._first, self._files)

    def why_unanswered(self) -> str | None:
        """What the endpoint did that keeps this turn from showing anything about the agent."""
        skill = self._trial.stop_on
        if skill in self.picked or self._trial.agent.script:
            return None
        steps = self.steps[self._turn_began :]
        calls = ((call, step.exchange.request) for step in steps for call in step.exchange.reply.calls)
        if skill and any(answers.may_have_meant(skill, call, request) for call, request in calls):
            return answers.MALFORMED
        return next(iter(self._rejected.values()), None) or answers.why_unanswered(steps)

    def take_changes(self) -> list[str]:
        self._note_changes()
        changed, self._changed = self._changed, []
        return list(dict.fromkeys(changed))

    def _note_changes(self) -> None:
        before, self._files = self._files, snapshot(self._workspace, self._enters)
        self._changed += [as_text(change.path) for change in compare(before, self._files)]

    def _before(self, request: Request) -> Reply | None:
        if self._host.is_side_request(request):
            return _SIDE_REPLY
        self._asked = time.monotonic()
        if self.last_reply is None and (problem := self._servers.problem()):
            raise GatewayError(problem, lasting=True)
        if (script := self._trial.agent.script) is None:
            return None
        if self._host.ends_script(request):
            return Reply("The last command failed.", usage=Usage(), model=MODEL)
        wait = self._host.call_to_wait(request)
        return answer(script, request, self._prompt, lambda action: self._call_for(action, request), wait)

    def _call_for(self, action: Action, request: Request) -> ToolCall:
        if isinstance(action, UseSkill):
            action = UseSkill(self._host.skill_name(action.name, self._trial.plugin))
        return self._host.call_for(action, request, self._inside)

    def _after(self, exchange: Exchange) -> None:
        if self._host.is_side_request(exchange.request):
            return
        prompt = self._prompt if self.last_reply is None else None
        # The host has not had this reply yet, so all that changed so far came before it.
        self.steps.append(Step(prompt, self.take_changes(), exchange))
        self.asked_at.append(self._asked)
        self._rejected.pop(answers.conversation_of(exchange.request), None)
        if (
            self.trigger_is_decided
        ):  # It was under way by then. It is paid for, but comes too late to be a pick.
            return
        if missing := self._trial.look_for.keys() - self.seen.keys():
            shown = _plain(exchange.request.text)
            found = (label for label in sorted(missing) if _plain(self._trial.look_for[label]) in shown)
            self.seen |= dict.fromkeys(found, len(self.steps))
        reply = exchange.reply
        # Asked for each skill, since one shell command can read several.
        names, plugin = self._trial.skills, self._trial.plugin
        self.picked += [
            name
            for call in reply.calls
            for name in names
            if self._host.loads(call, exchange.request, name, plugin)
        ]
        if self._trial.stop_on and self._decides_trigger(reply):
            self.trigger_is_decided = True
            self._stop.set()

    def _decides_trigger(self, reply: Reply) -> bool:
        if self._trial.stop_on in self.picked:
            return True
        if self.failure or reply.cut_short or answers.is_empty(reply):
            return False
        turns = sum(not answers.is_empty(step.exchange.reply) for step in self.steps)
        # A later plain answer may be a subagent's, after which the agent goes on.
        return (len(self.steps) == 1 and not reply.calls) or turns >= self._trial.max_turns

    def _failed(self, failure: Failure) -> None:
        if failure.request is None:
            self.failure = self.failure or failure
            self._stop.set()
        else:
            self._rejected[answers.conversation_of(failure.request)] = failure.reason


def _plain(text: str) -> str:
    """Hosts refold and escape what they pass on."""
    return " ".join(html.unescape(text).split())
