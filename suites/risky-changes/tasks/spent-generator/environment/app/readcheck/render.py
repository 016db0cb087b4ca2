"""Reports as lines for a terminal."""

from readcheck.profiles import n50

BAR_WIDTH = 40
POOR_QUALITY = 20


def bar(value, largest):
    return "#" * round(BAR_WIDTH * value / largest) if largest else ""


def summary_lines(summary):
    return [
        f"reads         {summary.reads}",
        f"bases         {summary.bases}",
        f"mean quality  {summary.mean_quality:.1f}",
        f"GC            {summary.gc_share:.1%}",
    ]


def cycle_lines(means):
    return [
        f"{cycle:>4} {mean:5.1f}{' poor' if mean < POOR_QUALITY else ''}"
        for cycle, mean in enumerate(means, start=1)
    ]


def count_lines(counts):
    largest = max(counts.values(), default=0)
    return [f"{label:>12} {count:>10} {bar(count, largest)}" for label, count in counts.items()]


def length_lines(counts):
    return [*count_lines(counts), f"N50 {n50(counts)}"]
