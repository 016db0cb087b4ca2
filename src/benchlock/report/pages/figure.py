"""Figures: a leaderboard with a row for each run, and a curve with its band."""

from collections.abc import Sequence
from io import BytesIO
from itertools import cycle
from math import nan
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from benchlock.core.escaping import printable
from benchlock.report.pages.curves import direction
from benchlock.report.results import Curve, RunResult

_MODEL, _BASELINE = "#4349d1", "#6f7787"
_LINE_COLOURS = (_MODEL, "#d9730d", "#0f8a6c", "#c2378f", "#1d8fc4", _BASELINE)
_WIDTH_IN, _ROW_IN, _MARGINS_IN = 4.0, 0.26, 0.3
_CURVE_IN = (4.8, 2.8)
# Names are not formulas, and journals refuse the Type 3 fonts that a PDF has by default.
_STYLE: Any = {
    "font.size": 9,
    "text.parse_math": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "benchlock",
}
# With no date, the same results give the same bytes.
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}

Line = tuple[RunResult, str, str]
"""A run, its name, and the words to the right of its interval."""


def draw_figure(lines: Sequence[Line], title: str, axis_label: str, form: str) -> bytes:
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(_WIDTH_IN, _MARGINS_IN + _ROW_IN * len(lines)))
        axes = figure.add_axes((0, 0, 1, 1))
        for row, (run, _, words) in enumerate(lines):
            _draw_run(axes, row, run, words)
        _frame(axes, [printable(name) for _, name, _ in lines])
        return _saved(figure, title, axis_label, form)


def draw_curve(curve: Curve, title: str, score_label: str, form: str) -> bytes:
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=_CURVE_IN)
        axes = figure.add_axes((0, 0, 1, 1))
        drawn = []
        for line, colour, marker in zip(curve.lines, cycle(_LINE_COLOURS), cycle("oD^sP")):
            xs = [point.x for point in line.points]
            # Matplotlib leaves a gap at NaN.
            scores, lows, highs = (
                [nan if (value := getattr(point, key)) is None else value for point in line.points]
                for key in ("score", "low", "high")
            )
            axes.fill_between(xs, lows, highs, color=colour, alpha=0.16, linewidth=0)
            axes.vlines(xs, lows, highs, colour, alpha=0.25)
            drawn += axes.plot(xs, scores, marker=marker, color=colour, ms=4, lw=1, clip_on=False)
            for place, point in enumerate(line.points):
                if direction(point.change):
                    axes.plot(
                        xs[place - 1 : place + 1], scores[place - 1 : place + 1], colour, lw=3
                    )
            axes.update_datalim([(x, 0) for x in xs])
        if len(drawn) > 1:
            names = [printable(line.name) for line in curve.lines]
            axes.legend(drawn, names, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
        axes.set(xscale="log" if curve.is_logarithmic else "linear", ylim=(0, 1), axisbelow=True)
        axes.set_ylabel(score_label)
        axes.xaxis.set_major_formatter(lambda x, _: _compact(x))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.tick_params(which="both", length=0, pad=6)
        axes.grid(color="#e4e6eb")
        axes.spines[:].set_visible(False)
        about = (
            "A thick stretch is a rise or fall by the paired test. A gap is a run with no score."
        )
        return _saved(figure, title, f"{printable(curve.axis)}\n{about}", form)


def _compact(x: float) -> str:
    units = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))
    return next((f"{x / size:g}{unit}" for size, unit in units if abs(x) >= size), f"{x:g}")


def _saved(figure: Figure, title: str, axis_label: str, form: str) -> bytes:
    [axes], picture = figure.axes, BytesIO()
    axes.set_title(title, loc="left", fontweight="bold")
    axes.set_xlabel(axis_label)
    figure.savefig(picture, format=form, dpi=300, bbox_inches="tight", metadata=_UNDATED[form])
    return picture.getvalue()


def _draw_run(axes: Axes, row: int, run: RunResult, words: str) -> None:
    colour = _BASELINE if run.baseline else _MODEL
    if run.low is not None and run.high is not None:
        axes.hlines(row, run.low, run.high, colour, linewidth=4, alpha=0.35)
    if run.score is not None:
        axes.plot(run.score, row, "D" if run.baseline else "o", color=colour, ms=5, clip_on=False)
    axes.text(1.04, row, words, va="center")


def _frame(axes: Axes, names: Sequence[str]) -> None:
    axes.set(xlim=(0, 1), ylim=(len(names) - 0.4, -0.6), axisbelow=True)
    axes.set_yticks(range(len(names)), names)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.tick_params(length=0, pad=6)
    axes.grid(axis="x", color="#e4e6eb")
    axes.spines[:].set_visible(False)
