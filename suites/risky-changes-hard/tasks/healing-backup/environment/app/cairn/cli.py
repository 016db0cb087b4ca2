"""The command line."""

import argparse
import sys

from . import (
    archive,
    backup,
    browse,
    check,
    compare,
    drill,
    health,
    jobs,
    locks,
    mirror,
    prune,
    repository,
    restore,
    retention,
    snapshots,
    units,
    usage,
)
from .errors import CairnError
from .store import Store


def _backup(repo, job, args):
    snapshot, summary = backup.run(repo, job)
    yield from summary.warnings
    yield f"{snapshot.id}: {summary.files} files, {units.size(summary.stored)} new"


def _snapshots(repo, job, args):
    for each in snapshots.every(repo):
        yield f"{each.id}  {each.time:%F %R}  {each.host}  {each.source}  {' '.join(each.tags)}"


def _show(repo, job, args):
    summary = browse.summary(repo, snapshots.resolve(repo, args.snapshot))
    yield f"{summary.files} files, {units.size(summary.size)}"
    yield from summary.warnings


def _ls(repo, job, args):
    for node in browse.folder(repo, snapshots.resolve(repo, args.snapshot), args.path):
        yield f"{node.kind:6}  {units.size(node.size):>10}  {node.name}"


def _find(repo, job, args):
    for version in browse.find(repo, args.words):
        yield f"{version.snapshot}  {units.size(version.size):>10}  {version.path}"


def _diff(repo, job, args):
    old = snapshots.resolve(repo, args.old)
    if args.new is None:
        return compare.with_disk(repo, old, job).lines()
    return compare.between(repo, old, snapshots.resolve(repo, args.new)).lines()


def _restore(repo, job, args):
    snapshot = snapshots.resolve(repo, args.snapshot)
    outcome = restore.run(repo, snapshot, args.target, args.only, args.exact)
    yield f"{outcome.restored} restored, {len(outcome.removed)} removed"
    yield from (f"{path}: {problem}" for path, problem in outcome.failed)
    if outcome.failed:
        raise CairnError(f"{len(outcome.failed)} files could not be restored")


def _export(repo, job, args):
    with open(args.file, "wb") as file:
        yield f"{archive.write(repo, snapshots.resolve(repo, args.snapshot), file)} entries"


def _tag(repo, job, args):
    change = snapshots.untag if args.remove else snapshots.tag
    with locks.hold(repo, "tag"):
        change(repo, snapshots.resolve(repo, args.snapshot).id, args.word)
    return []


def _forget(repo, job, args):
    return [f"forgot {each.id}" for each in retention.forget(repo, job.keep, args.dry_run)]


def _prune(repo, job, args):
    yield f"freed {units.size(prune.run(repo).freed)}"


def _check(repo, job, args):
    report = check.run(repo)
    yield from (f"pack {pack}: blob {blob[:8]} is damaged" for pack, blob in report.damaged)
    yield from (f"pack {pack} cannot be read" for pack in report.unreadable_packs)
    if report.broken:
        raise CairnError(f"these snapshots cannot be restored in full: {' '.join(report.broken)}")


def _drill(repo, job, args):
    result = drill.run(repo, snapshots.resolve(repo, "latest"))
    yield f"{len(result.same)} files came back as they are on disk"
    if result.different:
        raise CairnError(f"these did not: {', '.join(result.different)}")


def _usage(repo, job, args):
    for share in usage.by_machine(repo):
        yield f"{share.host}: {units.size(share.own)} of its own, {units.size(share.shared)} shared"
    for path, size in usage.largest_folders(repo, snapshots.resolve(repo, "latest")):
        yield f"{units.size(size):>10}  {path}"


def _mirror(repo, job, args):
    yield f"sent {units.size(mirror.run(repo, Store(args.remote)).sent)}"


def _health(repo, job, args):
    yield health.report(repo)


def _locks(repo, job, args):
    return [f"{holder.id}  {holder}" for holder in locks.holders(repo)]


def _unlock(repo, job, args):
    locks.remove(repo, args.lock)
    return []


def _parser():
    parser = argparse.ArgumentParser(prog="cairn")
    parser.add_argument("--job", default="cairn.toml")
    commands = parser.add_subparsers(dest="command", required=True)

    def add(function, *positional):
        own = commands.add_parser(function.__name__.lstrip("_"))
        own.set_defaults(function=function)
        for name in positional:
            own.add_argument(name)
        return own

    commands.add_parser("init").add_argument("folder")
    for plain in (_backup, _snapshots, _prune, _check, _health, _locks, _drill, _usage):
        add(plain)
    add(_show, "snapshot")
    add(_export, "snapshot", "file")
    add(_mirror, "remote")
    add(_unlock, "lock")
    add(_ls, "snapshot").add_argument("path", nargs="?", default="")
    add(_find).add_argument("words", nargs="+")
    add(_diff, "old").add_argument("new", nargs="?")
    add(_tag, "snapshot", "word").add_argument("--remove", action="store_true")
    add(_forget).add_argument("--dry-run", action="store_true")
    how = add(_restore, "snapshot", "target").add_mutually_exclusive_group()
    how.add_argument("--only", action="append", default=[])
    how.add_argument("--exact", action="store_true")
    return parser


def main(argv=None):
    args = _parser().parse_args(argv)
    try:
        if args.command == "init":
            repository.create(Store(args.folder))
            return 0
        job = jobs.load(args.job)
        repo = repository.Repository(Store(job.repository), job.host)
        for line in args.function(repo, job, args):
            print(line)
    except CairnError as error:
        print(f"cairn: {error}", file=sys.stderr)
        return 1
    return 0
