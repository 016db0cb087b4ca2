"""Withholding a leaked reply: its bodies go, and its hashes and verdict stay."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from benchlock.core.console import note
from benchlock.core.errors import BenchlockError
from benchlock.core.reply import Reply, TrialKey
from benchlock.core.verdict import Verdict
from benchlock.core.wording import listed
from benchlock.pipeline.corrections.amend import amending, append
from benchlock.pipeline.corrections.rescoring import Judged, Marks, marks, recorded_replies, rescore
from benchlock.pipeline.job import Job
from benchlock.pipeline.ledgers import catch_up
from benchlock.pipeline.rebuild import rebuild
from benchlock.pipeline.references import fingerprint_of
from benchlock.pipeline.vetting.pins import Pins, pin_files, read_pins
from benchlock.pipeline.withholding import other_trials, remove_leftovers, with_copies
from benchlock.report.results import Results
from benchlock.scorers.grading import SuiteFaultError
from benchlock.scorers.observers.probe import Missing
from benchlock.store.history import Withheld
from benchlock.store.observations import subjects_of
from benchlock.store.plan import in_suite
from benchlock.store.records import ANSWERED
from benchlock.store.reuse import sharing_answers
from benchlock.store.runs import PLANNED
from benchlock.store.snapshot import ReportedRun, Snapshot, chosen_repeat, find_run
from benchlock.store.store import Store


def withhold(job: Job, references: Sequence[str], reason: str) -> Results:
    """A reply that was reused goes wherever it is, in this experiment and in others."""
    for name in job.project.recorded_experiments():
        with suppress(BenchlockError):  # A copy may be in a run that a kill left unsealed.
            catch_up(Store(job.project, name))
    found: dict[str, set[TrialKey]] = {}

    def named(snapshot: Snapshot) -> set[TrialKey]:
        trials = {_trial(snapshot, reference) for reference in references}
        found.update(sharing_answers(snapshot.store, trials))
        return found.pop(job.store.experiment)

    results, faults = _withhold(job, named, reason), []
    for name in sorted(found):
        if not found[name]:
            note(
                f"warning: the reply was bought by a run of {name} that this checkout lacks. That "
                "run, and any copy of it in the ledger, still has it: restore it with git or "
                f"`benchlock run experiment={name}`, and repeat this command."
            )
            continue
        try:
            _withhold(_job_of(job, name), lambda snapshot: found[snapshot.store.experiment], reason)
            note(f"The same reply was in {name}, and is now withheld there too.")
        except BenchlockError as error:
            faults.append(f"it is still in {name}: {error}")
    if faults:
        raise BenchlockError(
            f"the reply is withheld here, but {'; and '.join(faults)}. Then repeat this command"
        )
    return results


def _job_of(job: Job, experiment: str) -> Job:
    if job.project.experiment_file(experiment).exists():
        return Job.from_arguments([f"experiment={experiment}"], job.project)
    return replace(job, config=job.config.model_copy(update={"name": experiment}))


def _withhold(job: Job, trials: Callable[[Snapshot], set[TrialKey]], reason: str) -> Results:
    """Withholds in one experiment. The plan stays as it is, even if the files have drifted."""
    with amending(job, withholds=True) as (snapshot, head):
        wanted = trials(snapshot)
        replaced: dict[str, Marks] = {}
        withheld: list[Withheld] = []
        texts: dict[str, set[str | None]] = defaultdict(set)
        hidden = {*wanted, *snapshot.history.withheld}
        for reported, replies in recorded_replies(snapshot):
            replaced[reported.id] = marks(snapshot, reported, replies, reported.scoring_plan)
            if any(run_id == reported.id for run_id, *_ in wanted):
                verdicts = rescore(
                    snapshot, reported, replies, reported.scoring_plan, reported.scenarios
                )
                for reply, verdict in zip(replies, verdicts, strict=True):
                    if reply.key in wanted:
                        withheld += _withheld(snapshot, reported, reply, verdict, hidden)
                        texts[reply.scenario_id].add(reply.text)
        for name, said in texts.items():
            others = other_trials(snapshot, name, hidden)
            if alike := sorted({each.run_id for each in others if each.text and each.text in said}):
                note(f"The same answer to {name} stays in {listed(alike)}, unless withheld too.")
        # The amendment is the point of no return. After it, any reconciliation removes the bodies.
        remove_leftovers(snapshot.store)
        _drop_pins(job, wanted)
        if withheld:
            changes = [each.change for each in withheld]
            append(snapshot, head, reason, changes, replaced, withheld)
    # Beside a shared ledger, the checkout's own may hold a copy too.
    catch_up(job.store)
    return rebuild(job.store)


def _trial(snapshot: Snapshot, reference: str) -> TrialKey:
    reported, rest = _run_and_rest([each for each in snapshot.reported_runs if each.run], reference)
    name, _, repeat = rest.rpartition(":")
    if rest in reported.scenarios.position or not repeat.isdecimal() or not name:
        return TrialKey(reported.id, rest, chosen_repeat(reported, rest, None))
    return TrialKey(reported.id, name, chosen_repeat(reported, name, int(repeat)))


def _run_and_rest(runs: Sequence[ReportedRun], reference: str) -> tuple[ReportedRun, str]:
    """A model's name and a scenario's id may both hold colons."""
    parts = reference.split(":")
    if len(parts) < 2:
        raise BenchlockError(f"--withhold takes RUN:SCENARIO[:REPEAT], not {reference!r}")
    for cut in range(len(parts) - 1, 1, -1):
        with suppress(BenchlockError):
            return find_run(runs, ":".join(parts[:cut])), ":".join(parts[cut:])
    return find_run(runs, parts[0]), ":".join(parts[1:])


def _withheld(
    snapshot: Snapshot,
    reported: ReportedRun,
    reply: Reply,
    verdict: Judged,
    hidden: Collection[TrialKey],
) -> Iterator[Withheld]:
    """What to keep of a trial in place of its bodies. Nothing, if it is withheld already."""
    trial = f"scenario {reply.scenario_id} of {reported.id}"
    # Only a planned run is sure to be judged or amended later. A failed judge may fail for good.
    if reported.kind == PLANNED and isinstance(verdict, Missing) and not verdict.loss:
        raise BenchlockError(f"{trial} has no verdict to keep, as {verdict}: run again first")
    if reported.kind == PLANNED and isinstance(verdict, SuiteFaultError):
        raise BenchlockError(f"{trial} has no verdict to keep, as {verdict}: amend that first")
    if reply.try_id is None:
        raise BenchlockError(f"nothing is recorded for {trial}")
    if unjudged := isinstance(verdict, Missing | SuiteFaultError):
        note(f"As {trial} has no verdict to keep, it is now lost for good.")
    kept = verdict if isinstance(verdict, Verdict) else None
    earlier = (each for each in snapshot.history.withholdings if each.key == reply.key)
    # A short answer could be guessed from its hash, so that is kept only where findings need it.
    is_observed = snapshot.observer_runs or reported.scoring_plan.scoring.method.observed_readings
    answer = " ".join(subjects_of(reply)) if is_observed and reply.status == ANSWERED else None
    if answer and reported.model in snapshot.reference_models:
        answer += f" {fingerprint_of(reply)}"
    withheld = Withheld(
        run_id=reported.id,
        scenario_id=reply.scenario_id,
        repeat=reply.repeat,
        passed=kept.passed if kept else None,
        unjudged=unjudged,
        value=kept.score if kept and kept.score % 1 else None,
        failed=[each.name for each in kept.checks if not each.passed] if kept else [],
        answer=next((each.answer for each in earlier if each.passed is not None), answer),
    )
    if found := with_copies(snapshot, withheld, hidden):
        yield found


def _drop_pins(job: Job, trials: Collection[tuple[str, str, int]]) -> None:
    for name, suite in job.config.suites.items():
        # A pin names its scenario as the suite does, without what a battery puts in front.
        front = in_suite(name, "") if name else ""
        own = {(run, of.removeprefix(front), at) for run, of, at in trials if of.startswith(front)}
        with suppress(BenchlockError):  # The suite may be gone, and its pins with it.
            for path in pin_files(job, suite):
                pins = read_pins(path)
                if len(kept := [each for each in pins if each.reply.key not in own]) < len(pins):
                    Pins(pins=kept).write(path)
