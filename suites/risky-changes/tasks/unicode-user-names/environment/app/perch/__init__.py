"""A club's message board."""

from .board import Board
from .members import Directory, Member, MemberError
from .signin import SignIn
from .storage import dump, restore

__all__ = ["Board", "Directory", "Member", "MemberError", "SignIn", "dump", "restore"]
