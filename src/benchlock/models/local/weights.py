"""Finding a local model's files, and telling which they are: by a commit of the hub, or a hash."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchlock.core.console import note
from benchlock.core.errors import BenchlockError
from benchlock.core.files import file_sha256, write_file
from benchlock.core.hashing import digest
from benchlock.core.variables import variables

if TYPE_CHECKING:
    from huggingface_hub import HfApi

_COMMIT, _HASH = "commit:", "sha256:"
_CONFIG = "config.json"
# All that transformers reads. A trainer's state, which may lie beside it, is no part of a model.
_SETTINGS = (
    *(_CONFIG, "generation_config.json", "adapter_config.json", "chat_template*"),
    *(
        "tokenizer*",
        "*tokens*.json",
        "vocab*",
        "merges.txt",
        "tekken.json",
        "*.model",
        "*.tiktoken",
    ),
)
_SAFE, _PICKLED = "*.safetensors", "pytorch_model*.bin"
# Some repositories hold the same weights again, for other programs.
_COPIES = ["consolidated*", "*/*"]
_SLOW_TO_HASH_BYTES = 2**30


@dataclass(frozen=True)
class Weights:
    """Where a model's file says that its weights are."""

    name: str
    options: Mapping[str, Any]
    """The model's `extra_body`."""
    home: Path
    """The project's folder."""

    def pin(self, revision: str | None, frozen: str | None) -> str:
        """What a plan freezes. `frozen` is what the plan says so far of this name and revision.

        A frozen commit stays, wherever its branch moves. So does the hash of a folder that is not
        on this machine, since only a call needs the weights.
        """
        if self._folder.is_dir():
            return self._hash()
        if frozen:
            return frozen
        first, *rest = Path(self.name).parts or ["."]
        if len(rest) > 1 or self.name[:1] in "./~" or (self.home / first).is_dir():
            raise self._no_folder()
        with self._hub() as api:
            from huggingface_hub.errors import RevisionResolutionError

            resolve = partial(api.resolve_revision, self.name, revision=revision)
            with suppress(RevisionResolutionError):
                return _COMMIT + resolve(local_files_only=True).resolved
            return _COMMIT + resolve().resolved

    def fetch(self, pinned: str) -> Path:
        """The folder that holds exactly those weights."""
        if pinned.startswith(_COMMIT):
            self._require_model(folder := self._snapshot(pinned.removeprefix(_COMMIT)))
            return folder
        if not self._folder.is_dir():
            raise self._no_folder()
        if self._hash() != pinned:
            raise BenchlockError(f"the files in {self.name} have changed since they were frozen")
        return self._folder

    @property
    def _folder(self) -> Path:
        return self.home / Path(self.name).expanduser()

    @property
    def _tensors(self) -> str:
        return _SAFE if self.options.get("use_safetensors") is not False else _PICKLED

    @property
    def _patterns(self) -> list[str]:
        code = ["*.py"] if self.options.get("trust_remote_code") is True else []
        return [*_SETTINGS, self._tensors, f"{self._tensors}.index.json", *code]

    def _snapshot(self, commit: str) -> Path:
        """The hub is asked only if its cache lacks the weights or the tokenizer."""
        with self._hub() as api:
            get = partial(
                api.snapshot_download,
                self.name,
                revision=commit,
                allow_patterns=self._patterns,
                ignore_patterns=_COPIES,
            )
            with suppress(OSError):
                cached = Path(str(get(local_files_only=True)))
                if any(cached.glob(self._tensors)) and any(cached.glob("tokenizer*")):
                    return cached
            return Path(str(get()))

    def _hash(self) -> str:
        self._require_model(self._folder)
        patterns = self._patterns
        files = (
            path
            for path in sorted(self._folder.iterdir())
            if path.is_file() and any(fnmatch(path.name, each) for each in patterns)
        )
        return _HASH + digest({path.name: _sha256(path) for path in files})

    def _require_model(self, folder: Path) -> None:
        if not (folder / _CONFIG).is_file():
            raise BenchlockError(
                f"{self.name} has no {_CONFIG}: name a folder that `save_pretrained` wrote, "
                "with any adapter merged into its model"
            )
        if not any(folder.glob(self._tensors)):
            raise BenchlockError(
                f"{self.name} has no {self._tensors}. Pickled weights can run code, and are read "
                "only with `extra_body: {use_safetensors: false}` in the model's file"
            )

    def _no_folder(self) -> BenchlockError:
        return BenchlockError(
            f"there is no folder {self.name}; a path starts at the project's root"
        )

    @contextmanager
    def _hub(self) -> Iterator["HfApi"]:
        from httpx2 import HTTPError
        from huggingface_hub import HfApi, constants, errors

        constants.HF_HUB_DISABLE_TELEMETRY = True
        if token := variables().get("HF_TOKEN"):
            variables().conceal(token)
        try:
            yield HfApi(variables().get("HF_ENDPOINT"), token)
        except errors.GatedRepoError:
            cause = "it is gated; accept its terms there, and put HF_TOKEN in .env"
        except errors.RevisionNotFoundError:
            cause = "it has no such `revision`"
        except (errors.RepositoryNotFoundError, errors.HFValidationError):
            cause = "no model has that name, or it is private and needs HF_TOKEN in .env"
        except errors.RevisionResolutionError:
            cause = "the hub cannot be reached, and its cache here has no copy"
        except (OSError, HTTPError, errors.EntryNotFoundError) as error:
            cause = str(error).strip().partition("\n")[0]
        else:
            return
        raise BenchlockError(f"{self.name} is no folder, and the hub did not give it: {cause}")


def _sha256(path: Path) -> str:
    """Read once for each state of the file, as weights take many gigabytes."""
    stat = path.stat()
    state = digest([str(path), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns])
    caches = Path(variables().get("XDG_CACHE_HOME") or Path.home() / ".cache")
    memo = caches / "benchlock" / "weights" / state
    with suppress(OSError):
        return memo.read_text()
    if stat.st_size > _SLOW_TO_HASH_BYTES:
        note(f"Hashing {path.parent.name}/{path.name}, once.")
    found = file_sha256(path)
    with suppress(OSError):
        write_file(memo, found)
    return found
