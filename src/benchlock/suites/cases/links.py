"""Files that a suite names with file://. A stranger's suite must not send a model your secrets."""

import json
import mimetypes
import os
import re
from pathlib import Path
from typing import Any

from benchlock.core.documents import read_text
from benchlock.core.errors import BenchlockError
from benchlock.core.git import repository_of
from benchlock.core.project import Project
from benchlock.core.variables import variables
from benchlock.suites.cases.json_files import parse_json
from benchlock.suites.cases.rows import MAX_CASE_BYTES, TOO_LARGE
from benchlock.suites.cases.yaml_files import yaml_value

LINK = "file://"
YAML_SUFFIXES = (".yaml", ".yml")

_SCRIPT = re.compile(r"\.(py|[cm]?[jt]s|rb|go)(:[\w.]+)?$", re.IGNORECASE)
_SECRET = re.compile(
    r"\.(?!\.$).+|.*\.(env|pem|key|p12|pfx|tfvars)|id_(rsa|dsa|ecdsa|ed25519)"
    r"|(secrets?|credentials)(\.(json|ya?ml|toml|ini|txt))?",
    re.IGNORECASE,
)
_MEDIA = ("image/", "audio/", "video/", "application/pdf")


def is_link(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(LINK)


def name_in(link: str) -> str:
    return link.removeprefix(LINK).strip().replace("\\", "/")


class Links:
    """Reads the files that one suite links to, each once."""

    def __init__(self, suite_folder: Path) -> None:
        self._suite = suite_folder.resolve()
        self._texts: dict[Path, str] = {}
        self.followed: set[Path] = set()

    def allowed(self, path: Path, may_run: bool = False) -> Path:
        """The path, unless it leads to a script, to a secret or out of the repository."""
        if _SCRIPT.search(path.name) and not may_run:
            raise BenchlockError(f"{path.name} is a script, which is not run; save what it gives")
        real = Path(os.path.realpath(path))
        top = repository_of(self._suite) or Project.find(self._suite).root
        if not real.is_relative_to(top):
            raise BenchlockError(f"{path.name} lies outside the project's repository; copy it in")
        if any(map(_SECRET.fullmatch, Path(os.path.relpath(real, self._suite)).parts)):
            raise BenchlockError(
                f"{real.relative_to(top)} is hidden or named like a secret, and is never read"
            )
        self.followed.add(path)
        return path

    def text(self, link: str, folder: Path) -> str:
        """As promptfoo gives it to a template: trimmed, and YAML as one line of JSON."""
        path = Path(os.path.normpath(folder / name_in(link)))
        if path not in self._texts:
            try:
                self._texts[path] = self._read(path)
            except (BenchlockError, ValueError) as error:
                raise BenchlockError(f"{link:.100}: {error}") from None
        return self._texts[path]

    def value(self, link: str, folder: Path) -> Any:
        """What a YAML or JSON file holds."""
        return parse_json(self.text(link, folder), name_in(link))

    def _read(self, path: Path) -> str:
        self.allowed(path)
        if (mimetypes.guess_type(path.name)[0] or "").startswith(_MEDIA):
            raise BenchlockError("it is not text; to send a picture, list its column in `images`")
        if not path.is_file():
            raise BenchlockError(
                "there is no such file beside the one that names it. If the text is to be sent "
                "as it stands, add `file_links: false` to suite.yaml"
            )
        if path.stat().st_size > MAX_CASE_BYTES:
            raise BenchlockError(TOO_LARGE)
        text = read_text(path)
        if variables().secrets.redact(text) != text:
            raise BenchlockError("it holds one of your secrets; take that out")
        if path.suffix.lower() not in YAML_SUFFIXES:
            return text.strip()
        return json.dumps(yaml_value(text, path.name), ensure_ascii=False, separators=(",", ":"))
