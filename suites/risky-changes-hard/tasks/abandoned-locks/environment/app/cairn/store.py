"""Named files in a folder, which is usually a network share."""

import os
import uuid
from pathlib import Path

from .errors import Missing


class Store:
    def __init__(self, root):
        self.root = Path(root)

    def exists(self, name):
        return (self.root / name).is_file()

    def size(self, name):
        try:
            return (self.root / name).stat().st_size
        except FileNotFoundError:
            raise Missing(f"{name} is not in {self.root}") from None

    def list(self, folder):
        try:
            names = os.listdir(self.root / folder)
        except FileNotFoundError:
            return []
        return sorted(name for name in names if not name.startswith("."))

    def read(self, name, offset=0, length=-1):
        try:
            with (self.root / name).open("rb") as file:
                file.seek(offset)
                return file.read(length)
        except FileNotFoundError:
            raise Missing(f"{name} is not in {self.root}") from None

    def write(self, name, data, replace=True):
        """Returns False if the name is taken and may not be replaced."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{uuid.uuid4().hex}")
        try:
            draft.write_bytes(data)
            if replace:
                os.replace(draft, path)
            else:
                os.link(draft, path)
        except FileExistsError:
            return False
        finally:
            draft.unlink(missing_ok=True)
        return True

    def delete(self, name):
        (self.root / name).unlink(missing_ok=True)
