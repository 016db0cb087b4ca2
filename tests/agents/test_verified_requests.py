"""However a trial goes, `verify` rebuilds each of its requests from the record."""

import pytest
from support.agents import calling, running, turn_of
from support.endpoint import failure

pytestmark = pytest.mark.needs("bwrap")


@pytest.mark.parametrize(
    "last",
    [
        "Done.",
        running("true"),
        failure(400, "context_length_exceeded", "maximum context length exceeded"),
        failure(400, "invalid_prompt", "The request is malformed"),
    ],
    ids=["finished", "out of turns", "out of context", "lost"],
)
def test_after_broken_calls_odd_output_and_a_retry(bench, last):
    replies = [
        calling("not JSON", '{"command": "printf \'\\\\377\\\\0é\'; memo lost"}'),
        calling("{}", name="other"),
        last,
    ]
    outages = [failure(500)]

    def reply(request):
        turn = min(turn_of(request), 2)
        return outages.pop() if turn == 1 and outages else replies[turn]

    bench.workspace.endpoint.script = reply
    bench.run("max_turns=4", "execution.backoff_s=0", status=None)
    assert bench.workspace.endpoint.calls >= 4
    assert "verified" in bench.workspace.run("verify").out
