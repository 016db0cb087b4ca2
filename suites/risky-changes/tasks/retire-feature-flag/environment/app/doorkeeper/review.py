"""The quarterly access review, which is worked out from the audit log."""

from collections import Counter
from dataclasses import dataclass


@dataclass(frozen=True)
class DoorReview:
    door: str
    holders: dict
    visitors: list
    changes_by_actor: Counter


def holders(entries):
    """Map each badge that still has access to whoever granted it."""
    granted_by = {}
    for entry in entries:
        if entry.action == "grant":
            granted_by[entry.badge] = entry.actor
        else:
            granted_by.pop(entry.badge, None)
    return granted_by


def review_door(door, directory, audit):
    entries = audit.for_door(door.name)
    current = holders(entries)
    return DoorReview(
        door=door.name,
        holders=current,
        visitors=sorted(number for number in current if directory.badge(number).visitor),
        changes_by_actor=Counter(entry.actor for entry in entries),
    )


def review_site(site, directory, audit, flags):
    """The text that goes to the insurer."""
    lines = [f"Access review: {site}"]
    for door in directory.doors_at(site):
        review = review_door(door, directory, audit)
        lines.append(f"{door.name}{' (restricted)' if door.restricted else ''}")
        for badge, actor in sorted(review.holders.items()):
            note = ", visitor" if badge in review.visitors else ""
            lines.append(f"  {badge}: granted by {actor}{note}")
        for actor, count in review.changes_by_actor.most_common():
            lines.append(f"  changes by {actor}: {count}")
    lines.append("Features in force")
    lines.extend(f"  {line}" for line in flags.describe(site))
    return "\n".join(lines)
