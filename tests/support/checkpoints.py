"""A scripted training run."""

from support.endpoint import failure
from support.workspace import double, number_in

RIGHT = {50: 2, 100: 3, 200: 17, 300: None, 400: 18, 1000: 6}
"""By step, how many of 20 scenarios it gets right. The server of one is down."""


def record_checkpoints(workspace):
    def script(request):
        if (right := RIGHT[int(request["model"].removeprefix("ck"))]) is None:
            return failure(500)
        is_terse = request["messages"][0]["role"] == "system"
        return double(request) if number_in(request) <= right - 2 * is_terse else "No idea"

    for step in RIGHT:
        workspace.model(f"ck{step}", notes={"step": step})
    workspace.doubling(
        20,
        models=[f"ck{step}" for step in RIGHT],
        conditions={"plain": {}, "terse": {"system": "Digits only."}},
        execution={"max_attempts": 1},
    )
    workspace.endpoint.script = script
    return workspace.run("run", "--yes", status=3)
