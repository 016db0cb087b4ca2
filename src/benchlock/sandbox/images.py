"""Container images: building each once, and reading its working folder."""

import hashlib
import json
import os
import re
import subprocess
import threading
from pathlib import Path

from benchlock.core.variables import variables
from benchlock.core.wording import excerpt
from benchlock.sandbox.base import SandboxError
from benchlock.sandbox.process import cause_in, decode

DEFAULT_IMAGE = "python:3.11-slim"
PULL_TIMEOUT_S = 600

_REGISTRY = re.compile(r"(localhost|[^/]*[.:][^/]*)/")
_FROM = re.compile(r"(?i)\s*FROM\s+(?:--\S+\s+)*(\S+)(?:[ \t]+AS[ \t]+(\S+))?")

_building: dict[str, threading.Lock] = {}


def ask_engine(
    engine: str, *arguments: str, timeout_s: float = 60
) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            [engine, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout_s,
            env=variables(),
        )
    except subprocess.TimeoutExpired as error:
        output = excerpt(decode((error.stdout or b"") + (error.stderr or b"")))
        raise SandboxError(
            f"`{engine} {arguments[0]}` took over {timeout_s:g} s{output}"
        ) from error
    except OSError as error:
        raise SandboxError(f"Cannot run {engine}: {error.strerror}") from error


def has_image(engine: str, image: str) -> bool:
    return ask_engine(engine, "image", "inspect", "--", image).returncode == 0


def resolved(engine: str, image: str) -> str:
    """The name under which the engine finds the image that Docker would.

    Docker takes a name with no registry from its hub. Podman, as Debian sets it up, refuses one.
    """
    if engine != "podman" or _REGISTRY.match(image) or has_image(engine, image):
        return image
    return f"docker.io/{image}" if "/" in image else f"docker.io/library/{image}"


def build_image(engine: str, context: Path, timeout_s: float) -> str:
    """Build a folder's Dockerfile, unless the same content has been built, and return the tag."""
    dockerfile = context.absolute() / "Dockerfile"
    if not dockerfile.is_file():
        raise SandboxError(f"Cannot build an image: {context} has no Dockerfile")
    tag = f"localhost/benchlock-task:{_digest(context)}"
    with _building.setdefault(tag, threading.Lock()):
        if not has_image(engine, tag):
            if engine == "podman":
                for base in _bases_on_hub(dockerfile):
                    _pull_if_absent(engine, base)
            options = ["--force-rm", f"--tag={tag}", f"--file={dockerfile}", str(dockerfile.parent)]
            built = ask_engine(engine, "build", *options, timeout_s=timeout_s)
            if built.returncode != 0:
                # Podman prints a step's own output on stdout, and Docker on stderr.
                output = excerpt(decode(built.stdout)) + excerpt(decode(built.stderr))
                raise SandboxError(f"{engine} cannot build {dockerfile}:{output}")
    return tag


def image_workdir(engine: str, image: str) -> str:
    """The image's WORKDIR, which is `/` if it sets none. An absent image is pulled."""
    image = _pull_if_absent(engine, image)
    found = ask_engine(engine, "image", "inspect", "--format={{.Config.WorkingDir}}", "--", image)
    if found.returncode != 0:
        raise SandboxError(f"{engine} cannot inspect {image}: {cause_in(found.stderr)}")
    return decode(found.stdout).strip() or "/"


def _pull_if_absent(engine: str, image: str) -> str:
    if not has_image(engine, image):
        image = resolved(engine, image)
        pulled = ask_engine(engine, "pull", "--", image, timeout_s=PULL_TIMEOUT_S)
        if pulled.returncode != 0:
            raise SandboxError(f"{engine} cannot pull {image}: {cause_in(pulled.stderr)}")
    return image


def _bases_on_hub(dockerfile: Path) -> list[str]:
    """The images that it starts from and names no registry for."""
    # The first word of a line in a script may be `from` too, but is then followed by `import`.
    lines = decode(dockerfile.read_bytes()).splitlines()
    stages = [found.groups("") for line in lines if (found := _FROM.fullmatch(line.rstrip()))]
    own = {"scratch", *(name.lower() for _, name in stages)}
    bases = (base for base, _ in stages if base.lower() not in own and "$" not in base)
    return [base for base in bases if not _REGISTRY.match(base)]


def _digest(context: Path) -> str:
    entries = []
    for path in sorted(context.rglob("*")):
        if path.is_symlink():
            content = os.fsencode(path.readlink())
        else:
            content = path.read_bytes() if path.is_file() else b""
        name = path.relative_to(context).as_posix()
        entries.append([name, path.lstat().st_mode, hashlib.sha256(content).hexdigest()])
    return hashlib.sha256(json.dumps(entries).encode()).hexdigest()[:32]
