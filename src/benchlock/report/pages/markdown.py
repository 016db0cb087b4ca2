"""Reports in Markdown."""

from collections.abc import Iterable

from benchlock.core.escaping import markdown
from benchlock.report.pages.curves import curve_sections
from benchlock.report.pages.details import appendix, diagnosis
from benchlock.report.pages.labels import label_sections
from benchlock.report.pages.sections import Section, headline, preface
from benchlock.report.results import Results


def report_page(results: Results) -> str:
    sections = [
        *headline(results),
        *label_sections(results),
        *curve_sections(results),
        *diagnosis(results),
        *appendix(results),
    ]
    if results.plan and results.plan.scored_by:
        rows = [{"Suite": suite, "Scoring": sentence} for suite, sentence in results.plan.scored_by]
        sections.append(Section("How it is scored", rows))
    return page(results.experiment, preface(results), sections)


def page(title: str, paragraphs: Iterable[str], sections: Iterable[Section]) -> str:
    blocks = [f"# {markdown(title)}", *map(markdown, paragraphs)]
    for section in sections:
        rows = [
            _row(section.columns),
            "|---" * len(section.columns) + "|",
            *map(_row, section.cells),
        ]
        blocks += [f"## {markdown(section.title)}", "\n".join(rows), *map(markdown, section.notes)]
    return "\n\n".join(blocks) + "\n"


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(markdown, cells))} |"
