"""What a change makes stale."""

from buildplan.order import Graph, waves


def stale(graph: Graph, changed: set[str]) -> set[str]:
    found = set(changed)
    found |= {step for step, needs in graph.items() if needs & found}
    return found


def plan(graph: Graph, changed: set[str]) -> list[str]:
    todo = stale(graph, changed)
    return [step for wave in waves(graph) for step in wave if step in todo]
