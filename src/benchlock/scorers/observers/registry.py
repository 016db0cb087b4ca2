"""Every probe, by the name and version that its findings are recorded under."""

from collections.abc import Mapping

from benchlock.core.versions import pick
from benchlock.scorers.lm_eval.scoring import Scored
from benchlock.scorers.observers.comparison import Comparison
from benchlock.scorers.observers.opinion import Opinion
from benchlock.scorers.observers.probe import Probe
from benchlock.scorers.observers.program import Program

PROBES: Mapping[str, Mapping[int, type[Probe] | str]] = {
    Opinion.NAME: {1: "benchlock.legacy.opinion_v1:OpinionV1", 2: Opinion},
    Comparison.NAME: {1: Comparison},
    Program.NAME: {1: Program},
    Scored.NAME: {1: Scored},
}


def probe_class(name: str, version: int) -> type[Probe]:
    return pick(name, version, PROBES.get(name, {}))
