"""Setting an experiment's allowance."""

from decimal import Decimal

from benchlock.console import note
from benchlock.experiment.budget import require_prices
from benchlock.experiment.job import Job
from benchlock.experiment.ledgers import open_ledger
from benchlock.ledger.ledger import Allowance
from benchlock.runner.endpoint import Endpoint
from benchlock.store.records import NANOS_PER_USD


def grant(job: Job, calls: int | None, usd: float | None) -> Allowance | None:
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
