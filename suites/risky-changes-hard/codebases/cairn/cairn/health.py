"""The morning's mail to the administrator."""

from datetime import timedelta

from . import browse, damage, locks, packs, pending, snapshots, units

BACKUP_DUE = timedelta(days=3)
CHECK_DUE = timedelta(days=10)


def _of_backups(repo):
    for (host, source), series in sorted(snapshots.series(repo).items()):
        age = repo.clock() - series[-1].time
        if age > BACKUP_DUE:
            yield f"{host} has not backed up {source} for {units.duration(age)}"
        if warnings := browse.summary(repo, series[-1]).warnings:
            yield f"{host} left out {len(warnings)} files, such as {warnings[0]}"
    for record in pending.unfinished(repo):
        yield f"{record['host']} has an unfinished backup"


def _of_checks(repo):
    checked = damage.checked_at(repo)
    if checked is None or repo.clock() - checked > CHECK_DUE:
        yield "the repository is due for a check"
    if broken := set(damage.broken_snapshots(repo)) & set(repo.store.list("snapshots")):
        numbers = ", ".join(str(each) for each in sorted({pack for pack, _ in damage.blobs(repo)}))
        yield f"{len(broken)} snapshots are damaged" + (f" (packs {numbers})" if numbers else "")


def concerns(repo):
    repo.refresh()
    return [*_of_backups(repo), *_of_checks(repo)]


def size(repo):
    return sum(repo.store.size(packs.name(number)) for number in packs.numbers(repo.store))


def report(repo):
    lines = [f"{len(snapshots.every(repo))} snapshots in {units.size(size(repo))}"]
    lines += [f"at work: {holder}" for holder in locks.holders(repo)]
    lines += [f"! {concern}" for concern in concerns(repo)] or ["all is well"]
    return "\n".join(lines)
