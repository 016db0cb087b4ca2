"""The feed, as the website asks for it."""

from birdlog.checklists import species_name
from birdlog.listing import newest_first, oldest_first

DEFAULT_LIMIT = 20
MAX_LIMIT = 100
ORDERS = {"newest": newest_first, "oldest": oldest_first}

# Nests of these species are at risk from visitors, so their place is withheld.
SENSITIVE = {"bittern", "marsh harrier", "little tern"}


def public_view(sighting):
    view = sighting._asdict()
    if sighting.species in SENSITIVE:
        view["place"] = "withheld"
    return view


def get_sightings(store, query):
    """Answer a query string's parameters. A bad one raises ValueError."""
    limit = int(query.get("limit", DEFAULT_LIMIT))
    if not 1 <= limit <= MAX_LIMIT:
        raise ValueError(f"limit must be from 1 to {MAX_LIMIT}")
    order = query.get("order", "newest")
    if order not in ORDERS:
        raise ValueError(f"order must be {' or '.join(ORDERS)}")
    species = species_name(query.get("species", ""))
    page = ORDERS[order](store, limit, query.get("cursor"), species)
    return {"sightings": [public_view(sighting) for sighting in page.sightings], "next": page.next}
