"""One trial of an application: its function's calls, and the model calls inside them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from benchlock.core.transcript import USED_CALLS, Observation
from benchlock.models import Completion, Failure, Fault
from benchlock.models.connection import Exchange, OnChunk
from benchlock.models.processes import FunctionPool, Session
from benchlock.runner.calls import Caller, Try
from benchlock.runner.used_calls import NoModelsError, UsedCalls, callers_of


class ApplicationTrial:
    """The caller's channel to the function. The gateway is open only while the function runs."""

    def __init__(self, caller: Caller, used: Mapping[str, Caller], trial: Try) -> None:
        assert isinstance(caller.connection, FunctionPool)
        config = caller.endpoint.config
        self._gateway = UsedCalls(
            callers_of(used, config.uses), trial, config.max_calls, config.max_request_bytes
        )
        self._session = Session(caller.connection, trial.id, trial.scenario.given, self._gateway)
        self._caller, self._trial = replace(caller, connection=self), trial

    def ask(self, body: bytes, turn: int) -> Completion | Failure:
        """Whatever the function returned, it is no answer if a model's reply was kept from it."""
        outcome = self._caller.ask(self._trial, body, turn)
        if isinstance(self._gateway.fatal, NoModelsError):
            self._caller.pace.stop(str(self._gateway.fatal))
        if error := self._gateway.fatal or self._gateway.setback:
            raise error
        return outcome

    def post(
        self, body: bytes, *, stream: bool = False, on_chunk: OnChunk | None = None
    ) -> Exchange:
        gateway, before_ms = self._gateway, self._gateway.correction_ms
        with gateway.opened():
            exchange = self._session.post(body)
        if error := gateway.fatal or gateway.setback:
            why = str(error) or self._caller.pace.stop_reason or "calling was stopped"
            exchange = replace(exchange, outcome=Failure(Fault.FUNCTION, why))
        if isinstance(outcome := exchange.outcome, Completion):
            has_more = bool(gateway.calls or outcome.metadata)
        else:
            has_more = bool(gateway.calls or error)
        if has_more:
            self._trial.ends_with_call = False  # There is more to say than this record holds.
        latency_ms = exchange.latency_ms + gateway.correction_ms - before_ms
        return replace(exchange, latency_ms=max(0, latency_ms))

    def observations(self) -> Iterator[Observation]:
        if self._gateway.calls:
            yield USED_CALLS.of(self._gateway.calls)

    def close(self) -> None:
        self._session.close()
