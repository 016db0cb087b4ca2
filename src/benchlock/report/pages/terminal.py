"""Reports on a terminal."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from benchlock.core.escaping import printable
from benchlock.report.pages.brief import WIDTH, brief, closing
from benchlock.report.pages.curves import curve_sections
from benchlock.report.pages.details import diagnosis
from benchlock.report.pages.labels import label_sections
from benchlock.report.pages.sections import Section, headline, preface
from benchlock.report.results import Results

# A pipe or a log has no edge to fold lines at.
_UNBOUNDED = 10_000


def print_results(results: Results, details: bool = False) -> None:
    opening = [f"Experiment {results.experiment}", *preface(results)]
    if details:
        _print_lines(opening)
        print_sections(
            [
                *headline(results),
                *label_sections(results),
                *curve_sections(results),
                *diagnosis(results),
            ]
        )
        return
    width = min(WIDTH, Console().width)
    _print_lines(opening, width)
    print_sections(brief(results), width)
    _print_lines(["", *closing(results)], width)


def print_sections(sections: Iterable[Section], width: int | None = None) -> None:
    for section in sections:
        print()
        print_table(section.columns, section.cells, section.title, width)
        _print_lines(section.notes, width)


def _print_lines(lines: Iterable[str], width: int | None = None) -> None:
    for line in map(printable, lines):
        for part in Text(line).wrap(Console(), width) if width else [line]:
            print(str(part).rstrip())


def print_table(
    columns: Iterable[str],
    rows: Iterable[Iterable[str]],
    title: str | None = None,
    width: int | None = None,
) -> None:
    # Text objects, unlike strings, are never read as Rich's markup.
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in columns:
        table.add_column(Text(printable(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(width=width or (None if Console().is_terminal else _UNBOUNDED))
    if title:
        console.print(Text(printable(title), style="bold"))
    console.print(table)
