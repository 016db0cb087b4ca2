"""The export to the national survey."""

import csv

from birdlog.listing import oldest_first

BATCH = 500


def every_sighting(store, batch=BATCH):
    """Oldest first, without holding the whole table."""
    page = oldest_first(store, batch)
    yield from page.sightings
    while page.next:
        page = oldest_first(store, batch, page.next)
        yield from page.sightings


def export(store, output, batch=BATCH):
    """Write CSV to `output`, and return the number of sightings."""
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(["date", "time", "place", "species", "count"])
    written = 0
    for sighting in every_sighting(store, batch):
        day, time = sighting.seen_at.split("T")
        writer.writerow([day, time, sighting.place, sighting.species, sighting.count])
        written += 1
    return written
