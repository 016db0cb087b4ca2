"""lm-eval's own figures for a run, from the record."""

from collections.abc import Iterator

from benchlock.report.outcomes import Outcomes
from benchlock.report.results import Metric
from benchlock.store.figures import figures_key, lm_eval_scorers, recorded_figures
from benchlock.store.snapshot import Snapshot


def metrics(snapshot: Snapshot, run: Outcomes) -> Iterator[Metric]:
    for suite, scorer in lm_eval_scorers(run.reported.scoring_plan.scoring.method).items():
        key = figures_key(run.reported.id, int(run.judged.sum()), scorer)
        headlines = scorer.options["headlines"]
        for task, name, value in recorded_figures(snapshot.observer_runs).get(key, ()):
            scored_by = {headlines[task]} if task in headlines else {*headlines.values()}
            # With repeats, lm-eval's figure is of the first reply, and the score of them all.
            is_score = scored_by == {name} and "repeats" not in scorer.options
            yield Metric(suite=suite, task=task, name=name, value=value, is_score=is_score)


def metric_caveats(snapshot: Snapshot) -> Iterator[str]:
    assert snapshot.plan
    for scorer in lm_eval_scorers(snapshot.plan.scoring.method).values():
        name, tasks = scorer.options["recipe"]["name"], len(scorer.options["headlines"])
        if left_out := len(scorer.options.get("left_out", ())):
            yield f"The data of lm-eval:{name} holds only {tasks} of its {tasks + left_out} tasks."
