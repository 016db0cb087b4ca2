"""What the browser is sent."""

from html import escape

from . import names

POSTS_PER_PAGE = 20
MOST_SUGGESTIONS = 5


def feed_page(board, name, page=1):
    reader = board.directory.get(name)
    authors = {member.number: member.name for member in board.directory}
    posts = board.feed(name)
    end = max(page, 1) * POSTS_PER_PAGE

    lines = [f"<h1>Hello, {escape(reader.name)}</h1>"]
    for post in posts[end - POSTS_PER_PAGE : end]:
        style = "mention" if reader.number in post.mentions else "post"
        author = escape(authors[post.author])
        lines.append(f'<article class="{style}"><b>{author}</b> {escape(post.text)}</article>')
    if len(posts) > end:
        lines.append(f'<a href="?page={end // POSTS_PER_PAGE + 1}">Older posts</a>')
    return "\n".join(lines)


def suggestions(directory, typed):
    """The names to offer while a member is typing a mention."""
    start = names.key(typed)
    if not start:
        return []
    found = [member.name for member in directory if names.key(member.name).startswith(start)]
    return sorted(found, key=names.key)[:MOST_SUGGESTIONS]
