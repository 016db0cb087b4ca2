"""Forwarding a program's calls in one trial, and the gateway to the models that it `uses`."""

import json
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from benchlock.core.protocols import USED_MODEL, CallError
from benchlock.core.transcript import UsedCall
from benchlock.core.variables import using, variables
from benchlock.models import EMBEDDINGS, Completion, Failure, Fault
from benchlock.models.connection import Exchange
from benchlock.models.decoding import mapping, parse
from benchlock.models.encoding import Json
from benchlock.models.gateway import reading
from benchlock.models.gateway.routing import (
    OwnRules,
    api_of,
    embedding_body,
    model_asked,
    wants_stream,
    without_usage,
)
from benchlock.models.gateway.rules import RefusedError
from benchlock.models.gateway.server import OUTSIDE_TRIAL, Visit
from benchlock.models.images import input_bound
from benchlock.models.streams import is_stream
from benchlock.runner.calls import Caller, Relay, StoppedError, Try

# The caller may get over these, by shortening its conversation for one, so it is told of them.
_PASSED_ON = (Fault.CONTEXT, Fault.REJECTED)


class Forwarder:
    """It forwards one call at a time, so a trial holds one reservation.

    A program can catch any error, so whatever kept a reply from it is remembered here.
    """

    def __init__(self, trial: Try) -> None:
        self.fatal: Exception | None = None
        """What ends the trial through no fault of the program's. No call is forwarded after it."""
        self.setback: CallError | None = None
        """Why the latest call that the program waited for got no reply."""
        self.is_with_model = False
        """A call is in flight. The program's clock stops then, so that no outage makes it late."""
        self._trial, self._variables, self._lock = trial, variables(), threading.Lock()
        self._undelivered: dict[tuple[str, bytes, bool], Exchange] = {}

    def _encoded(self, body: Json) -> bytes:
        """A program can put a secret anywhere, even in a name or an id."""
        encoded = json.dumps(body, separators=(",", ":")).encode()
        return self._variables.secrets.redact_bytes(encoded)

    def _forward(
        self,
        visit: Visit,
        caller: Caller,
        body: bytes,
        relay: Relay,
        ask: Callable[[], Exchange | None],
    ) -> Completion | Failure | None:
        """A program that has hung up asks again, and gets the reply that it missed."""
        call, self.is_with_model = (caller.endpoint.model, body, relay.stream), True
        try:
            if not (exchange := self._undelivered.pop(call, None) or ask()):
                return None
        finally:
            self.is_with_model = False
        if isinstance(outcome := exchange.outcome, Failure):
            self.setback = caller.error(outcome)
            if outcome.fault not in _PASSED_ON:
                raise self.setback
        if not visit.has_begun and exchange.status == 200 and is_stream(exchange.body or b""):
            relay.on_chunk(exchange.body or b"")  # It was held back to its end.
        elif not visit.has_begun:
            visit.reply(exchange.status or 502, exchange.body or b"")
        if not visit.is_delivered:
            self._undelivered[call] = exchange
        elif isinstance(outcome, Completion):
            self.setback = None
        return outcome


class UsedCalls(Forwarder):
    def __init__(
        self,
        callers: Sequence[Caller],
        trial: Try,
        max_calls: int,
        max_request_bytes: int,
        tested: str | None = None,
        redact: Callable[[str], str] | None = None,
    ) -> None:
        """There is a caller for each API of each model. `tested` is an agent's own model, and
        `redact` is for what its sandbox may have shown it.
        """
        super().__init__(trial)
        self.calls: list[UsedCall] = []
        self.correction_ms = 0
        """What the calls took when they were bought, less what they took here with their waits."""
        self._callers, self._tested, self._redact = callers, tested, redact
        self._max_calls, self._max_request_bytes = max_calls, max_request_bytes
        self._asked, self._is_open = Counter[tuple[str, bytes]](), False

    @contextmanager
    def opened(self) -> Iterator[None]:
        """At its end, it waits for a call that is under way."""
        self._is_open = True
        try:
            yield
        finally:
            self._is_open = False
            with self._lock:
                pass

    def answer(self, visit: Visit, key: str) -> None:
        """Refusals have the status 400, which no SDK retries."""
        with self._lock, using(self._variables):
            if not self._is_open:
                visit.refuse(400, OUTSIDE_TRIAL)
                return
            if visit.command != "POST":
                visit.refuse(404, "the gateway takes only calls of a model")
                return
            try:
                if not self.fatal:
                    self._take(visit, key)
            except RefusedError as refusal:
                self.fatal = CallError(USED_MODEL, f"the gateway refused a call: {refusal}")
            except Exception as error:
                self.fatal = error  # The trial's own thread raises it.
            if self.fatal and not visit.has_begun:
                visit.refuse(400, str(self.fatal) or "calling has stopped")

    def _take(self, visit: Visit, key: str) -> None:
        path = visit.path.partition("?")[0]
        if not self._callers:
            raise NoModelsError
        if not visit.has_key(key):
            raise RefusedError("it came with a key of its own; take the one in the environment")
        if not (api := api_of(path)):
            raise RefusedError(f"{path:.80} asks for neither a reply nor embeddings")
        if visit.body is None or input_bound(visit.body) > self._max_request_bytes:
            raise RefusedError(f"it is over `max_request_bytes`, {self._max_request_bytes:,}")
        if type(asked := parse(visit.body)) is not dict:
            raise RefusedError("the body is no JSON object; it must not be compressed")
        caller = self._caller(api, model_asked(path, asked))
        asked = reading.redacted(asked, self._redact) if self._redact else asked
        encoder, headers, said = caller.encoder, {}, ""
        if api in EMBEDDINGS:
            body = embedding_body(path, asked, encoder.model.name)
        else:
            rules = OwnRules(api, json.loads(encoder.sent), encoder.left_out)
            body, headers = rules.apply(asked), rules.headers(visit.headers.items())
            said = reading.last_asked(body[rules.format.conversation])
        hides_usage = api == "openai" and not _asks_for_usage(asked)

        def pass_on(lines: bytes) -> None:
            visit.relay(without_usage(lines) if hides_usage else lines)

        sent, relay = self._encoded(body), Relay(wants_stream(path, asked), pass_on, headers)
        name = caller.endpoint.model
        self.setback = CallError(USED_MODEL, f"{name}: its caller gave up waiting for the reply")
        if not visit.has_left():
            self._forward(visit, caller, sent, relay, lambda: self._ask(caller, sent, relay, said))

    def _caller(self, api: str, asked: str) -> Caller:
        """The only model answers to any name, so that an override can swap it."""
        endpoints = {each.endpoint.model: each.endpoint for each in self._callers}
        named = [asked] if asked in endpoints else []
        names = {name: [*each.earlier_names, each.config.name] for name, each in endpoints.items()}
        # The oldest name wins, as a swap may give one model the name of another.
        named += sorted(
            (x for x in names if asked in names[x]), key=lambda x: names[x].index(asked)
        )
        if len(endpoints) == 1 and not self._tested and api not in EMBEDDINGS:
            named += endpoints
        if not named:
            known = [f"{name} ({each.config.name})" for name, each in endpoints.items()]
            known = [self._tested, *known] if self._tested else known
            raise RefusedError(
                f"it asks for the model {asked!r:.80}; ask for one of {', '.join(known)}, "
                "or add it to `uses`"
            )
        for each in self._callers:
            if (each.endpoint.model, each.encoder.model.provider) == (named[0], api):
                return each
        raise RefusedError(
            f"it speaks the API {api}, and {named[0]} has `provider: "
            f"{endpoints[named[0]].config.provider}`; the gateway does not translate"
        )

    def _ask(self, caller: Caller, body: bytes, relay: Relay, said: str) -> Exchange | None:
        if self._asked.total() >= self._max_calls:
            raise RefusedError(f"the trial has made its {self._max_calls} calls (`max_calls`)")
        # Threads call in any order, so a call is known by its request and how often that came.
        self._asked[call := (caller.endpoint.model, body)] += 1
        reused, began = self._trial.reused, time.monotonic()
        outcome = caller.ask(self._trial, body, self._asked[call], relay)
        self.correction_ms += relay.latency_ms - round((time.monotonic() - began) * 1000)
        is_reused = self._trial.reused > reused
        if isinstance(outcome, Completion):
            is_embedding = caller.encoder.model.provider in EMBEDDINGS
            reply = reading.with_all_calls(outcome.message)
            self.calls.append(
                UsedCall.of(call[0], None if is_embedding else said, reply, is_reused)
            )
        return relay.exchange


class NoModelsError(StoppedError):
    def __str__(self) -> str:
        return (
            "the application called a model, and its file has no `uses`. Name the model there, as "
            "in `uses: [openai]`. To let it spend unseen, name the key under `api_key_env` instead"
        )


def _asks_for_usage(body: Json) -> bool:
    return bool(mapping(body.get("stream_options")).get("include_usage"))


def callers_of(used: Mapping[str, Caller], names: Sequence[str]) -> list[Caller]:
    return [each for each in used.values() if each.endpoint.model in names]
