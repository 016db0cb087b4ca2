"""What the stages do for `provider: transformers`. Its modules load only if a job has one."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

from benchlock.config.schema import ModelConfig
from benchlock.core.errors import BenchlockError
from benchlock.pipeline.job import Job
from benchlock.runner.endpoint import Endpoint
from benchlock.solvers import solver_for
from benchlock.store.plan import Plan, PlannedModel
from benchlock.store.scenarios import Scenarios


def weights_of(job: Job, model: ModelConfig) -> str | None:
    """The commit or hash for a plan. Missing weights are no error until a freeze or a call."""
    if not model.is_local:
        return None
    head = job.store.history().head
    alike = (
        each.weights
        for each in (_models(head) if head else ())
        if (each.name, each.revision) == (model.name, model.revision)
    )
    frozen = next(filter(None, alike), None)
    try:
        return _pin(job, model, frozen)
    except BenchlockError:
        return frozen


def require_weights(job: Job, plan: Plan) -> None:
    """Says why the plan lacks a model's weights, if it does."""
    for model in _models(plan):
        if model.provider == "transformers" and not model.weights:
            _pin(job, model, None)
            raise BenchlockError(f"{model.name} could not be found a moment ago: try again")


@contextmanager
def local_models_ready(
    job: Job,
    plan: Plan,
    scenarios: Scenarios,
    cells: Iterable[tuple[str, str]],
    endpoints: Mapping[str, Endpoint],
) -> Iterator[None]:
    """Finds the files of every local model and judge, and tries its tokenizer, before any call."""
    local = {name: each for name, each in endpoints.items() if each.config.is_local}
    every = (one for each in endpoints.values() for one in each.with_used)
    if not (names := [each.model for each in every if each.config.is_local]):
        yield
        return
    from benchlock.models.local.process import WORKER, Needs

    if job.config.execution.dask:
        raise BenchlockError(
            f"{min(names)} runs on this machine alone: run it with execution.dask=null"
        )
    require_weights(job, plan)
    with WORKER.kept():
        for name, condition in cells:
            if name in local:
                solver = solver_for(plan, name, condition)
                chats = (not (each.is_raw or each.continuations) for each in scenarios)
                # Whether a suite's own solver offers tools shows only in its requests.
                needs = Needs(any(chats), solver.encoder.has_tools and not plan.request.solver)
                WORKER.started().require(local[name].checkpoint(solver.model), needs)
            for used, model in plan.request.models[name].uses.items():
                if (endpoint := endpoints[name].uses[used]).config.is_local:
                    WORKER.started().require(endpoint.checkpoint(model), Needs(True, False))
        for name, judge in plan.scoring.method.judges.items():
            if name in local:
                WORKER.started().require(local[name].checkpoint(judge), Needs(True, False))
        yield


@contextmanager
def preloading(job: Job) -> Iterator[None]:
    """Where a local model is sure to be called, torch is imported while the suite loads."""
    models = job.config.models
    with suppress(BenchlockError):  # `generate` says what is wrong.
        models = job.selected_models((), ())
    if not any(each.is_local for each in models.values()):
        yield
        return
    from benchlock.models.local.process import WORKER

    with WORKER.kept():
        with suppress(BenchlockError):
            if job.scope.is_draft or not job.store.runs():
                WORKER.started()
        yield


def _models(plan: Plan) -> list[PlannedModel]:
    tested = plan.request.models.values()
    used = (each for model in tested for each in model.uses.values())
    return [*tested, *used, *plan.scoring.method.judges.values()]


def _pin(job: Job, model: ModelConfig | PlannedModel, frozen: str | None) -> str:
    from benchlock.models.local.weights import Weights

    return Weights(model.name, model.extra_body, job.project.home).pin(model.revision, frozen)
