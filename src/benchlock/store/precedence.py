"""Which run is the planned one, where merged clones each began one for the same model."""

from collections.abc import Sequence

from benchlock.store.runs import Run
from benchlock.store.store import Store


def published_as_planned(store: Store, rivals: Sequence[Run]) -> list[Run]:
    ids: set[str] = set()
    for publication in store.publications():
        # Format 1 does not say which stood. It was always the earliest.
        earliest = [run.id for run in rivals if run.id in publication.runs][:1]
        ids.update(earliest if publication.planned is None else publication.planned)
    return [run for run in rivals if run.id in ids]


def prevailing(store: Store, rivals: Sequence[Run]) -> list[Run]:
    """Every published one stands. Failing a published answer, so does the first with an answer.

    `rivals` are oldest first. The last of the result is the one to go on with.
    """
    if len(rivals) < 2:
        return list(rivals)
    published = published_as_planned(store, rivals)
    if any(map(store.answers, published)):
        return sorted(published, key=store.answers)
    first = next(filter(store.answers, rivals), None)
    return [*published, first] if first else published or [rivals[0]]
