"""Testing a benchmark before any model: its oracle must pass, and its pairs must be minimal."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from benchlock.core.errors import BenchlockError
from benchlock.core.hashing import canonical_json
from benchlock.core.reply import Reply
from benchlock.core.scenario import ASSERT, DESCRIPTION, THRESHOLD, Scenario
from benchlock.core.verdict import Verdict
from benchlock.core.wording import listed
from benchlock.scorers.grading import WRONG, SuiteFaultError, as_text
from benchlock.scorers.guarded import Graded, GuardedGrader
from benchlock.scorers.observers.probe import Missing
from benchlock.store.observations import Observations
from benchlock.store.plan import ORACLE, Method, Plan
from benchlock.store.records import ANSWERED
from benchlock.store.scenarios import Scenarios


def require_oracle(plan: Plan, scenarios: Scenarios) -> None:
    """Refuse a suite of questions whose oracle fails. An agent suite's runs in the call stage."""
    if ORACLE in plan.scoring.method.coded_baselines:
        refuse(list(oracle_faults(plan.scoring.method, scenarios)))


def refuse(faults: Sequence[str]) -> None:
    if faults:
        more = f" (and {len(faults) - 1} more; `benchlock check` lists them)" if faults[1:] else ""
        first, newline, output = faults[0].partition("\n")
        raise BenchlockError(f"the suite fails its own test: {first}{more}{newline}{output}")


def made_up(texts: Iterable[str], scenarios: Scenarios) -> Iterator[tuple[Reply, Scenario]]:
    for text, scenario in zip(texts, scenarios, strict=True):
        yield Reply("", scenario.id, 0, ANSWERED, text=as_text(text)), scenario


def graded(
    grader: GuardedGrader,
    texts: Iterable[str],
    scenarios: Scenarios,
    known: Observations | None = None,
) -> Iterator[tuple[str, Graded | None]]:
    """By scenario id, the verdicts on made-up replies."""
    answers = made_up(texts, scenarios)
    verdicts = grader.judge(known.attached_to(answers) if known else answers)
    return zip(scenarios.position, verdicts, strict=True)


def oracle_faults(
    method: Method, scenarios: Scenarios, known: Observations | None = None
) -> Iterator[str]:
    """A fault of the suite's code is given once, with the other scenarios that it struck."""
    if ORACLE not in method.baselines:
        return
    for condition, worded in scenarios.wordings.items():
        if worded.labels_hash != Scenarios(scenarios.table).labels_hash:
            yield from (f"under {condition}, {fault}" for fault in oracle_faults(method, worded))
    grader, struck = GuardedGrader(method), defaultdict(list)
    for name, verdict in graded(grader, grader.replies(ORACLE, scenarios), scenarios, known):
        if ORACLE not in method.of(name).baselines:
            continue
        if isinstance(verdict, Missing):
            continue  # The call stage makes the finding, and looks again.
        if isinstance(verdict, SuiteFaultError):
            # What follows the error's type and place often quotes the case.
            struck[str(verdict).partition(": ")[0]].append((name, verdict))
        elif verdict and not verdict.passed:
            why = first_failure(verdict)
            if WRONG in verdict.checks:
                target = next(scenarios.pick([name])).target
                why = (
                    "the scorer, called with (answer, scenario), returned False, "
                    f"where scenario.target is {target!r:.100}"
                )
            yield f"the oracle fails {name}: {why}"
    for alike in struck.values():
        names, faults = zip(*alike, strict=True)
        yield f"on the oracle's answer to {listed(names, 1)}, {faults[0]}"


def first_failure(verdict: Verdict) -> str:
    check = next(check for check in verdict.checks if not check.passed)
    detail = f"expected {check.expected}, got {check.actual}"
    return f"{check.name}: {' '.join(detail.split())[:300]}" if check.expected else check.name


def pair_faults(method: Method, scenarios: Scenarios) -> Iterator[str]:
    """In a minimal pair exactly one input differs."""
    pairs: dict[str, list[Scenario]] = defaultdict(list)
    for scenario in scenarios if any(each.minimal_pairs for each in method.members) else ():
        if method.of(scenario.id).minimal_pairs:
            pairs[scenario.cluster or scenario.id].append(scenario)
    for name, members in pairs.items():
        if len(members) != 2:
            yield f"minimal pair {name} has {len(members)} scenario(s), not 2"
            continue
        one, other = map(_asked_inputs, members)
        if len(differing := _differing_inputs(one, other)) != 1:
            yield f"minimal pair {name} must differ in one input, not in {differing or 'none'}"


def _asked_inputs(scenario: Scenario) -> dict[str, object]:
    labels = (ASSERT, THRESHOLD, DESCRIPTION) if ASSERT in scenario.inputs else ()
    return {name: value for name, value in scenario.inputs.items() if name not in labels}


def _differing_inputs(
    one: Mapping[str, object], other: Mapping[str, object], prefix: str = ""
) -> list[str]:
    differing = []
    for name in sorted({*one, *other}):
        left, right = one.get(name), other.get(name)
        if isinstance(left, dict) and isinstance(right, dict):
            differing += _differing_inputs(left, right, f"{prefix}{name}.")
        elif canonical_json(left) != canonical_json(right):
            differing.append(prefix + name)
    return differing
