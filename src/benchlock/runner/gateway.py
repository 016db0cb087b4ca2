"""One trial's gateway: an outside agent's calls, metered and recorded like any other."""

import json
import re
import secrets
import time
from collections.abc import Callable
from dataclasses import replace

from benchlock.core.launch import Launch, RelayedCall
from benchlock.core.protocols import CallError
from benchlock.core.variables import using
from benchlock.models import Completion, Fault
from benchlock.models.connection import Exchange
from benchlock.models.decoding import mapping, parse
from benchlock.models.encoding import Json
from benchlock.models.gateway import reading
from benchlock.models.gateway.routing import api_of, model_asked, wants_stream
from benchlock.models.gateway.rules import RefusedError
from benchlock.models.gateway.server import Visit
from benchlock.models.images import input_bound
from benchlock.runner.calls import Caller, Relay, Try
from benchlock.runner.used_calls import Forwarder, UsedCalls

# An agent that hangs up sooner on an unanswered call cannot blame the wait.
_PATIENCE_S = 10
_KEPT_REFUSALS = 10
_BYTES_PER_TOKEN = 4
# For an agent that is not told the name of the model under test, as Codex is not.
_ALIASES = {"planned"}


class Gateway(Forwarder):
    def __init__(
        self,
        caller: Caller,
        others: UsedCalls,
        trial: Try,
        launch: Launch,
        redact: Callable[[str], str],
    ) -> None:
        super().__init__(trial)
        self.key = f"dummy-{secrets.token_hex(12)}"
        self.relayed: list[RelayedCall] = []
        self.refused: dict[str, None] = {}
        self.headers: set[str] = set()
        """The agent's headers that were passed on to the provider."""
        self.is_out_of_turns = False
        self._caller, self._others, self._launch = caller, others, launch
        self._rules = caller.encoder.rules
        self._redact = redact
        self._turns = 0
        self._is_closed = False

    @property
    def has_stopped(self) -> bool:
        return self._is_closed or self.is_out_of_turns or self.fatal is not None

    def close(self) -> None:
        self._is_closed = True

    def answer(self, visit: Visit) -> None:
        arrived = time.monotonic()
        with self._lock, using(self._variables):
            try:
                if not self.has_stopped:
                    self._take(visit, arrived)
            except RefusedError as refusal:
                self._refuse(visit, 400, str(refusal))
            except Exception as error:
                self.fatal = error  # The trial's own thread raises it.

    def _take(self, visit: Visit, arrived: float) -> None:
        path = visit.path.partition("?")[0]
        counting = self._rules.format.counting
        count_field = counting[1] if counting and re.fullmatch(counting[0], path) else None
        is_known = count_field or re.fullmatch(self._rules.format.path, path)
        if visit.command == "HEAD":
            visit.reply(404, b"")  # It only warms a connection up, so nobody need be told.
        elif self._is_for_another(visit, path):
            self.is_with_model = True
            self._others.answer(visit, self.key)
            self.is_with_model, self.fatal = False, self._others.fatal
        elif visit.command != "POST" or not is_known:
            self._refuse(visit, 404, f"{visit.command} {path[:80]} is no call of the model's API")
        elif not visit.has_key(self.key):
            self._refuse(visit, 401, "the request lacks the key in BENCHLOCK_API_KEY")
        elif visit.body is None:
            self._too_large(visit)
        elif type(asked := parse(visit.body)) is not dict:
            raise RefusedError("the body is no JSON object; it must not be compressed")
        elif count_field:
            # An estimate, since a call would cost a turn, and some servers charge for counting.
            tokens = input_bound(visit.body) // _BYTES_PER_TOKEN + 1
            visit.reply(200, json.dumps({count_field: tokens}).encode())
        else:
            # Before the rules, which set the frozen settings.
            body = self._rules.apply(reading.redacted(asked, self._redact))
            self._consider(visit, body, wants_stream(path, asked), arrived)

    def _is_for_another(self, visit: Visit, path: str) -> bool:
        """An agent that uses no other model reaches the one under test by any name."""
        if not (self._launch.uses and visit.body and api_of(path)):
            return False
        asked = model_asked(path, mapping(parse(visit.body)))
        name = self._caller.encoder.model.name
        return asked not in {name, name.removeprefix("models/"), *_ALIASES - {*self._launch.uses}}

    def _consider(self, visit: Visit, body: Json, streams: bool, arrived: float) -> None:
        name = self._rules.format.conversation
        self.relayed.append(reading.relayed_call(body[name], "tools" in body))
        sent, calls_before = self._encoded(body), self._trial.outcome.calls
        relay = Relay(streams, visit.relay, self._rules.headers(visit.headers.items()))
        outcome = self._forward(
            visit, self._caller, sent, relay, lambda: self._ask(visit, sent, relay)
        )
        if not isinstance(outcome, Completion):
            return
        waited_s = time.monotonic() - arrived
        if visit.is_delivered:
            reply = replace(
                reading.with_all_calls(outcome.message), duration_ms=round(waited_s * 1000)
            )
            self.relayed[-1] = self.relayed[-1]._replace(reply=reply)
        elif waited_s > _PATIENCE_S or self._trial.outcome.calls > calls_before + 1:
            self.setback = CallError(Fault.TIMEOUT.value, "the agent gave up waiting for the model")

    def _ask(self, visit: Visit, body: bytes, relay: Relay) -> Exchange | None:
        if self._turns >= self._launch.max_calls:
            self.is_out_of_turns = True
        elif input_bound(body) > self._launch.max_request_bytes:
            self._too_large(visit)
        elif not visit.has_left():
            self._turns += 1
            self.headers |= {f"{name}: {value}" for name, value in relay.headers.items()}
            self._caller.ask(self._trial, body, self._turns, relay)
        return relay.exchange

    def _too_large(self, visit: Visit) -> None:
        message = (
            "the request exceeds the context window, which the agent's `max_request_bytes` "
            f"sets at {self._launch.max_request_bytes:,} bytes"
        )
        self.setback = CallError(Fault.CONTEXT.value, message)
        self._refuse(visit, 400, message, "context_length_exceeded")

    def _refuse(
        self, visit: Visit, status: int, message: str, code: str = "invalid_request_error"
    ) -> None:
        if len(self.refused) < _KEPT_REFUSALS:
            self.refused[self._redact(message)] = None
        visit.refuse(status, message, code)
