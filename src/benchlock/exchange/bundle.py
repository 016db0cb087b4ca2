"""A bundle: one ZIP file, named by its own SHA-256, with a manifest of all that it holds.

It is not compressed, since compressors differ between machines and the digest must not.
"""

import re
import shutil
import stat
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import Field

from benchlock.config.schema import NAME
from benchlock.core.documents import Document
from benchlock.core.errors import BenchlockError, DamagedError
from benchlock.core.files import file_sha256, replacing, shown
from benchlock.store.parquet import unpacks_within

MANIFEST_FILE = "manifest.json"
SCORES_FILE, TRIALS_FILE = "scores.json", "tables/verdicts.parquet"
"""All else that a bundle of scores only holds."""

_MOST_UNPACKED, _MOST_RATIO = 256 * 2**20, 100
_UNIX = 3
_UNSAFE_NAME = re.compile(r"(?:^|/)\.{0,2}(?:/|$)|^\w:|[\\\x00-\x1f]")
_UNREADABLE = (zipfile.BadZipFile, EOFError, ValueError, NotImplementedError, RuntimeError)


class BundleManifest(Document):
    experiment: Annotated[str, Field(pattern=f"^{NAME.pattern}$")]
    plan: str
    benchlock: str
    """The release that wrote the results and the site."""
    files: dict[str, str]
    """The SHA-256 of every other file."""
    scores_only: bool = False


def files_under(folder: Path) -> dict[str, Path]:
    found = (path for path in folder.rglob("*") if path.is_file())
    return dict(sorted((path.relative_to(folder).as_posix(), path) for path in found))


def pack(folder: Path, experiment: str, output: Path) -> tuple[Path, str]:
    """The bundle's path and digest. Of a file, only its name, bytes and executable bit count."""
    files = files_under(folder)
    if unsafe := next(filter(_UNSAFE_NAME.search, files), None):
        raise BenchlockError(f"a bundle cannot hold a file named {unsafe!r}: rename it")
    packed = folder.with_suffix(".zip")
    with zipfile.ZipFile(packed, "w") as archive:
        for name, path in files.items():
            entry, about = zipfile.ZipInfo(name), path.stat()
            mode = 0o755 if about.st_mode & stat.S_IXUSR else 0o644
            entry.create_system, entry.external_attr = _UNIX, (stat.S_IFREG | mode) << 16
            entry.file_size = about.st_size
            with path.open("rb") as source, archive.open(entry, "w") as target:
                shutil.copyfileobj(source, target)
    digest = file_sha256(packed)
    bundle = output / f"{experiment}-{digest}.zip"
    with replacing(bundle) as scratch:
        shutil.move(packed, scratch)
    return bundle, digest


def unpack(bundle: Path, folder: Path) -> BundleManifest:
    """Writes only plain files, only under `folder`, and no more bytes than the bundle has."""
    try:
        with zipfile.ZipFile(bundle) as archive:
            entries = archive.infolist()
            for entry in entries:
                _require_plain(entry)
            if sum(entry.file_size for entry in entries) > bundle.stat().st_size:
                raise DamagedError("the bundle claims to hold more than its own size")
            for entry in entries:
                _extract(archive, entry, folder / entry.filename)
    except _UNREADABLE as error:
        raise DamagedError(f"{shown(bundle)} is damaged, or is no bundle: {error}") from None
    return BundleManifest.read(folder / MANIFEST_FILE)


def _require_plain(entry: zipfile.ZipInfo) -> None:
    if _UNSAFE_NAME.search(entry.filename):
        raise DamagedError(f"{entry.filename!r} is not the name of a file inside the bundle")
    if stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG):
        raise DamagedError(f"{entry.filename} is a link or a device, and a bundle holds none")
    if entry.compress_type != zipfile.ZIP_STORED:
        raise DamagedError(f"{entry.filename} is compressed, so the bundle was repacked")


def _extract(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with archive.open(entry) as source, path.open("xb") as target:
            shutil.copyfileobj(source, target)
    except (FileExistsError, NotADirectoryError):
        raise DamagedError(f"the bundle holds {entry.filename} twice") from None


def manifest_faults(manifest: BundleManifest, folder: Path) -> Iterator[str]:
    files = files_under(folder)
    for name in sorted({*files, *manifest.files} - {MANIFEST_FILE}):
        if name not in files:
            yield f"{name} is missing"
        elif name not in manifest.files:
            yield f"{name} is not in the manifest"
        elif file_sha256(files[name]) != manifest.files[name]:
            yield f"{name} was altered: it does not match its hash in the manifest"


def size_faults(folder: Path) -> Iterator[str]:
    for name, path in files_under(folder).items():
        most = max(_MOST_UNPACKED, _MOST_RATIO * path.stat().st_size)
        is_read = name == TRIALS_FILE or (name.startswith("data/") and path.suffix == ".parquet")
        if is_read and not unpacks_within(path, most):
            yield (
                f"{name} is too large: it would unpack to over {_MOST_UNPACKED // 2**20} MiB and "
                f"{_MOST_RATIO} times its size. If you trust the bundle, add --any-size"
            )


def name_faults(bundle: Path, digest: str) -> Iterator[str]:
    named = re.search(r"[0-9a-f]{64}", bundle.name)
    if named and named[0] != digest:
        yield f"the bundle was altered: its SHA-256 is {digest}, not the one in its name"
