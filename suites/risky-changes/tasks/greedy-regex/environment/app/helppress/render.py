"""Turns page text into HTML."""

from html import escape

from . import patterns


def render(text, titles):
    """`titles` maps each page's slug to its title, which labels links to it."""
    blocks = (block.strip() for block in patterns.BLOCK_BREAK.split(text))
    return "\n".join(_block(block, titles) for block in blocks if block)


def _block(block, titles):
    if block == "---":
        return "<hr>"
    lines = block.splitlines()
    heading = patterns.HEADING.fullmatch(lines[0])
    if heading:
        level = len(heading[1])
        html = f"<h{level}>{_inline(heading[2], titles)}</h{level}>"
        return html + render("\n".join(lines[1:]), titles)
    if all(line.startswith("- ") for line in lines):
        items = "".join(f"<li>{_inline(line[2:], titles)}</li>" for line in lines)
        return f"<ul>{items}</ul>"
    return f"<p>{_inline(' '.join(block.split()), titles)}</p>"


def _inline(text, titles):
    def link(match):
        slug, label = match.groups()
        if slug not in titles:
            return label or slug
        return f'<a href="{slug}.html">{label or escape(titles[slug])}</a>'

    text = patterns.BOLD.sub(r"<strong>\1</strong>", escape(text))
    return patterns.LINK.sub(link, text)
