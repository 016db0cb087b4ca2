"""All that a solver or an observer may touch, and the way to a transcript or a finding."""

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from pydantic import JsonValue

from benchlock.core.errors import BenchlockError
from benchlock.core.hashing import canonical_json
from benchlock.core.launch import AgentRun, Launch
from benchlock.core.likelihood import Likelihood, Pair, likelihoods_in
from benchlock.core.message import Message, Tool
from benchlock.core.protocols import CommandResult, Environment, Solver, Workspace
from benchlock.core.redaction import SHORTEST_SECRET, Secrets
from benchlock.core.transcript import METADATA, SANDBOX_FAULT, Ending, Observation, Transcript
from benchlock.core.variables import variables
from benchlock.models import Failure
from benchlock.runner.calls import Caller, Try
from benchlock.sandbox import SandboxError, WreckedSandboxError
from benchlock.sandbox.engines import Sandboxes
from benchlock.scorers.observers.probe import Probe
from benchlock.suites.suite import HasSite

if TYPE_CHECKING:
    from benchlock.runner.application import ApplicationTrial

Redact = Callable[[str], str]


@dataclass(slots=True)
class TrialContext:
    trial: Try
    workspace: Workspace
    redact: Redact
    caller: Caller | None = None
    """A baseline has none, and neither has an observer that only runs code."""
    sandboxes: Sandboxes | None = None
    used: Mapping[str, Caller] = field(default_factory=dict)
    """By name, the callers of the models that the run uses."""
    turns: Counter[str | None] = field(default_factory=Counter)
    """Each model's calls are numbered apart. Those of the model under test are under None."""
    application: "ApplicationTrial | None" = None
    metadata: Mapping[str, JsonValue] = field(default_factory=dict)
    """What an application or a service under test returned beside its last answer."""

    def close(self) -> None:
        if self.application:
            self.application.close()

    def ask(
        self,
        messages: Sequence[Message],
        tools: Sequence[Tool] = (),
        *,
        model: str | None = None,
        only: bool = False,
    ) -> Message:
        caller = self.used.get(model or "", self.caller)
        if not caller or model not in (None, caller.endpoint.model):
            raise BenchlockError(f"the plan does not let this run ask {model or 'a model'}")
        began = time.monotonic()
        reply = self._call(caller, caller.encoder.body(messages, tools), only)
        if only:
            return reply
        return replace(reply, duration_ms=round((time.monotonic() - began) * 1000))

    def likelihood(self, pairs: Sequence[Pair]) -> list[Likelihood]:
        assert self.caller
        reply = self._call(self.caller, self.caller.encoder.likelihood_body(pairs), only=True)
        return likelihoods_in(reply.text)

    def _call(self, caller: Caller, body: bytes, only: bool) -> Message:
        used = caller.endpoint.used_as
        self.turns[used] += 1
        if not used:
            # A call's own record has no place for metadata.
            self.trial.ends_with_call = only and not caller.encoder.model.metadata
        if caller.endpoint.application:
            from benchlock.runner.application import ApplicationTrial

            self.application = self.application or ApplicationTrial(caller, self.used, self.trial)
            outcome = self.application.ask(body, self.turns[used])
        else:
            outcome = caller.ask(self.trial, body, self.turns[used])
        if isinstance(outcome, Failure):
            raise caller.error(outcome)
        if not used:
            self.metadata = outcome.metadata
        return outcome.message

    def run(
        self, command: str, files: Mapping[str, str] | None = None, timeout_s: float | None = None
    ) -> CommandResult:
        # A model can write a lone surrogate, which no process could be given.
        command = command.encode(errors="replace").decode()
        if files is None:
            done = self.workspace.run(command)
        else:
            assert self.sandboxes
            done = self.sandboxes.run(command, files, timeout_s)
        return replace(done, stdout=self.redact(done.stdout), stderr=self.redact(done.stderr))

    def launch(self, launch: Launch) -> AgentRun:
        from benchlock.runner.launching import launch_agent  # Few runs need its server.

        assert self.caller and isinstance(self.workspace, HasSite)
        return launch_agent(
            launch, self.workspace.site(), self.caller, self.used, self.trial, self.redact
        )

    def transcript(self, solver: Solver) -> Transcript:
        """What the solver did, and what the observers then found."""
        scenario, found = self.trial.scenario, list[Observation]()
        transcript = solver.solve(scenario, self)
        found += self.application.observations() if self.application else ()
        found += [METADATA.of(dict(self.metadata))] if self.metadata else []
        try:
            for observer in self.workspace.observers():
                found += observer.observe(scenario, transcript, self)
        except WreckedSandboxError:
            return replace(transcript, ending=Ending.WRECKED)
        except SandboxError as error:
            # Raising would have the finished work sampled again.
            found.append(SANDBOX_FAULT.of(str(error)))
        redacted = (Observation(each.name, self._redacted(each.value)) for each in found)
        return Transcript([*transcript.events, *redacted], transcript.ending)

    def finding(self, probe: Probe) -> bytes:
        """As it is recorded, with all that decided it."""
        found = {"version": probe.VERSION, "probe": probe.content(), "finding": probe.observe(self)}
        return canonical_json(found).encode()

    def _redacted(self, value: JsonValue) -> JsonValue:
        if isinstance(value, dict):
            return {key: self._redacted(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [self._redacted(inner) for inner in value]
        return self.redact(value) if isinstance(value, str) else value


def redactor(environment: Environment, passed: Sequence[str]) -> Redact:
    """For a sandbox's output, which also loses whatever the `passed` variables hold."""
    own = variables()
    values = (own.get(name, "").strip() for name in passed)
    passed_on = Secrets(each for each in values if len(each) >= SHORTEST_SECRET)
    return lambda text: environment.redact(passed_on.redact(own.secrets.redact(text)))
