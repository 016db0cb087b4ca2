"""Start a project: git, DVC, conf, stages, and an example or your own cases."""

import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from typer import Argument, Option

from benchlock.config.compose import make_current
from benchlock.config.schema import NAME, SuiteItem
from benchlock.core.console import note
from benchlock.core.documents import read_text, read_yaml
from benchlock.core.errors import BenchlockError
from benchlock.core.escaping import printable
from benchlock.core.files import shown, write_file
from benchlock.core.project import BUNDLED, Project
from benchlock.core.variables import Variables, using
from benchlock.pipeline.freeze import vet
from benchlock.pipeline.generate import generate
from benchlock.pipeline.job import Job
from benchlock.store.ignoring import admit_record, hide_keys
from benchlock.suites.cases.files import HUB, CaseFiles, local_files
from benchlock.suites.cases.links import Links
from benchlock.suites.cases.rows import sheet_apart
from benchlock.suites.loading import SUITE_FILE, find, locate
from benchlock.suites.schema import MODELINE, SCHEMA_FILE

FIRST_SUITE = "capitals"
EXAMPLES = BUNDLED / "examples"
# The pipeline cannot run on a user's own version of these, as it can of the rest.
_CAP = re.compile(r"(?m)^generation: \{max_tokens: 16000}\n")
# A small model may repeat itself until the cap, which on a CPU would take many minutes.
_LOCAL_CAP = "generation: {max_tokens: 512}  # raise it for a model that thinks\n"
_PIPELINE = ("dvc.yaml", "params.yaml", ".dvc/config", "conf/config.yaml", "stages/*")
_HOUSEKEEPING = (".gitignore", ".gitattributes", ".dvcignore", ".dvc/.gitignore")
# A name may end at a space, or hold some.
_LINKS = (re.compile(r"file://([\w./*-]+)"), re.compile(r"file://([\w./* -]{1,80})"))
_MAY_LINK = (".yaml", ".yml", ".json", ".jsonl", ".csv", ".tsv")
_STAND_IN = ("-c", "user.name=benchlock init", "-c", "user.email=init@benchlock.invalid")


@dataclass(frozen=True)
class OwnSuite:
    """The user's benchmark, which takes the example's place."""

    cases: Sequence[str]
    """As typed: paths, patterns, or addresses on the hub."""
    prompt: str
    target: str | None
    scorer: str

    @property
    def name(self) -> str:
        first = self.cases[0].lower()
        if on_hub := re.match(f"{HUB}datasets/[^/]+/([^/@]+)", first):
            stem = on_hub[1]
        else:
            stem = Path(first.removesuffix(".gz")).stem
        name = re.sub(r"[^a-z0-9]+", "-", stem).strip("-") or "cases"
        # YAML would read a name such as 2025 or `no` as something other than text.
        return name if name[0].isalpha() and yaml.safe_load(name) == name else f"cases-{name}"

    def write(self, project: Project) -> None:
        folder = project.root / "suites" / self.name
        folder.mkdir(parents=True)
        names = self._brought_into(folder)
        cases = names if len(names) > 1 else names[0]
        keys = {"cases": cases, "prompt": self.prompt}
        keys |= {"target": self.target} if self.target else {}
        _copy_into(folder, _with_linked(_linked(self.prompt, Path.cwd())), Path.cwd())
        text = yaml.safe_dump(keys, sort_keys=False, allow_unicode=True, width=1000)
        # As typed, so that it may be a name or a mapping with options.
        write_file(folder / SUITE_FILE, f"{text}scorer: {self.scorer}\n")

    def _brought_into(self, folder: Path) -> list[str]:
        """What suite.yaml calls the files."""
        here = CaseFiles(Path.cwd())
        local = {name: here.named([name]) for name in self.cases if not name.startswith(HUB)}
        files = _with_linked(sheet_apart(path)[0] for paths in local.values() for path in paths)
        top = Path(os.path.commonpath([file.parent for file in files] or [folder]))
        _copy_into(folder, files, top)
        names = []
        for name in self.cases:
            if name not in local:
                # Fetched from here, where the token's .env is.
                with using(Variables(Project.find())):
                    CaseFiles(folder).named([name])
                names.append(name)
            names += (os.path.relpath(path, top) for path in local.get(name, ()))
        return names


def _copy_into(suite: Path, files: Iterable[Path], top: Path) -> None:
    """Copies keep their places under `top`, so that links hold."""
    for file in (each for each in files if each.is_relative_to(top)):
        if not (target := suite / file.relative_to(top)).exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)


def _with_linked(files: Iterable[Path]) -> list[Path]:
    """These, and all that their links may lead to."""
    seen = set(found := [Path(os.path.normpath(file)) for file in files])
    for file in found:
        if file.suffix.lower() in _MAY_LINK:
            linked = {*_linked(file.read_text(errors="replace"), file.parent)}
            found += sorted(linked - seen)
            seen |= linked
    return found


def _linked(text: str, start: Path) -> Iterator[Path]:
    """Loading the suite names any link that this passes over."""
    names = dict.fromkeys(name.strip() for link in _LINKS for name in link.findall(text))
    paths = (Path(os.path.normpath(path)) for name in names for path in local_files(start, name))
    for path in filter(Path.is_file, paths):
        try:
            yield Links(start).allowed(path, may_run=True)
        except BenchlockError:
            if path.is_relative_to(start):
                raise


@dataclass(frozen=True)
class Example:
    """A folder of examples/. Its README says where each file goes."""

    name: str

    def __post_init__(self) -> None:
        known = sorted(path.parent.name for path in EXAMPLES.glob(f"*/{SUITE_FILE}"))
        if self.name not in known:
            raise BenchlockError(f"--example: give one of {', '.join(known)}")

    def write(self, project: Project) -> None:
        folder = project.root / "suites" / self.name
        shutil.copytree(EXAMPLES / self.name, folder, ignore=shutil.ignore_patterns("__pycache__"))
        if (experiment := folder / "experiment.yaml").exists():
            experiment.replace(project.experiment_file(self.name))
        if (others := folder / "project").exists():
            shutil.copytree(others, project.root, dirs_exist_ok=True)
            shutil.rmtree(others)


@dataclass(frozen=True)
class NamedSuites:
    """Suites that exist already, as the experiment's file will name them."""

    items: Sequence[str]

    @classmethod
    def of(cls, typed: str, folder: Path) -> "NamedSuites":
        project, items = Project(folder.resolve(), folder.resolve()), []
        for item in map(str.strip, typed.split(",")):
            if not item:
                raise BenchlockError("--suite: give names with commas between, such as a,b")
            kind = "lm-eval:" * item.startswith("lm-eval:")
            # A path is typed from here, and read from the project's root.
            if not find(project, item) and Path(path := item.removeprefix(kind)).exists():
                item = kind + os.path.relpath(path, folder)
            elif kind:
                from benchlock.scorers.lm_eval import process

                process.require_name(item.removeprefix(kind))
            else:
                locate(project, item)
            items.append(item)
        return cls(items)

    @property
    def name(self) -> str:
        first = SuiteItem(suite=self.items[0]).called
        is_plain = NAME.fullmatch(first) and yaml.safe_load(first) == first
        return "battery" if self.items[1:] else first if is_plain else "benchmark"

    def write(self, project: Project) -> None:
        file = project.experiment_file(self.name)
        line = f"suite: {json.dumps(self.items if self.items[1:] else self.items[0])}"
        # A cap that the experiment states would replace each task's own.
        text = _CAP.sub("", read_text(file))
        write_file(file, re.sub(r"(?m)^suite: .*", lambda _: line, text))


Start = OwnSuite | Example | NamedSuites | None


@dataclass(frozen=True)
class OwnModel:
    file: str
    """The stem of a bundled file under conf/models/."""
    name: str | None = None
    base_url: str | None = None


def init(
    folder: Path = Argument(metavar="DIR", help="It may exist, and hold other files."),
    example: str | None = Option(
        None, metavar="NAME", help="Start from this example, such as conversation or maths."
    ),
    cases: list[str] | None = Option(
        None, metavar="FILE", help="Your own cases: a file, a pattern or hf://. It may be repeated."
    ),
    suites: str | None = Option(
        None, "--suite", metavar="A,B", help="Suites that exist, such as lm-eval:arc_easy."
    ),
    prompt: str | None = Option(
        None, metavar="TEMPLATE", help="Such as 'Translate {{ sentence }}'."
    ),
    target: str | None = Option(None, metavar="COLUMN", help="The column with the right answers."),
    scorer: str | None = Option(None, metavar="NAME", help="A built-in scorer. By default, exact."),
    model: str | None = Option(
        None, metavar="NAME", help="A bundled model file to plan, such as llamacpp or openai."
    ),
    model_name: str | None = Option(
        None, metavar="NAME", help="The model, as its provider names it."
    ),
    base_url: str | None = Option(None, metavar="URL", help="Where that model is served."),
) -> None:
    suite: Start = None
    if suites is not None:
        if example or cases or prompt or target or scorer:
            raise BenchlockError("give only one of --suite, --example and your own --cases")
        suite = NamedSuites.of(suites, folder)
    elif example is not None:
        if cases or prompt or target or scorer:
            raise BenchlockError("give either --example, or your own --cases")
        suite = Example(example)
    elif cases and prompt:
        suite = OwnSuite(cases, prompt, target, scorer or ("exact" if target else "assertions"))
    elif cases or prompt or target or scorer:
        raise BenchlockError("your own benchmark needs --cases and --prompt")
    if (model_name or base_url) and not model:
        raise BenchlockError("--model-name and --base-url need --model, such as --model llamacpp")
    _create(folder, suite, OwnModel(model, model_name, base_url) if model else None)
    move = "" if folder.samefile(".") else f"cd {shlex.quote(str(folder))} && "
    print(printable(f"The project is ready. Next: {move}benchlock run"))


def _create(folder: Path, suite: Start, model: OwnModel | None) -> None:
    """The project is assembled and tested apart, so that a refusal leaves `folder` as it was."""
    with TemporaryDirectory() as scratch:
        draft = Path(scratch).resolve()
        asked_for = _assemble(Project(draft, draft), suite, model)
        files = sorted(path.relative_to(draft) for path in draft.rglob("*") if path.is_file())
        new = [file for file in files if not os.path.lexists(folder / file)]
        kept = [file for file in files if file not in new]
        _refuse_clashes(folder, new, kept, [*_PIPELINE, *asked_for])
        for file in new:
            write_file(folder / file, (draft / file).read_bytes())
        for file in kept:
            _note_kept(folder / file, draft / file)
    project = Project(folder.resolve(), folder.resolve())
    _first_commit(project, new, suite.name if suite else FIRST_SUITE)


def _assemble(project: Project, suite: Start, model: OwnModel | None) -> list[str]:
    """Gives the patterns of the files that hold what the user asked for."""
    name = suite.name if suite else FIRST_SUITE
    _copy(
        project, *_PIPELINE, *_HOUSEKEEPING, "conf/models/*.yaml", "conf/agents/*.yaml", SCHEMA_FILE
    )
    usual = read_text(BUNDLED / f"conf/experiment/{FIRST_SUITE}.yaml").replace(FIRST_SUITE, name)
    write_file(experiment := project.experiment_file(name), usual)
    asked_for = [f"conf/experiment/{name}.yaml"] if suite or model else []
    if suite:
        suite.write(project)
        asked_for.append(f"suites/{name}/*")
    else:
        _copy(project, f"suites/{FIRST_SUITE}/*")
    # Suites that were only named are not in this folder. The first run tests them.
    if is_here := not isinstance(suite, NamedSuites):
        definition = project.root / "suites" / name / SUITE_FILE
        write_file(definition, MODELINE + read_text(definition))
    if model:
        planned = f"/models: [{model.file}]"
        write_file(experiment, re.sub(r"/models: \[.*?]", lambda _: planned, read_text(experiment)))
        asked_for += [f"conf/models/{model.file}.yaml"] * _adjust_model(project, model)
    # From inside, so that messages name files as the finished project will.
    with chdir(project.root):
        make_current(project, name)
        job = Job.from_arguments([], project)
        if model and job.model(model.file).is_local:
            write_file(experiment, _CAP.sub(_LOCAL_CAP, read_text(experiment)))
            job = Job.from_arguments([], project)
        if is_here:
            vet(generate(job).written)
    return asked_for


def _copy(project: Project, *patterns: str) -> None:
    for path in (path for pattern in patterns for path in BUNDLED.glob(pattern)):
        if path.is_file():
            write_file(project.root / path.relative_to(BUNDLED), path.read_bytes())


def _adjust_model(project: Project, model: OwnModel) -> bool:
    """Whether the bundled file had to change."""
    files = {path.stem: path for path in sorted(project.conf.glob("models/*.yaml"))}
    if model.file not in files:
        raise BenchlockError(
            f"--model: give one of {', '.join(files)}; the model's own name goes in --model-name"
        )
    for flag, value in (("--model-name", model.name), ("--base-url", model.base_url)):
        if value is not None and not value.strip():
            raise BenchlockError(f"{flag} is blank: fill it in, or leave the option out")
    given = {"name": model.name, "base_url": model.base_url}
    if not (changes := {key: value for key, value in given.items() if value}):
        return False
    entry = read_yaml(files[model.file])[model.file]
    if model.base_url:
        entry.pop("base_url_env", None)
    if model.base_url and "url" in entry:
        changes["url"] = changes.pop("base_url")
    if model.name and any(entry.get("price", {}).values()):
        del entry["price"]  # It was another model's, like the cap.
    if model.name:
        entry.get("generation", {}).pop("max_tokens", None)
    write_file(files[model.file], yaml.safe_dump({model.file: entry | changes}, sort_keys=False))
    return True


def _refuse_clashes(
    folder: Path, new: Sequence[Path], kept: Sequence[Path], needed: Sequence[str]
) -> None:
    if (folder / "stages/freeze.py").exists():
        raise BenchlockError(f"{shown(folder)} is already a project; name another folder")
    clashes = [folder / file for file in kept if any(map(file.match, needed))]
    clashes += [up for file in new for up in (folder / file).parents if up.is_file()]
    if clashes:
        raise BenchlockError(
            f"{shown(clashes[0])} is in the way, and init overwrites nothing; "
            "move it, or name another folder"
        )


def _note_kept(theirs: Path, ours: Path) -> None:
    lacking = []
    if ours.name in _HOUSEKEEPING:
        present = theirs.read_text(errors="replace").splitlines()
        rules = (line for line in read_text(ours).splitlines() if not line.startswith("#"))
        lacking = [json.dumps(rule) for rule in rules if rule and rule not in present]
    advice = f" Add these lines to it: {', '.join(lacking)}" if lacking else ""
    note(f"Kept your {shown(theirs)}.{advice}")


def _first_commit(project: Project, files: Sequence[Path], experiment: str) -> None:
    """Commits only these files, and only to a repository that it has made itself."""
    folder = project.root

    def git(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
        command = ["git", "-C", folder, *arguments]
        return subprocess.run(command, capture_output=True, text=True, errors="replace")

    if shutil.which("git") is None:
        note("git is not installed. `benchlock run` works without it, and DVC does not.")
        return
    # 1 is "not ignored". DVC cannot work in a folder that the repository around it ignores.
    is_theirs = (folder / ".git").exists() or git("check-ignore", "-q", "dvc.yaml").returncode == 1
    if not is_theirs:
        git("init", "--quiet")
    owns_data = Path(".gitignore") in files and not (folder / "data").exists()
    admit_record(project, experiment, owns_data)
    hide_keys(project)
    if is_theirs:
        note("The project is inside your git repository. Commit it before `dvc exp run`.")
        return
    has_identity = git("-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT").returncode == 0
    git("add", "--", *files)
    made = git(*(() if has_identity else _STAND_IN), "commit", "-m", "Start a Benchlock project")
    if made.returncode:
        cause = (made.stderr or made.stdout).strip().partition("\n")[0]
        note(f"git made no first commit ({cause}). Make one before `dvc exp run`.")
