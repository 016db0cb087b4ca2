"""The themes on one player."""

import io
import shutil
import tarfile
from pathlib import Path

from .manifest import MANIFEST, ThemeError, check_name, parse_manifest
from .unpack import unpack


class Library:
    def __init__(self, root):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)

    def folder(self, name):
        return self.root / check_name(name)

    def installed(self):
        return [parse_manifest(path.read_bytes()) for path in sorted(self.root.glob(f"*/{MANIFEST}"))]

    def install(self, data):
        """Install a theme from the bytes of its archive, and return its manifest."""
        try:
            with tarfile.open(fileobj=io.BytesIO(data)) as archive:
                return self._install(archive)
        except (tarfile.TarError, OSError) as error:
            raise ThemeError(f"the archive cannot be unpacked: {error}") from error

    def remove(self, name):
        if not self.folder(name).is_dir():
            raise ThemeError(f"{name} is not installed")
        shutil.rmtree(self.folder(name))

    def _install(self, archive):
        manifest = _manifest_of(archive)
        folder = self.folder(manifest.name)
        if folder.exists():
            raise ThemeError(f"{manifest.name} is already installed")
        folder.mkdir()
        try:
            unpack(archive, folder)
        except BaseException:
            shutil.rmtree(folder)
            raise
        return manifest


def _manifest_of(archive):
    for member in archive:
        if member.isfile() and member.name.removeprefix("./") == MANIFEST:
            return parse_manifest(archive.extractfile(member).read())
    raise ThemeError(f"the archive has no {MANIFEST}")
