"""The shape of results.json. Unknown is null, and only a scored run has numbers."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Field, PlainSerializer

from benchlock.core.documents import Document, Typed
from benchlock.store.plan import Kind, Predecessor
from benchlock.store.run_names import label_of
from benchlock.store.runs import Purpose
from benchlock.store.snapshot import RIVAL

METHOD = 3
"""Raised whenever the same verdicts would give another report, in any of its four files."""

SCORED, ERROR, INCOMPLETE = "scored", "error", "incomplete"
PARTIAL = "partial"
"""Finished, but on only some of a battery's suites. Each has its score, and there is no mean."""

_UNROUNDED = "unrounded"


def _rounded(rounding: Callable[[float], float]) -> PlainSerializer:
    """The last bits of a float differ between machines, and results.json must not."""
    return PlainSerializer(lambda value, to: value if to.context == _UNROUNDED else rounding(value))


Real = Annotated[float, _rounded(lambda value: round(value, 6) + 0.0)]
Probability = Annotated[float, _rounded(lambda value: float(f"{value:.6g}"))]
# Written only where it applies, so that other results stay as they were.
_IF_SET = Field(exclude_if=lambda value: value is None or value is False or value == [])


class Count(Typed):
    count: int
    of: int


class Diagnostic(Count):
    post_hoc: bool
    score: Annotated[Real | None, _IF_SET] = None
    """The mean over scenarios, as for the run's score, where `count` and `of` do not give it."""
    judge: Annotated[str | None, _IF_SET] = None


class Mean(Typed):
    mean: Real | None
    total: Real
    trials: int
    is_flag: bool
    """Every value is 0 or 1, so `total` counts trials."""
    unclear: Annotated[int | None, _IF_SET] = None
    """The trials whose value is null. They are not among `trials`."""
    judged: Annotated[bool, _IF_SET] = False


class Reused(Typed):
    """The answers that were not bought again. They are in no other figure of a spend."""

    answers: int
    first: str
    last: str
    """The days on which the oldest and the newest were bought."""
    runs: list[str]


class Spend(Typed):
    calls: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = 0
    """Null if any call's cost is unknown."""
    known_cost_usd: float = 0
    unpriced_calls: int = 0
    reused: Annotated[Reused | None, _IF_SET] = None
    used: Annotated[dict[str, "Spend"] | None, _IF_SET] = None
    """By name, the part of all this that went to each model which is used and not under test."""


class SliceScore(Typed):
    slice: str
    value: str
    scenarios: int
    passed: int
    answered: int
    score: Real | None
    low: Real | None
    high: Real | None
    too_small: bool


class Gap(Typed):
    """The score of `a` minus that of `b`, on the scenarios that both answered."""

    a: str
    b: str
    difference: Real | None
    low: Real | None
    high: Real | None
    p: Probability | None
    wins: int
    losses: int
    scenarios: int
    method: str | None
    reason: str | None
    """Why there is no test."""


class RunGap(Gap):
    p_holm: Probability | None
    unplanned: bool
    few_repeats: bool
    """Conditions were compared on under three repeats, where chance alone moves scores far."""
    clusters: Annotated[int | None, _IF_SET] = None
    """How few clusters hold the wins and losses, where that alone makes the gap a tie."""


class AtK(Typed):
    k: int
    pass_at_k: Real | None
    pass_all_k: Real | None


class Reliability(Typed):
    k: int
    pass_at_k: Real | None
    pass_all_k: Real | None
    """With graded values, these two are the expected best and worst of k."""
    flaky: dict[str, Count]
    by_k: Annotated[list[AtK], _IF_SET] = []
    """For each k from 1 to the repeats."""


class EarlierScore(Typed):
    version: int
    """0 is the frozen plan, and each amendment adds one."""
    status: str
    """An error if the run's losses are past that version's limit, or its scorer raises."""
    passed: int
    answered: int
    score: Real | None
    now_pass: list[tuple[str, int]]
    now_fail: list[tuple[str, int]]
    """The trials whose verdict the next version flipped."""
    now_higher: Annotated[list[tuple[str, int]], _IF_SET] = []
    now_lower: Annotated[list[tuple[str, int]], _IF_SET] = []
    """Those whose value it moved, with no flip."""


class ClassScore(Typed):
    """The trials whose target is `label`."""

    label: str
    answers: list[int]
    """How many answered with each class, in the order of the classes."""
    other: int
    """How many answered with no class, or did not finish."""
    precision: Real | None
    recall: Real | None
    f1: Real | None


class Classification(Typed):
    classes: list[ClassScore]
    macro_f1: Real | None


class Metric(Typed):
    """A figure as lm-eval aggregates it."""

    suite: str | None
    task: str | None
    """Or an inner group. None for the suite as a whole."""
    name: str
    value: float
    is_score: bool


class Findings(Typed):
    """What a scored run shows beyond its score."""

    valid_schema: Count | None
    cut_off: int
    pairs: Count | None
    """Minimal pairs with both halves right."""
    diagnostics: dict[str, Diagnostic]
    measures: dict[str, Mean]
    failed_checks: dict[str, int]
    causes: dict[str, int]
    slices: list[SliceScore]
    contrasts: dict[str, Gap]
    reliability: Reliability | None
    earlier: list[EarlierScore]
    graded: Annotated[bool, _IF_SET] = False
    """Some trial's value lies between 0 and 1."""
    single_sample: Annotated[Real | None, _IF_SET] = None
    """Where the score is a vote's: the score of the repeats, each by its own answer."""
    classification: Annotated[Classification | None, _IF_SET] = None
    metrics: Annotated[list[Metric], _IF_SET] = []


class SuiteScore(Typed):
    """A run on one suite of a battery."""

    suite: str
    weight: Real
    """Its share of the mean."""
    trials: int
    answered: int
    passed: int
    lost: int
    score: Real | None
    low: Real | None
    high: Real | None
    group: str | None = None
    judge: str | None
    amended: Annotated[bool, _IF_SET] = False
    """Its scoring or labels were changed after the run."""


class RunResult(Typed):
    run_id: str
    model: str
    condition: str
    tag: Annotated[str | None, _IF_SET] = None
    """What sets it apart from the other runs of its model and condition."""
    rerun_of: Annotated[str | None, _IF_SET] = None
    """The planned run that it repeats, with the same settings."""
    subset: Annotated[bool, _IF_SET] = False
    """It covers only some of the suite's scenarios, as a pilot does."""
    kind: str
    purpose: str
    baseline: bool
    why_unplanned: str | None
    reason: str | None
    status: str
    cause: str | None
    """Why trials are lost or pending, or what the scorer raised."""
    causes: Annotated[str | None, _IF_SET] = None
    """Where `cause` is only the commonest of several: each of them, with its count."""
    trials: int
    answered: int
    passed: int
    lost: int
    pending: int
    loss_limit: int
    score: Real | None = None
    low: Real | None = None
    high: Real | None = None
    interval: str | None = None
    no_interval: str | None = None
    bounds: tuple[Real, Real] | None = None
    """The score had the lost trials all failed, and had they all passed."""
    group: str | None = None
    """Runs of one ranking share a letter when they cannot be told apart."""
    rank: int | None = None
    """Its place in its ranking, from 1. Equal scores share a place."""
    judge: Annotated[str | None, _IF_SET] = None
    """The model whose verdicts make the score."""
    against: Annotated[str | None, _IF_SET] = None
    """The reference model, where the score is a win rate. Its own runs stand at one half."""
    suites: Annotated[list[SuiteScore], _IF_SET] = []
    scored_on: Annotated[list[tuple[str, str]], _IF_SET] = []
    """For a battery's suites and lm-eval's: the name, then the cases, the metric and the shots."""
    findings: Findings | None = None
    spend: Spend
    served_models: list[str]
    notes: dict[str, Any]
    plan: str
    verdicts: str
    """A hash of every trial's status and verdict."""
    segments: list[str]

    @property
    def is_whole(self) -> bool:
        """Whether its score is of the suite, and not of a part or of the development cases."""
        return not self.subset and self.purpose != Purpose.DEV

    @property
    def cut_off(self) -> int | None:
        """How many of a scored run's replies met the output cap."""
        return self.findings.cut_off if self.findings else None

    def has_score_on(self, suite: str | None) -> bool:
        """On one suite of a battery or, with None, as a whole."""
        own = (each.score is not None for each in self.suites if each.suite == suite)
        return next(own, self.status == SCORED)

    def judge_on(self, suite: str | None) -> str | None:
        """The judge of one suite of a battery or, with None, of the whole score."""
        return next((each.judge for each in self.suites if each.suite == suite), self.judge)

    @property
    def label(self) -> str:
        """No other run of its experiment has it, and every command takes it for this run."""
        return label_of(self.model, self.condition, self.tag) if self.tag else self.cell

    @property
    def cell(self) -> str:
        """Its model and condition, which stay the same from one run of them to the next."""
        cell = label_of(self.model, self.condition)
        return f"{cell}, {self.run_id[-6:]}" if self.reason == RIVAL else cell


class Point(Typed):
    x: float
    run_id: str
    score: Real | None = None
    low: Real | None = None
    high: Real | None = None
    change: RunGap | None
    """Against the last point before it that has a score."""


class Line(Typed):
    name: str
    """What sets it apart from the other lines. Empty for the only one."""
    points: list[Point]
    overall: RunGap | None
    """The last score against the first, where others lie between."""


class Curve(Typed):
    """Runs in the order of the one number that sets them apart."""

    kind: str
    axis: str
    suite: Annotated[str | None, _IF_SET] = None
    """The one suite of a battery that its scores are on."""
    lines: list[Line]

    @property
    def is_logarithmic(self) -> bool:
        """Whether a linear axis would pile half of the points into its first twentieth."""
        xs = sorted({point.x for line in self.lines for point in line.points})
        return xs[0] > 0 and xs[(len(xs) - 1) // 2] < xs[-1] / 20 and len(xs) > 2


class ObserverRun(Typed):
    """Findings on recorded answers, made by one command."""

    run_id: str
    observer: str
    model: str
    spend: Spend
    segments: list[str]


class JudgeSummary(Typed):
    model: str
    decides_score: bool
    spend: Spend
    pins: Count | None
    """The pinned answers on which it gave the pinned verdict."""


class ErrorRate(Count):
    low: Real | None
    high: Real | None


class Corrected(Typed):
    """A judged figure, and what it would be with people in the judge's place."""

    judged: Real
    value: Real
    low: Real
    high: Real
    labels_to_halve: int | None
    """How many more, over all runs, would halve the interval. Null if labels alone cannot."""


class CorrectedGap(Corrected):
    a: str
    b: str
    reading: str | None


class LabelledItem(Typed):
    item: str
    scenario_id: str
    repeat: int
    rubric: int | None
    """Which of its trial's rubrics, from 1, if there are several."""
    scale: int | None
    judge: Real
    people: dict[str, Real]
    in_sample: bool


class LabelledRun(Typed):
    run_id: str
    reading: str | None
    """A diagnostic, or a battery's suite. Null for the score."""
    labelled: int
    skipped: int
    """These two count trials of the sample."""
    outside: int
    """Trials whose labels are in no figure: they lack some, or lie past the sample's end."""
    false_passes: ErrorRate
    false_failures: ErrorRate
    corrected: Corrected | None
    items: list[LabelledItem]


class Labelling(Typed):
    people: list[str]
    items: int
    unused: int
    """Those that fit no judged answer, as after a change of rubric."""
    runs: list[LabelledRun]
    gaps: list[CorrectedGap]


class AmendmentSummary(Typed):
    number: int
    hash: str
    at: str
    reason: str
    changes: list[str]


class PlanSummary(Typed):
    hash: str
    request_hash: str
    scoring_hash: str
    state: Literal["draft", "frozen", "bound", "published"]
    kind: Kind
    scenarios: int
    subset: Annotated[bool, _IF_SET] = False
    """Only part of the suite is on record, so `scenarios` is not its size."""
    proven: bool
    """It has an oracle, which passes everything."""
    runs_before_freeze: int
    reused_before_freeze: Annotated[int | None, _IF_SET] = None
    """Further runs before the freeze, which only reused answers."""
    forked_from: Predecessor | None
    amendments: list[AmendmentSummary]
    has_schema: bool = True
    """Replies must be JSON, or pass the suite's own parser."""
    scored_by: Annotated[list[tuple[str, str]], _IF_SET] = []
    """Each suite's name, which is empty outside a battery, and how it is scored."""


class Projection(Typed):
    """What a whole run would spend, going by its pilot, and at worst if no call is retried."""

    model: str
    condition: str
    sampled: int
    trials: int
    likely_calls: int
    likely_usd: float | None
    worst_calls: int
    worst_usd: float | None


class Results(Document):
    experiment: str
    method: int
    record: str
    """A hash of the plan and the raw files that these results were made from."""
    plan: PlanSummary | None
    planned: list[RunResult]
    unplanned: list[RunResult]
    """The oldest first."""
    rankings: list[list[str]] = []
    """Run ids, best first: scored models of one kind, condition, set of scenarios and scoring."""
    comparisons: list[RunGap]
    """Among the planned runs."""
    unplanned_comparisons: list[RunGap] = []
    baseline_comparisons: list[RunGap] = []
    """Each ranked run against each baseline but the oracle."""
    rerun_comparisons: Annotated[list[RunGap], _IF_SET] = []
    """Each scored rerun against its planned run, the oldest first."""
    spend: dict[Literal["planned", "unplanned", "judges", "total"], Spend]
    caveats: list[str]
    projections: list[Projection] = Field(default=[], exclude=True)
    """Only where a pilot has just run. They are not stored."""
    judges: Annotated[list[JudgeSummary], _IF_SET] = []
    observers: Annotated[list[ObserverRun], _IF_SET] = []
    curves: Annotated[list[Curve], _IF_SET] = []
    labels: Annotated[Labelling | None, _IF_SET] = None

    @property
    def runs(self) -> list[RunResult]:
        return [*self.planned, *self.unplanned]

    @property
    def by_id(self) -> dict[str, RunResult]:
        return {run.run_id: run for run in self.runs}

    @property
    def gaps(self) -> list[RunGap]:
        return [*self.comparisons, *self.unplanned_comparisons, *self.baseline_comparisons]

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def unrounded(self) -> str:
        """JSON that gives back every bit, so that results which are reused print as new ones do."""
        return self.model_dump_json(context=_UNROUNDED)
