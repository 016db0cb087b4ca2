"""Posts, feeds and inboxes."""

from dataclasses import dataclass

from .members import Directory, MemberError
from .mentions import mentioned


@dataclass(frozen=True)
class Post:
    author: int
    text: str
    mentions: list


class Board:
    def __init__(self, directory=None, posts=()):
        self.directory = directory or Directory()
        self.posts = list(posts)

    def post(self, name, text):
        if not text.strip():
            raise MemberError("the post is empty")
        post = Post(self.directory.get(name).number, text, mentioned(self.directory, text))
        self.posts.append(post)
        return post

    def mute(self, name, other):
        self.directory.get(name).muted.add(self.directory.get(other).number)

    def feed(self, name):
        """Newest first."""
        muted = self.directory.get(name).muted
        return [post for post in reversed(self.posts) if post.author not in muted]

    def inbox(self, name):
        number = self.directory.get(name).number
        return [post for post in self.feed(name) if number in post.mentions]
