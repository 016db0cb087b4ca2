"""Reading a Dockerfile that needs only files and Python packages, which bubblewrap can give."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from benchlock.suites.harbor.task import DOCKERFILE, SOLUTION, VERIFIER, TaskFolder

_PYTHON_IMAGE = re.compile(r"(?:docker\.io/)?(?:library/)?python:(3\.\d+)(?:\.\d+)?(?:-slim\S*)?")
_PIP_INSTALL = re.compile(r"(?:python3? -m )?pip3? install (.*)")
_HARMLESS_FLAGS = {"--no-cache-dir", "--quiet", "-q", "--break-system-packages"}
# A name with versions. A URL, a path or an option could make pip run the task's code on the host.
_REQUIREMENT = re.compile(r"[A-Za-z0-9][\w.-]*(\[[\w,-]+\])?([<>=!~]=?[\w.*+]+,?)*")
_ARCHIVES = (".whl", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".tbz", ".xz", ".txz", ".lz", ".tlz")
_INSTALLER = re.compile(r"(?m)^[^#\n]*?\b(apt-get|apt install|pip3? install|uvx|uv (?:run|add))\b")
# The sandbox shows the host's own under these, or the trial needs them.
_TAKEN = re.compile(
    r"/(bin|dev|etc|home|lib\d*|logs|opt|proc|root|sbin|solution|sys|tests|usr)(/.*)?|/(tmp|var)?"
)


class NeedsContainerError(Exception):
    """The message completes "it needs a container, because …"."""


@dataclass
class Recipe:
    python: str
    workdir: str = "/"
    requirements: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    """The task's file for each absolute path inside."""

    @property
    def folders(self) -> list[str]:
        """The outermost folders that it fills."""
        every = {self.workdir, *map(posixpath.dirname, self.files)}
        return sorted(
            each for each in every if not any(each.startswith(f"{other}/") for other in every)
        )

    def files_in(self, folder: str) -> dict[str, str]:
        inside = (place for place in self.files if place.startswith(f"{folder}/"))
        return {place.removeprefix(f"{folder}/"): self.files[place] for place in inside}


def read_recipe(task: TaskFolder) -> Recipe:
    if task.manifest.environment.docker_image or DOCKERFILE not in task.files:
        raise NeedsContainerError("it names a docker_image")
    for script in (VERIFIER, SOLUTION):
        if script in task.files and (found := _INSTALLER.search(task.text(script))):
            raise NeedsContainerError(f"{script} runs {found[1]}")
    instructions = _instructions(task.text(DOCKERFILE))
    verb, image = next(instructions, ("FROM", "nothing"))
    if verb != "FROM" or not (python := _PYTHON_IMAGE.fullmatch(image)):
        raise NeedsContainerError(f"its Dockerfile starts with `{verb} {image[:60]}`")
    recipe = Recipe(python[1])
    for verb, rest in instructions:
        try:
            _follow(task, recipe, verb, rest)
        except ValueError:
            raise NeedsContainerError(f"its Dockerfile has `{verb} {rest[:60]}`") from None
    recipe.workdir = _inside(recipe, task.manifest.environment.workdir or ".")
    if taken := next(filter(_TAKEN.fullmatch, recipe.folders), None):
        raise NeedsContainerError(f"it works in {taken}")
    return recipe


def _instructions(dockerfile: str) -> Iterator[tuple[str, str]]:
    text = re.sub(r"(?m)^[ \t]*#.*\n?", "", dockerfile)
    for line in re.sub(r"\\[ \t]*\n", "", text).splitlines():
        if words := line.split(maxsplit=1):
            yield words[0].upper(), "".join(words[1:]).strip()


def _follow(task: TaskFolder, recipe: Recipe, verb: str, rest: str) -> None:
    """Raises ValueError for whatever it cannot do exactly."""
    if verb in ("CMD", "LABEL", "EXPOSE"):
        return
    if "$" in rest:
        raise ValueError
    words = shlex.split(rest)
    if verb == "WORKDIR":
        [folder] = words
        recipe.workdir = _inside(recipe, folder)
    elif verb == "ENV" and "PATH" not in (pairs := dict(word.split("=", 1) for word in words)):
        recipe.env |= pairs
    elif verb == "COPY":
        *sources, destination = words
        for source in sources:
            recipe.files |= _copied(task, recipe, source, destination)
    elif verb == "RUN" and (pip := _PIP_INSTALL.fullmatch(" ".join(rest.split()))):
        recipe.requirements += _requirements(task, recipe, pip[1])
    else:
        raise ValueError


def _copied(task: TaskFolder, recipe: Recipe, source: str, destination: str) -> dict[str, str]:
    name, place = posixpath.normpath(f"environment/{source}"), _inside(recipe, destination)
    if "environment/.dockerignore" in task.files or name.split("/")[0] != "environment":
        raise ValueError
    if name in task.files:
        is_folder = destination.endswith("/") or place == recipe.workdir or recipe.files_in(place)
        return {posixpath.join(place, posixpath.basename(name)) if is_folder else place: name}
    if not (files := task.under(name)):
        raise ValueError
    return {posixpath.join(place, relative): file for relative, file in files.items()}


def _requirements(task: TaskFolder, recipe: Recipe, arguments: str) -> list[str]:
    found = []
    words = (word for word in shlex.split(arguments) if word not in _HARMLESS_FLAGS)
    for word in words:
        if word != "-r":
            found.append(word)
        elif file := recipe.files.get(_inside(recipe, next(words, ""))):
            lines = (line.partition("#")[0] for line in task.text(file).splitlines())
            found += filter(None, ("".join(line.split()) for line in lines))
        else:
            raise ValueError
    if any(not _REQUIREMENT.fullmatch(each) or each.lower().endswith(_ARCHIVES) for each in found):
        raise ValueError
    return found


def _inside(recipe: Recipe, path: str) -> str:
    return posixpath.normpath(posixpath.join(recipe.workdir, path))
