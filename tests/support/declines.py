"""Scripted experiments whose headline alone would mislead."""

import shutil

from support.endpoint import failure
from support.towns import import_towns
from support.workspace import REPOSITORY, double, number_in


def right_up_to(limit):
    return lambda request: double(request) if number_in(request) <= limit else "No idea"


def record_fall(workspace):
    """`sums`: of 40, `mine` gets 39, then 37, an outage and 21. `flat` stays at 18.

    Its override gets 31. Returns what the last command printed.
    """
    workspace.doubling(40, models=("mine", "flat"), execution={"max_attempts": 1})
    for right, options in [
        (39, []),
        (37, ["--again=Monday"]),
        (31, ["--models=flat", "generation.temperature=0.7"]),
        (None, ["--models=mine", "--again=Tuesday"]),
        (21, ["--again=Wednesday"]),
    ]:

        def script(request, right=right):
            if right is None:
                return failure(500, message="The server is on fire")
            is_flat = request["model"] == "flat" and request.get("temperature") != 0.7
            return right_up_to(18 if is_flat else right)(request)

        workspace.endpoint.script = script
        printed = workspace.run("run", "--yes", *options, status=0 if right else 3).words
    return printed


def record_clusters(workspace):
    """`clustered`: `high` beats `mid` on 12 scenarios of 3 clusters. `low` is below a baseline."""
    rows = "".join(f"{n},{'yes' if n <= 36 else 'no'},{(n - 1) // 4}\n" for n in range(1, 49))
    workspace.write("suites/clustered/cases.csv", "number,answer,page\n" + rows)
    suite = {"cases": "cases.csv", "prompt": "Double {{ number }}", "target": "answer"}
    baselines = {"oracle": "{{ target }}", "always-yes": "yes"}
    workspace.write(
        "suites/clustered/suite.yaml", suite | {"cluster": "page", "baselines": baselines}
    )

    def script(request):
        is_right = number_in(request) <= {"high": 48, "mid": 36, "low": 0}[request["model"]]
        return ("yes" if number_in(request) <= 36 else "no") if is_right else "maybe"

    workspace.endpoint.script = script
    workspace.experiment("clustered", "clustered", ["high", "mid", "low"])
    return workspace.run("run", "--yes").words


def record_pilots(workspace):
    """`piloted`: a pilot of 10, a draft of all 40 at 50%, and a pilot of 3 at 100%."""
    workspace.experiment("piloted", "sums")
    printed = []
    for right, options in [
        (40, ["--sample=10"]),
        (20, ["--draft"]),
        (40, ["--sample=3"]),
    ]:
        workspace.endpoint.script = right_up_to(right)
        printed.append(workspace.run("run", "--yes", *options).words)
    return printed


def record_relabelled(workspace):
    """`towns`: only `ace` is imported again after a label has changed."""
    import_towns(workspace)
    workspace.edit("suites/towns/cases.jsonl", '"Town 40"', '"Atlantis"')
    return workspace.run("import", "ace.jsonl", "--model=ace").words


def record_fences(workspace):
    """`fenced`: every answer is in a code fence, which only a diagnostic forgives."""
    shutil.copytree(REPOSITORY / "suites/retry-budget", workspace.root / "suites/fenced")
    workspace.endpoint.script = lambda _: '```json\n{"action": "STOP", "delay_ms": 0}\n```'
    workspace.experiment("fenced", "fenced", ["fencer"])
    return workspace.run("run", "--yes").words
