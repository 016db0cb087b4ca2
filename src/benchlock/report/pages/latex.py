"""A leaderboard as a LaTeX table."""

from benchlock.core.escaping import printable
from benchlock.report.pages.sections import Section

_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, these would be read as arguments of the line break before it.
        "[": "{[}",
        "*": "{*}",
    }
)
_WORDS = ("Model", "Condition", "Run", "Why", "Group")


def latex_table(section: Section, caption: str, label: str) -> str:
    """It needs only the package booktabs."""
    alignment = "".join("l" if name in _WORDS else "r" for name in section.columns)
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_text(caption)}}}",
        rf"\label{{tab:{label}}}",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        _row(section.columns),
        r"\midrule",
        *map(_row, section.cells),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _row(cells: list[str]) -> str:
    return " & ".join(map(_text, cells)) + r" \\"


def _text(text: str) -> str:
    return " ".join(printable(text).split()).translate(_ESCAPES)
