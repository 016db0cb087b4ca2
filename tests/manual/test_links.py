"""Whatever names a page of the manual names one that exists."""

import re

from support.workspace import REPOSITORY

PAGES = ("*.md", "docs/**/*.md", "examples/README.md", "suites/*/README.md")
SOURCES = ("src/**/*.py", "src/**/*.sql", "src/**/*.js", "conf/**/*.yaml", "examples/**/*.yaml")


def files(patterns):
    return [path for pattern in patterns for path in sorted(REPOSITORY.glob(pattern))]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_relative_link_leads_to_a_file_and_its_heading():
    broken = []
    for page in files(PAGES):
        for link in re.findall(r"]\(([^\s:)]+)\)", re.sub(r"`.*?`", "", prose(page))):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(REPOSITORY)}: {link}")
    assert not broken, "\n".join(broken)


def test_every_page_that_the_source_names_exists():
    broken = [
        f"{path.relative_to(REPOSITORY)}: {name}"
        for path in files(SOURCES)
        for name in re.findall(r"(?<![\w/])docs/[\w/-]+\.md", path.read_text())
        if not (REPOSITORY / name).exists()
    ]
    assert not broken, "\n".join(broken)
