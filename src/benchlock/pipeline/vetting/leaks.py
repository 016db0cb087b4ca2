"""The scan as commands use it: what an experiment allows, and how findings are told."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path

from benchlock.core.console import note
from benchlock.core.errors import BenchlockError
from benchlock.core.files import shown
from benchlock.core.hashing import canonical_json
from benchlock.core.wording import counted
from benchlock.pipeline.job import Job
from benchlock.pipeline.proposal import Proposal, load_suite
from benchlock.store.ignoring import ignored
from benchlock.store.scanning import KEY, Leak, scan_files, scan_table, scan_texts
from benchlock.suites.loading import PINS_FILE
from benchlock.suites.suite import Suite

BUNDLES = "bundles"
_LINES_WARNED = 12
_NOTICE = re.compile(r"(?i)(readme|licen[cs]e|notice|copying|citation)([.-].*)?|.*\.md")


def source_files(job: Job, suite: Suite) -> list[Path]:
    """A suite may lie at the project's root, around the record and the bundles."""
    if suite.folder != job.project.root:
        return list(suite.files)
    outputs = (job.project.root / "data", job.project.root / BUNDLES)
    return [path for path in suite.files if not any(map(path.is_relative_to, outputs))]


def unpublished_files(job: Job, suite: Suite) -> list[Path]:
    """Those that the suite does not read, but for its notes, pins and development cases in git."""
    files, unread = source_files(job, suite), {*suite.unread}
    conditions = filter(None, job.written.conditions.values())
    unread -= {suite.folder / each.system_file for each in conditions if each.system_file}
    companions = {
        path
        for path in unread
        if path in (suite.folder / PINS_FILE, *suite.dev_cases) or _NOTICE.fullmatch(path.name)
    }
    unread -= companions - ignored(suite.folder, companions)
    return [path for path in files if path in unread]


def suite_leaks(job: Job, proposal: Proposal, for_bundle: bool = False) -> Iterator[Leak]:
    """In the suite's files, its scenarios with their tasks, and what the plan adds to them."""
    suite = proposal.suite or load_suite(job, job.written)
    files, unpublished = dict[str, Path](), set[Path]()
    for name, each in (suite.members or {"": suite}).items():
        folder = each.folder
        # The way to a suite outside the project is this machine's own, and is never published.
        label = Path(shown(folder) if folder.is_relative_to(Path.cwd()) else name or folder.name)
        files |= {str(label / path.relative_to(folder)): path for path in source_files(job, each)}
        files |= {
            str(label / os.path.relpath(path, folder.resolve())): path for path in each.linked
        }
        unpublished.update(unpublished_files(job, each) if for_bundle else ())
    # Two suites may share a folder, and one may read what the other does not.
    for each in suite.members.values():
        unpublished -= {*each.files} - {*unpublished_files(job, each)}
    apart = {name: path for name, path in files.items() if path in unpublished}
    batches = proposal.scenarios.stored()
    asked = (leak for batch in batches for leak in scan_table("the scenarios", batch))
    # The matching holds no interpreter lock, so a second core halves it.
    with ThreadPoolExecutor(1) as pool:
        in_scenarios = pool.submit(copy_context().run, lambda: list(asked))
        yield from scan_files({name: path for name, path in files.items() if name not in apart})
        # No bundle will hold these, but a commit may.
        yield from (leak for leak in scan_files(apart) if leak.kind == KEY)
        yield from in_scenarios.result()
    yield from scan_texts({"the plan's requests": canonical_json(proposal.plan.request.content())})


def findings(job: Job, leaks: Iterable[Leak], allow: Collection[str] = ()) -> list[str]:
    """One for each value that is not allowed, with all of its places."""
    allowed = {*allow, *job.written.allow_findings, *job.config.allow_findings} - {KEY}
    places: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for leak in leaks:
        if leak.name not in allowed and leak.kind not in allowed:
            places[leak.name, leak.glimpse][leak.place] = None
    return [
        "\n    ".join([f"{name} ({glimpse}) is in:", *where])
        for (name, glimpse), where in places.items()
    ]


def refuse_findings(found: Collection[str], remedy: str) -> None:
    for finding in found:
        note(finding)
    if found:
        raise BenchlockError(f"the scan has {len(found)} finding(s), listed above: {remedy}")


def refuse_suite_leaks(job: Job, proposal: Proposal) -> None:
    """For a suite that is about to leave this machine."""
    refuse_findings(findings(job, suite_leaks(job, proposal)), suite_remedy(job))


def refuse_suite_keys(job: Job, proposal: Proposal) -> None:
    """Public tasks are full of authors' addresses and made-up hosts, so those only warn."""
    keys, warning = keys_and_warning(job, proposal)
    if warning:
        note(warning)
    refuse_findings(keys, suite_remedy(job))


def keys_and_warning(job: Job, proposal: Proposal) -> tuple[list[str], str | None]:
    leaks = list(suite_leaks(job, proposal, for_bundle=True))
    keys = findings(job, (leak for leak in leaks if leak.kind == KEY))
    if not (others := findings(job, (leak for leak in leaks if leak.kind != KEY))):
        return keys, None
    heading = f"warning: `benchlock publish` will refuse {counted(len(others), 'finding')}"
    lines = "\n".join(others).splitlines()
    cut = ["and more, which `publish` lists"] * (len(lines) > _LINES_WARNED)
    return keys, "\n".join([f"{heading}; {suite_remedy(job)}", *lines[:_LINES_WARNED], *cut])


def suite_remedy(job: Job) -> str:
    return (
        "remove each finding from the suite, or list its name under `allow_findings` in "
        f"conf/experiment/{job.config.name}.yaml"
    )
