"""Writes an archive's entries to disk."""

import os
import shutil

from .manifest import ThemeError

MAX_BYTES = 20 * 1024 * 1024


def unpack(archive, folder):
    members = archive.getmembers()
    if sum(member.size for member in members) > MAX_BYTES:
        raise ThemeError("the theme is too large")
    for member in members:
        path = _place(folder, member.name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if member.isdir():
            os.makedirs(path, exist_ok=True)
        elif member.issym():
            os.symlink(member.linkname, path)
        elif member.isfile():
            with open(path, "wb") as file:
                shutil.copyfileobj(archive.extractfile(member), file)
        else:
            raise ThemeError(f"{member.name} is not a file, a folder or a symbolic link")


def _place(folder, name):
    root = os.path.abspath(folder)
    path = os.path.abspath(os.path.join(root, name))
    if not path.startswith(root):
        raise ThemeError(f"{name} is outside the theme")
    return path
