"""What a job costs, in cents."""

SIDE = {False: 6, True: 25}
SHEET = {"A4": 1, "A3": 3}
HEAVY_FROM_GRAMS = 120
HEAVY_FACTOR = 4
FINISH = {"staple": 5, "punch": 5, "fold": 10, "bind": 350, "laminate": 120}
BULK_FROM_SIDES = 1000
BULK_PERCENT_OFF = 15


def price_lines(job):
    """The receipt's lines, as (description, cents)."""
    size, weight = job.paper
    colour = job.options["colour"]
    printing = job.sides * SIDE[colour]
    sheet = SHEET[size] * (HEAVY_FACTOR if weight >= HEAVY_FROM_GRAMS else 1)
    lines = [
        ("colour printing" if colour else "black printing", printing),
        (f"{size} {weight} g paper", job.sheets * sheet),
    ]
    lines += [(finish, FINISH[finish] * job.copies) for finish in job.options["finishes"]]
    if job.sides >= BULK_FROM_SIDES:
        lines.append(("bulk discount", -(printing * BULK_PERCENT_OFF // 100)))
    return lines


def price(job):
    return sum(cents for _, cents in price_lines(job))
