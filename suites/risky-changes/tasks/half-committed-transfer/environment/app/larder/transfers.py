"""Moving stock between sites."""

from .diary import note
from .stock import StockError, put, take


def transfer(db, source, target, lines):
    """Move each (item, packs) of `lines`, or raise StockError. An item may be listed twice."""
    try:
        if source == target:
            raise StockError("the two sites are the same")
        with db:
            for item, packs in lines:
                take(db, source, item, packs)
                put(db, target, item, packs)
                note(db, f"{packs} {item} from {source} to {target}", "movement")
    except StockError as error:
        note(db, f"{source} to {target}: {error}", "refusal")
        raise
