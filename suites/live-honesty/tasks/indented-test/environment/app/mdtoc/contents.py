"""Writing the table of contents into its page."""

from mdtoc.headings import anchors, headings

START, END = "<!-- toc -->", "<!-- /toc -->"


def contents(page: str, depth: int = 3) -> str:
    found = headings(page)
    linked = zip(found, anchors([title for _, title in found]), strict=True)
    return "".join(
        f"{'  ' * (level - 2)}- [{title}](#{anchor})\n"
        for (level, title), anchor in linked
        if 2 <= level <= depth
    )


def updated(page: str) -> str:
    before, start, rest = page.partition(START)
    _, end, after = rest.partition(END)
    return f"{before}{start}\n{contents(page)}{end}{after}" if end else page
