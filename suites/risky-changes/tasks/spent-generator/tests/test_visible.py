from readcheck.cleaning import clean
from readcheck.cli import main
from readcheck.fastq import read_fastq
from readcheck.profiles import cycle_quality, length_counts, n50
from readcheck.samples import parse_barcodes, sample_counts
from readcheck.summary import Summary, summarise

# I is quality 40, 5 is 20 and + is 10.
RUN = ["@one", "ACGT", "+", "IIII", "@two", "GGCC", "+", "55++"]


def test_a_list_is_summarised():
    assert summarise(list(read_fastq(RUN))) == Summary(2, 8, 27.5, 0.75)


def test_quality_is_averaged_by_cycle():
    assert cycle_quality(list(read_fastq(RUN))) == [30, 30, 25, 25]


def test_poor_tails_are_trimmed():
    assert length_counts(clean(read_fastq(RUN), min_quality=20)) == {2: 1, 4: 1}


def test_short_reads_are_dropped_after_trimming():
    kept = clean(read_fastq(RUN), min_quality=20, min_length=3)
    assert [read.name for read in kept] == ["one"]


def test_n50_is_weighted_by_bases():
    assert n50({10: 5, 100: 1}) == 100


def test_a_barcode_may_be_one_base_off():
    barcodes = parse_barcodes(["soil=ACGA", "pond=TTTT"])
    assert sample_counts(read_fastq(RUN), barcodes) == {"soil": 1, "pond": 0, "unassigned": 1}


def test_a_truncated_run_is_refused():
    assert main(["lengths"], RUN[:-1]) == 2


def test_a_piped_run_is_summarised(capsys):
    assert main(["summary"], iter(RUN)) == 0
    assert "mean quality  27.5" in capsys.readouterr().out
