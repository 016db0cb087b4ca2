"""Freeze the plan, call what is missing, and report."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain

from typer import Option

from benchlock.api.run import narrowed
from benchlock.cli.arguments import Details, Filter, Models, Overrides, job_of, names
from benchlock.config.composition import combinations
from benchlock.core.console import note
from benchlock.core.escaping import printable
from benchlock.core.scenario import Scenario
from benchlock.core.wording import counted, percent
from benchlock.pipeline.call import endpoints_of
from benchlock.pipeline.calling.batch_notes import trials_out
from benchlock.pipeline.calling.budget import WorstCase, worst_case
from benchlock.pipeline.calling.observing import Observing
from benchlock.pipeline.calling.reuse import Reuse
from benchlock.pipeline.freeze import refuse_drift
from benchlock.pipeline.generate import generate
from benchlock.pipeline.job import Job
from benchlock.pipeline.ledgers import look_at
from benchlock.pipeline.parse import replies_in
from benchlock.pipeline.run import Ran, require_scores, run_stages
from benchlock.pipeline.selection import Selection
from benchlock.report.pages.asked import continuations, opening
from benchlock.report.pages.numbers import cost, interval
from benchlock.report.pages.sections import Section
from benchlock.report.pages.terminal import print_results, print_sections
from benchlock.report.statistics import smallest_detectable_gap
from benchlock.runner.batches import require_batchable
from benchlock.solvers import solver_for
from benchlock.store.history import History


def run(
    overrides: Overrides = None,
    dry_run: bool = Option(False, "--dry-run", help="Show the messages and the worst-case cost."),
    draft: bool = Option(False, "--draft", help="Run the files as they stand, and freeze nothing."),
    dev: bool = Option(False, "--dev", help="A draft on the development cases."),
    only: Filter = None,
    models: Models = None,
    again: str | None = Option(None, metavar="REASON", help="Repeat finished runs, as unplanned."),
    sample: int | None = Option(
        None, metavar="N", help="A pilot on N scenarios, which projects the whole run's cost."
    ),
    multirun: bool = Option(
        False, "--multirun", "-m", help="Run every combination of overrides such as repeats=1,3."
    ),
    yes: bool = Option(
        False, "--yes", "-y", help="Where no allowance is granted, spend this once."
    ),
    details: Details = False,
) -> None:
    models, only = models and names(models), only and names(only)
    narrow = partial(
        narrowed, models=models, only=only, draft=draft, dev=dev, again=again, sample=sample
    )
    sweep = combinations(overrides or []) if multirun else [overrides or []]
    # All are composed first, so that a slip in the last one costs nothing.
    jobs = {" ".join(each): narrow(job_of(each)) for each in sweep}
    if dry_run:
        for name, job in jobs.items():
            for line in chain([f"##### {name}"] * multirun, _dry_run(job)):
                print(printable(line))
        return
    done: dict[str, Ran] = {}
    for name, job in jobs.items():
        if multirun:
            note(f"Running {len(done) + 1} of {len(jobs)}: {name}")
        done[name] = run_stages(job, partial(_consents, yes))
    for results in {ran.results.experiment: ran.results for ran in done.values()}.values():
        print_results(results, details)
    if multirun:
        print_sections([_sweep(done)])
    require_scores(
        [label + f" with {name}" * multirun for name in done for label in done[name].unscored]
    )


def _sweep(done: Mapping[str, Ran]) -> Section:
    rows = [
        {
            "Overrides": name,
            "Run": run.label,
            "Kind": run.kind,
            "Score": percent(run.score) or run.status,
            "Interval": interval(run.low, run.high),
            "Cut off": str(run.cut_off or ""),
            "Cost": cost(run.spend),
        }
        for name, ran in done.items()
        for run in ran.selected
    ]
    return Section("Sweep", rows)


def _consents(yes: bool, worst_case: object) -> bool:
    note(f"Worst case: {worst_case}.")
    if yes:
        return True
    print(
        "No allowance is granted. Go ahead this once? [y/N] ", end="", file=sys.stderr, flush=True
    )
    answer = sys.stdin.readline()
    if not sys.stdin.isatty():
        note("")
    return answer.strip().lower() in ("y", "yes")


def _dry_run(job: Job) -> Iterator[str]:
    """What a run would send and cost. It needs no key, and freezes nothing."""
    look_at(job.store)
    generated, bound = generate(job), job.store.is_bound()
    if bound and not job.scope.is_draft:
        refuse_drift(job.store, generated.written)
    selected = generated.selected
    selection = Selection(job, selected, None if bound else History((generated.written.plan,)))
    selection.require_callable()
    yield from _messages(selection)
    endpoints = endpoints_of(job, selected, set(selected.plan.request.models))
    total, reuse = WorstCase(), Reuse(selection)
    work = {each: reuse.to_buy(each, selection.progress(each)) for each in selection.targets}
    for target in selection.targets:
        solver = solver_for(selected.plan, target.model, target.condition)
        require_batchable(target.label, solver, endpoints[target.model], selection.scenarios)
        left, out = work[target], trials_out(job.store, work[target].run)
        unsent = replace(left, todo=[trial for trial in left.todo if trial not in out])
        worst = worst_case(selection, target, unsent, endpoints[target.model])
        total += worst
        yield f"{target.label}, {target.purpose}: {worst}"
        if out:
            yield f"  waits for {counted(len(out), 'trial')} that a batch has asked already"
        yield from (f"  {line}" for line in reuse.describe(target))
        asked = selected.scenarios.under(target.condition)
        solver.require_sendable(asked)
        for settings in dict.fromkeys(solver.encoder_for(each).sent for each in asked):
            yield f"  settings: {settings}"
    if judges := selected.plan.scoring.method.judges:
        observing = Observing(selection, replies_in, reuse.judged)
        total += (judging := observing.worst_case(work))
        yield f"{', '.join(judges)}, judging: {judging}"
        yield from (f"  {line}" for line in observing.describe_reuse())
    yield f"Total: {total}. Nothing was sent."
    yield _power(int(selected.scenarios.clusters.max()) + 1)


def _messages(selection: Selection) -> Iterator[str]:
    plan, scenarios = selection.plan, selection.scenarios
    solvers = {
        each.label: solver_for(plan, each.model, each.condition) for each in selection.targets
    }
    asked = (scenarios.under(target.condition) for target in selection.targets)
    for usual, *worded in zip(scenarios, *asked, strict=True):
        readers: dict[str, list[str]] = {}
        for (label, solver), scenario in zip(solvers.items(), worded, strict=True):
            readers.setdefault(_sent(solver.system(scenario), scenario), []).append(label)
        for text, labels in (readers or {_sent(usual.system, usual): []}).items():
            yield f"=== {usual.id}" + (f", to {', '.join(labels)}" if len(readers) > 1 else "")
            yield text


def _sent(system: str | None, scenario: Scenario) -> str:
    pieces = [("system", system), *opening(scenario), ("user", scenario.prompt)]
    pieces += continuations(scenario)
    pieces += [("user, after the reply", text) for text in scenario.follow_ups]
    return "".join(f"[{label}]\n{text}\n" for label, text in pieces if text)


def _power(clusters: int) -> str:
    size = f"With {counted(clusters, 'independent scenario')} or clusters"
    if (gap := smallest_detectable_gap(clusters)) is None:
        return f"{size}, no gap between two runs is detectable, however large."
    return f"{size}, the smallest detectable gap between two runs is about {gap * 100:.0f} points."
