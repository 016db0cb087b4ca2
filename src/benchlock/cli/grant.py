"""Set the experiment's allowance, or show it. What earlier grants spent still counts."""

import math
from decimal import Decimal
from typing import Annotated

from typer import Option

from benchlock.cli.arguments import (
    Overrides,
    job_of,
)
from benchlock.console import note
from benchlock.errors import BenchlockError
from benchlock.experiment.budget import describe, require_prices
from benchlock.experiment.job import Job
from benchlock.experiment.ledgers import open_ledger
from benchlock.ledger.ledger import Allowance
from benchlock.runner.endpoint import Endpoint
from benchlock.store.records import NANOS_PER_USD

# Far above any budget, and low enough for the ledger's integers.
_MOST_CALLS, _MOST_USD = 10**12, 10**9


def grant(
    overrides: Overrides = None,
    calls: Annotated[
        int | None, Option(min=0, max=_MOST_CALLS, help="The most calls, retries included.")
    ] = None,
    usd: Annotated[float | None, Option(min=0, max=_MOST_USD, help="The most US dollars.")] = None,
) -> None:
    if usd is not None and math.isnan(usd):
        raise BenchlockError("--usd must be a number")
    job = job_of(overrides)
    if (allowance := _grant(job, calls, usd)) is None:
        raise BenchlockError(f"{job.config.name} has no allowance: give --calls, --usd or both")
    print(f"The allowance of {job.config.name}: {describe(allowance)}.")


def _grant(job: Job, calls: int | None, usd: float | None) -> Allowance | None:
    """With neither cap, only says what stands."""
    config = job.config
    if usd is not None:
        models = job.selected_models((), ())
        require_prices(
            {name: Endpoint.of(name, each, config.execution) for name, each in models.items()}
        )
    with open_ledger(job.project, config.execution.ledger) as ledger:
        if (calls, usd) != (None, None):
            nanos = None if usd is None else int(Decimal(str(usd)) * NANOS_PER_USD)
            before = ledger.allowance(config.name)
            ledger.grant(config.name, calls, nanos)
            if before and calls is None and before.max_calls is not None:
                note("warning: the cap on calls is lifted; to keep one, give --calls too")
            if before and nanos is None and before.max_nanos is not None:
                note("warning: the cap on dollars is lifted; to keep one, give --usd too")
        return ledger.allowance(config.name)
