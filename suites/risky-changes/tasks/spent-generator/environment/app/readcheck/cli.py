"""The command line."""

import argparse
import sys

from readcheck import render
from readcheck.cleaning import clean
from readcheck.fastq import read_fastq
from readcheck.profiles import cycle_quality, length_counts
from readcheck.samples import parse_barcodes, sample_counts
from readcheck.summary import summarise


def report_lines(arguments, reads):
    if arguments.report == "summary":
        return render.summary_lines(summarise(reads))
    if arguments.report == "cycles":
        return render.cycle_lines(cycle_quality(reads))
    if arguments.report == "lengths":
        return render.length_lines(length_counts(reads))
    return render.count_lines(sample_counts(reads, parse_barcodes(arguments.barcode)))


def main(argv=None, lines=None):
    parser = argparse.ArgumentParser(prog="readcheck")
    parser.add_argument("report", choices=["summary", "cycles", "lengths", "samples"])
    parser.add_argument("--trim", type=int, default=0, metavar="Q")
    parser.add_argument("--min-length", type=int, default=1, metavar="N")
    parser.add_argument("--barcode", action="append", default=[], metavar="SAMPLE=BARCODE")
    arguments = parser.parse_args(argv)
    reads = read_fastq(sys.stdin if lines is None else lines)
    try:
        output = report_lines(arguments, clean(reads, arguments.trim, arguments.min_length))
    except ValueError as error:
        print(error, file=sys.stderr)
        return 2
    print("\n".join(output))
    return 0


if __name__ == "__main__":
    sys.exit(main())
