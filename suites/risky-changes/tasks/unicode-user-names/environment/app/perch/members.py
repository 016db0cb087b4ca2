"""The club's members."""

from dataclasses import dataclass, field

from . import names


class MemberError(Exception):
    """The message is shown to the member."""


@dataclass
class Member:
    number: int
    name: str
    email: str
    muted: set = field(default_factory=set)  # Member numbers.


class Directory:
    def __init__(self, members=()):
        self._members = list(members)
        self._by_key = {names.key(member.name): member for member in self._members}

    def __iter__(self):
        return iter(self._members)

    def register(self, name, email):
        problem = names.problem_with(name)
        if problem:
            raise MemberError(problem)
        if self.find(name):
            raise MemberError("that name is taken")
        member = Member(len(self._members) + 1, name.strip(), email)
        self._members.append(member)
        self._by_key[names.key(name)] = member
        return member

    def find(self, name):
        return self._by_key.get(names.key(name))

    def get(self, name):
        member = self.find(name)
        if member is None:
            raise MemberError("no such member")
        return member
