"""Files of a data set on the Hugging Face hub.

They are fetched once, into the suite's folder, and hub.lock notes their commit and hashes.
From then on the hub is asked only for a file that is missing, and only at that commit.
"""

import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, NamedTuple, Self

from pydantic import Field

from benchlock.core.console import note
from benchlock.core.documents import Document, Typed
from benchlock.core.errors import BenchlockError
from benchlock.core.files import file_sha256, keep_out_of_git, replacing, shown, write_file
from benchlock.core.hashing import digest, short
from benchlock.core.variables import variables
from benchlock.core.wording import counted, listed
from benchlock.store.source import Source
from benchlock.suites.cases.files import COPIES, HUB, LOCK_FILE

if TYPE_CHECKING:
    from huggingface_hub import HfApi

_ADDRESS = re.compile(
    r"hf://datasets/(\w[\w.-]*/\w[\w.-]*)(?:@(refs/convert/\w+|refs/pr/\d+|[^/]+))?/(.+)"
)
_LEADS_OUT = re.compile(r"(?:^|/)\.{0,2}(?:/|$)")
_WILD = re.compile(r"[*?\[]")


class Address(NamedTuple):
    repository: str
    revision: str
    pattern: str

    @classmethod
    def of(cls, written: str) -> Self:
        if not (parts := _ADDRESS.fullmatch(written)):
            raise BenchlockError(f"{written}: write it as hf://datasets/OWNER/NAME@REVISION/FILES")
        return cls(parts[1], (parts[2] or "main").replace("%2F", "/"), parts[3])


class Pin(Typed):
    commit: Annotated[str, Field(pattern="^[0-9a-f]{40}$")]
    gated: bool = False
    files: dict[str, str]
    """The SHA-256 of each, in the order in which they are read."""


class Lock(Document):
    pins: dict[str, Pin] = {}
    """By the address as suite.yaml has it."""


def hub_files(written: str, folder: Path) -> tuple[list[Path], Source]:
    """The local copies of the files that `written` names, and what a plan says of them."""
    address, lock = Address.of(written), folder / LOCK_FILE
    pins = Lock.read(lock).pins if lock.exists() else {}
    if (pin := pins.get(written)) is None:
        with _hub(written, address) as api:
            pin = _first_fetch(api, address, pins, folder)
        Lock(pins=dict(sorted({**pins, written: pin}.items()))).write(lock)
        note(f"Fetched {counted(len(pin.files), 'file')} of {written}; {LOCK_FILE} has the commit.")
    copies = _copies(folder, address, pin.commit, list(pin.files))
    if missing := {name: path for name, path in copies.items() if not path.exists()}:
        with _hub(written, address) as api:
            _fetch(api, address, pin, missing, folder)
    for name, path in copies.items():
        if file_sha256(path) != pin.files[name]:
            raise BenchlockError(
                f"{shown(path)} does not match its hash in {LOCK_FILE}: delete it, and it is "
                "fetched again"
            )
    source = Source(commit=pin.commit, sha256=digest(pin.files), gated=pin.gated)
    return list(copies.values()), source


def gated_copies(folder: Path, read: Collection[Path] | None) -> dict[str, Source]:
    """The gated sets whose copies are among the files `read`, or all if those are not known."""
    pins = Lock.read(folder / LOCK_FILE).pins
    gated = {Address.of(written).repository for written, pin in pins.items() if pin.gated}
    return {
        f"{HUB}datasets/{name}": Source(gated=True)
        for name in sorted(gated)
        if read is None or any(path.is_relative_to(folder / COPIES / name) for path in read)
    }


def _first_fetch(api: "HfApi", address: Address, pins: dict[str, Pin], folder: Path) -> Pin:
    from fsspec.utils import glob_translate
    from huggingface_hub import RepoFile

    repository, revision, pattern = address
    # Cases, examples and targets of one branch must all be of one commit.
    alike = (pin.commit for other, pin in pins.items() if Address.of(other)[:2] == address[:2])
    about = api.dataset_info(repository, revision=next(alike, revision), timeout=30)
    pin = Pin(commit=str(about.sha), gated=bool(about.gated or about.private), files={})
    above = "/".join(takewhile(lambda part: not _WILD.search(part), pattern.split("/")[:-1]))
    tree = api.list_repo_tree(
        repository, above or None, recursive=True, revision=pin.commit, repo_type="dataset"
    )
    present = sorted(each.path for each in tree if isinstance(each, RepoFile))
    matches = re.compile(glob_translate(pattern)).match
    if not (names := [pattern] if pattern in present else list(filter(matches, present))):
        raise BenchlockError(
            f"no file of {repository} matches {pattern}; there are: {listed(present) or 'none'}"
        )
    copies = _copies(folder, address, pin.commit, names)
    _fetch(api, address, pin, copies, folder)
    return pin.model_copy(update={"files": {name: file_sha256(copies[name]) for name in names}})


def _copies(folder: Path, address: Address, commit: str, names: Sequence[str]) -> dict[str, Path]:
    if odd := next(filter(_LEADS_OUT.search, names), None):
        raise BenchlockError(f"{odd!r} is not the name of a file inside {address.repository}")
    return {name: folder / COPIES / address.repository / short(commit) / name for name in names}


def _fetch(api: "HfApi", address: Address, pin: Pin, copies: dict[str, Path], folder: Path) -> None:
    # A checkout that changed their line ends would change their hashes.
    write_file(folder / COPIES / ".gitattributes", "* -text\n")
    if pin.gated:
        keep_out_of_git(folder / COPIES / address.repository)
    for name, path in copies.items():
        with TemporaryDirectory() as cache, replacing(path) as scratch:
            fetched = api.hf_hub_download(
                address.repository, name, repo_type="dataset", revision=pin.commit, cache_dir=cache
            )
            shutil.copyfile(fetched, scratch)


@contextmanager
def _hub(written: str, address: Address) -> Iterator["HfApi"]:
    from httpx2 import HTTPError
    from huggingface_hub import HfApi, constants, errors

    constants.HF_HUB_DISABLE_TELEMETRY = True
    endpoint, token = variables().get("HF_ENDPOINT"), variables().get("HF_TOKEN")
    if token:
        variables().conceal(token)
    sign_in = "put a token that may read it in .env, as HF_TOKEN"
    # The first that fits is told: a gated set's error is a kind of missing set's.
    causes = {
        errors.GatedRepoError: f"the data set is gated: accept its terms on the hub, and {sign_in}",
        errors.RepositoryNotFoundError: (
            f"there is no data set {address.repository}, or it is private: correct the name, or "
            f"{sign_in}"
        ),
        errors.RevisionNotFoundError: (
            "the hub has no such revision: name a branch, tag or commit of the data set. If the "
            f"commit in {LOCK_FILE} is gone, copy {COPIES}/ from a clone that has it"
        ),
        errors.RemoteEntryNotFoundError: "the data set has no such file or folder: correct it",
        errors.EgressLimitError: "the hub's limit on downloads is reached: try again later",
    }
    try:
        yield HfApi(endpoint=endpoint and endpoint.rstrip("/"), token=token or None)
    except errors.HfHubHTTPError as error:
        other = f"the hub answered {error.response.status_code}: check HF_TOKEN, or try again later"
        cause = next((text for kind, text in causes.items() if isinstance(error, kind)), other)
        raise BenchlockError(f"{written}: {cause}") from None
    except errors.HFValidationError as error:
        raise BenchlockError(f"{written}: {error}") from None
    # The library's own words for these may hold an address with a signature in it.
    except (HTTPError, errors.LocalEntryNotFoundError, ConnectionError) as error:
        raise BenchlockError(
            f"{written}: the hub cannot be reached ({type(error).__name__}): check the network, "
            "HF_ENDPOINT and HF_HUB_OFFLINE"
        ) from None
