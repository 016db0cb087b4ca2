"""What a run would send and cost. It needs no key, and freezes nothing."""

from collections.abc import Iterator

from benchlock.analysis.statistics import smallest_detectable_gap
from benchlock.experiment.budget import WorstCase, worst_case
from benchlock.experiment.job import Job
from benchlock.experiment.ledgers import look_at
from benchlock.experiment.selection import Selection
from benchlock.pipeline.call import endpoints_of
from benchlock.pipeline.freeze import refuse_drift
from benchlock.pipeline.generate import generate
from benchlock.runner.encoding import Encoder
from benchlock.store.history import History
from benchlock.wording import counted


def dry_run(job: Job) -> Iterator[str]:
    look_at(job.store)
    generated, bound = generate(job), job.store.is_bound()
    if bound and not job.is_draft:
        refuse_drift(job.store, generated.written)
    selected = generated.selected
    selection = Selection(job, selected, None if bound else History((generated.written.plan,)))
    yield from _messages(selection)
    endpoints = endpoints_of(job, selected.loaded(job), set(selected.plan.request.models))
    total = WorstCase()
    for target in selection.targets:
        worst = worst_case(selection, target, selection.progress(target), endpoints[target.model])
        total += worst
        yield f"{target.label}, {target.purpose}: {worst}"
        yield f"  settings: {Encoder(selected.plan, target.model, target.condition).sent}"
    yield f"Total: {total}. Nothing was sent."
    yield _power(int(selected.scenarios.clusters.max()) + 1)


def _messages(selection: Selection) -> Iterator[str]:
    prompters = {
        target.label: Encoder(selection.plan, target.model, target.condition)
        for target in selection.targets
    }
    for scenario in selection.scenarios:
        readers: dict[str | None, list[str]] = {}
        for label, encoder in prompters.items():
            readers.setdefault(encoder.system(scenario), []).append(label)
        for system, labels in (readers or {scenario.system: []}).items():
            yield f"=== {scenario.id}" + (f", to {', '.join(labels)}" if len(readers) > 1 else "")
            if system:
                yield f"[system]\n{system}"
            yield f"[user]\n{scenario.prompt}\n"


def _power(clusters: int) -> str:
    size = f"With {counted(clusters, 'independent scenario')} or clusters"
    if (gap := smallest_detectable_gap(clusters)) is None:
        return f"{size}, no gap between two runs is detectable, however large."
    return f"{size}, the smallest detectable gap between two runs is about {gap * 100:.0f} points."
