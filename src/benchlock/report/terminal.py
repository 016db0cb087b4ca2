"""Reports on a terminal."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from benchlock.analysis.results import Results
from benchlock.escaping import printable
from benchlock.report.details import diagnosis
from benchlock.report.sections import Section, headline, preface

# A pipe or a log has no edge to fold lines at.
_UNBOUNDED = 10_000


def print_results(results: Results) -> None:
    print(printable("\n".join([f"Experiment {results.experiment}", *preface(results)])))
    *scores, spend = headline(results)
    print_sections([*scores, *diagnosis(results), spend])


def print_sections(sections: Iterable[Section]) -> None:
    for section in sections:
        print()
        print_table(section.columns, section.cells, section.title)
        for note in section.notes:
            print(printable(note))


def print_table(
    columns: Iterable[str], rows: Iterable[Iterable[str]], title: str | None = None
) -> None:
    # Text objects, unlike strings, are never read as Rich's markup.
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in columns:
        table.add_column(Text(printable(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console = Console(width=_UNBOUNDED)
    if title:
        console.print(Text(printable(title), style="bold"))
    console.print(table)
