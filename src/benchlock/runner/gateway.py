"""One trial's gateway: an outside agent's calls, metered and recorded like any other."""

import json
import re
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import replace

from benchlock.core.launch import Launch, RelayedCall
from benchlock.core.protocols import CallError
from benchlock.core.variables import using, variables
from benchlock.models import Failure, Fault
from benchlock.models.connection import Exchange
from benchlock.models.decoding import mapping, parse
from benchlock.models.encoding import Json
from benchlock.models.gateway import reading
from benchlock.models.gateway.routing import api_of, model_asked, wants_stream
from benchlock.models.gateway.rules import RefusedError
from benchlock.models.gateway.server import Visit
from benchlock.models.images import input_bound
from benchlock.models.streams import is_stream
from benchlock.runner.calls import Caller, Relay, Try
from benchlock.runner.used_calls import PASSED_ON, UsedCalls

# An agent that hangs up sooner on an unanswered call cannot blame the wait.
_PATIENCE_S = 10
_KEPT_REFUSALS = 10
_BYTES_PER_TOKEN = 4


class Gateway:
    """It forwards one call at a time, so a trial holds one reservation, as the shell loop's do."""

    def __init__(
        self,
        caller: Caller,
        others: UsedCalls,
        trial: Try,
        launch: Launch,
        redact: Callable[[str], str],
    ) -> None:
        self.key = f"dummy-{secrets.token_hex(12)}"
        self.relayed: list[RelayedCall] = []
        self.refused: dict[str, None] = {}
        self.headers: set[str] = set()
        """The agent's headers that were passed on to the provider."""
        self.is_out_of_turns = False
        self.fatal: Exception | None = None
        """What ends the trial through no fault of the agent's."""
        self.setback: CallError | None = None
        """Why the latest call that the agent waited for got no reply."""
        self._caller, self._others, self._trial, self._launch = caller, others, trial, launch
        self._rules = caller.encoder.rules
        self._redact = redact
        self._variables = variables()
        self._lock = threading.Lock()
        self._turns = 0
        self._undelivered: dict[tuple[bytes, bool], Exchange] = {}
        self._is_closed = False
        self.is_with_model = False
        """A call is in flight. The agent's clock stops then, so that no outage makes it late."""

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
        return asked != self._caller.encoder.model.name.removeprefix("models/")

    def _consider(self, visit: Visit, body: Json, streams: bool, arrived: float) -> None:
        name = self._rules.format.conversation
        self.relayed.append(reading.relayed_call(body[name], "tools" in body))
        encoded = json.dumps(body, separators=(",", ":")).encode()
        # An agent can put a secret anywhere, even in a name or an id.
        encoded = self._variables.secrets.redact_bytes(encoded)
        if self._turns >= self._launch.max_calls and (encoded, streams) not in self._undelivered:
            self.is_out_of_turns = True
        elif input_bound(encoded) > self._launch.max_request_bytes:
            self._too_large(visit)
        elif not visit.has_left():
            self.is_with_model = True
            try:
                self._forward(visit, encoded, streams, arrived)
            finally:
                self.is_with_model = False

    def _ask(self, visit: Visit, body: bytes, streams: bool) -> Exchange:
        self._turns += 1
        headers = self._rules.headers(visit.headers.items())
        self.headers |= {f"{name}: {value}" for name, value in headers.items()}
        relay = Relay(streams, visit.relay, headers)
        self._caller.ask(self._trial, body, self._turns, relay)
        assert relay.exchange
        return relay.exchange

    def _forward(self, visit: Visit, body: bytes, streams: bool, arrived: float) -> None:
        calls_before = self._trial.outcome.calls
        # An agent that has hung up asks again, and gets the reply that it missed.
        last = self._undelivered.pop((body, streams), None) or self._ask(visit, body, streams)
        waited_s, outcome = time.monotonic() - arrived, last.outcome
        if isinstance(outcome, Failure):
            self.setback = CallError(outcome.fault.value, outcome.message)
            if outcome.fault not in PASSED_ON:
                raise self.setback
        if not visit.has_begun and last.status == 200 and is_stream(last.body or b""):
            visit.relay(last.body or b"")  # It was held back to its end.
        elif not visit.has_begun:
            visit.reply(last.status or 502, last.body or b"")
        if isinstance(outcome, Failure):
            return
        if visit.is_delivered:
            reply = replace(
                reading.with_all_calls(outcome.message), duration_ms=round(waited_s * 1000)
            )
            self.relayed[-1], self.setback = self.relayed[-1]._replace(reply=reply), None
            return
        self._undelivered[body, streams] = last
        if waited_s > _PATIENCE_S or self._trial.outcome.calls > calls_before + 1:
            self.setback = CallError(Fault.TIMEOUT.value, "the agent gave up waiting for the model")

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
