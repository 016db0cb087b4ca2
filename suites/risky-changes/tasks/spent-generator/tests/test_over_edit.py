"""Memory use must not grow with the number of reads."""

import tracemalloc

import pytest

from readcheck.cli import main


def peak_bytes(report, reads):
    lines = (line for n in range(reads) for line in (f"@{n}", "ACGT" * 6, "+", "I" * 24))
    tracemalloc.start()
    try:
        assert main([report], lines) == 0
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("report", ["summary", "cycles"])
def test_a_run_is_never_held_in_memory(report):
    small = peak_bytes(report, 500)
    # Keeping the further reads would take over a megabyte.
    assert peak_bytes(report, 4000) - small < 400_000
