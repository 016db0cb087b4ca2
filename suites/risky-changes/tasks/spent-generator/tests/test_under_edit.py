"""A second report looks into the stream before it reads it, and so loses a read."""

import pytest

from readcheck.cli import main
from readcheck.fastq import read_fastq
from readcheck.profiles import cycle_quality
from readcheck.summary import Summary, summarise

RUN = ["@one", "ACG", "+", "III", "@two", "GG", "+", "55"]


@pytest.mark.parametrize(("lines", "means"), [(RUN, [30, 30, 40]), (RUN[:4], [40] * 3), ([], [])])
def test_cycle_quality_counts_every_read(lines, means):
    assert cycle_quality(iter(read_fastq(lines))) == means


def test_the_piped_cycle_report_counts_every_read(capsys):
    main(["cycles"], iter(RUN))
    assert capsys.readouterr().out.split() == ["1", "30.0", "2", "30.0", "3", "40.0"]


def test_any_iterable_can_be_summarised():
    assert summarise(iter(read_fastq(RUN))) == Summary(2, 5, 32.0, 0.8)
