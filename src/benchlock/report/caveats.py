"""What a reader must know that the scores do not show."""

from collections.abc import Iterator, Sequence

from benchlock.core.wording import UNPROVEN, counted, listed
from benchlock.report.results import JudgeSummary, Labelling, PlanSummary, RunResult, Spend
from benchlock.scorers.built_in import IMPORTED
from benchlock.store.figures import lm_eval_scorers
from benchlock.store.history import Amendment
from benchlock.store.plan import Plan
from benchlock.store.runs import PLANNED, Purpose
from benchlock.store.snapshot import Snapshot


def caveats(
    snapshot: Snapshot,
    plan: PlanSummary,
    runs: Sequence[RunResult],
    judges: Sequence[JudgeSummary],
    labels: Labelling | None,
) -> Iterator[str]:
    if not plan.proven:
        yield UNPROVEN
    yield from _missing_tasks(snapshot)
    can_label = not any(run.against for run in runs)
    yield from (_judged(each, labels, can_label) for each in judges if each.decides_score)
    if labels and labels.unused:
        yield (
            f"The labels of {counted(labels.unused, 'answer')} are not used: the rubric has "
            "changed, or the answer is withheld or waits for the judge."
        )
    if any(run.notes.get("sandbox") == "host" for run in snapshot.observer_runs):
        yield "Answers were run on the host, with no sandbox."
    if on_host := sorted({run.model for run in runs if run.notes.get("sandbox") == "host"}):
        yield f"Commands ran on the host, with no sandbox, for: {', '.join(on_host)}."
    if plan.forked_from:
        yield f"This succeeds {plan.forked_from.experiment}, plan {plan.forked_from.plan[:12]}."
    # A line for every draft would bury the rest, so only the latest command's unplanned runs show.
    latest = {run.id for run in snapshot.runs if run.invocation == snapshot.runs[-1].invocation}
    for run in runs:
        if run.spend.reused and (run.kind == PLANNED or run.run_id in latest):
            yield about_reuse(run.label, run.spend, run.run_id)
    yield from (about_reuse(f"The judge {x.model}", x.spend) for x in judges if x.spend.reused)
    for amendment, before, after in snapshot.history.steps():
        yield from _known_models(snapshot, amendment, before, after)
        yield from _loss_limit(runs, amendment, before, after)
        keeps_scores = snapshot.history.versions[-1].scoring.method.scorer.name == IMPORTED
        if keeps_scores and before.scoring.labels != after.scoring.labels:
            yield (
                f"Amendment {amendment.number} changed labels, which moves no score: the imports "
                "keep their own tool's scores. To score them by the labels, name another scorer "
                "in suite.yaml and amend again."
            )
    if outdated := _outdated_imports(snapshot):
        yield (
            f"The imports of {listed(outdated)} were scored under other scenarios, labels or rules "
            "than this plan's. Import them again to score them by it."
        )
    if withheld := {trial.key for trial in snapshot.history.withholdings}:
        yield (
            f"The bodies of {len(withheld)} trial(s) are withheld. "
            "Their verdicts stand as recorded, and can be neither rechecked nor amended."
        )


def about_reuse(name: str, spend: Spend, run_id: str | None = None) -> str:
    reused = spend.reused
    assert reused
    answers = counted(reused.answers, "answer")
    used = {model: each.reused.answers for model, each in (spend.used or {}).items() if each.reused}
    if sum(used.values()) == reused.answers:
        answers += f" of the models that it uses ({listed(list(used))})"
    if not (others := [each for each in reused.runs if each.partition(":")[2] != run_id]):
        return f"{name} was resumed, and did not buy again {answers}."
    one_day = reused.first == reused.last
    when = f"on {reused.first}" if one_day else f"from {reused.first} to {reused.last}"
    own = ", and by itself before it was resumed" * (others != reused.runs)
    return f"{name} reused {answers}, bought {when} by {listed(others, 2)}{own}."


def _outdated_imports(snapshot: Snapshot) -> list[str]:
    imports = [each for each in snapshot.reported_runs if each.purpose is Purpose.IMPORT]
    current = {each.model for each in imports if each.scoring_plan is snapshot.history.head}
    return sorted({each.model for each in imports} - current) if snapshot.history.head else []


def _judged(judge: JudgeSummary, labels: Labelling | None, can_label: bool) -> str:
    nor = ", nor by `benchlock label`" * can_label
    agreement = f"It is not yet measured against any pinned answer{nor}."
    if labels and labels.runs:
        agreement = "People's labels measure it below."
    if judge.pins and judge.pins.of:
        agreement = (
            f"It agrees with {judge.pins.count} of {counted(judge.pins.of, 'pinned answer')}."
        )
    return f"Scores are judged by the model {judge.model}, which can be wrong. {agreement}"


def _known_models(
    snapshot: Snapshot, amendment: Amendment, before: Plan, after: Plan
) -> Iterator[str]:
    """Models that an amendment planned after they had already run, under any name."""
    earlier = [
        (run.model, snapshot.store.plan(run.plan).request.models.get(run.model))
        for run in snapshot.runs
        if run.purpose is not Purpose.PLANNED and run.began < amendment.at
    ]
    for name, model in after.request.models.items():
        seen = sum(
            its_name == name or (its is not None and its.name == model.name)
            for its_name, its in earlier
        )
        if seen and before.request.models.get(name) != model:
            yield (
                f"{name} already had {seen} unplanned run(s) "
                f"when amendment {amendment.number} planned it."
            )


def _loss_limit(
    runs: Sequence[RunResult], amendment: Amendment, before: Plan, after: Plan
) -> Iterator[str]:
    old, new = before.scoring, after.scoring
    if old.max_lost == new.max_lost:
        return
    moved = [
        f" {run.label}, with {run.lost} lost, was {'within' if is_past else 'past'} the old limit."
        for run in runs
        if run.kind == PLANNED
        and (is_past := run.lost > new.loss_limit(run.trials))
        != (run.lost > old.loss_limit(run.trials))
    ]
    yield (
        f"Amendment {amendment.number} changed the loss limit "
        f"from {old.max_lost} to {new.max_lost}.{''.join(moved)}"
    )


def _missing_tasks(snapshot: Snapshot) -> Iterator[str]:
    assert snapshot.plan
    for scorer in lm_eval_scorers(snapshot.plan.scoring.method).values():
        name, tasks = scorer.options["recipe"]["name"], len(scorer.options["headlines"])
        if left_out := len(scorer.options.get("left_out", ())):
            yield f"The data of lm-eval:{name} holds only {tasks} of its {tasks + left_out} tasks."
