"""Distances and routes on the street grid."""

DEPOT = (0, 0)
MINUTES_PER_KM = 2
MINUTES_PER_STOP = 5


def distance(a, b):
    return abs(a[0] - b[0]) + abs(a[1] - b[1])


def arrange(stops):
    """Nearest stop first, then the nearest to that, and so on. Ties go by name."""
    here = DEPOT
    for position in range(len(stops)):
        nearest = min(
            range(position, len(stops)),
            key=lambda i: (distance(here, stops[i].place), stops[i].name),
        )
        stops.insert(position, stops.pop(nearest))
        here = stops[position].place
    return stops


def legs(stops):
    """The length of each leg, the last being the way home."""
    places = [DEPOT, *(stop.place for stop in stops), DEPOT]
    return [distance(a, b) for a, b in zip(places, places[1:])]
