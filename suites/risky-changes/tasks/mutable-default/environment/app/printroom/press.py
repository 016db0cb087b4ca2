"""The ticket that travels with a job to the press."""

# The finishing bench can only work in this order.
BENCH_ORDER = ("laminate", "fold", "punch", "staple", "bind")
SHEETS_PER_MINUTE = {False: 90, True: 40}
SET_UP_MINUTES = 2


def minutes(job):
    running = job.sheets / SHEETS_PER_MINUTE[job.options["colour"]]
    return SET_UP_MINUTES + round(running)


def press_ticket(number, job):
    size, weight = job.paper
    finishes = sorted(job.options["finishes"], key=BENCH_ORDER.index)
    return "\n".join(
        [
            f"#{number} {job.title}",
            f"{job.copies} x {job.pages} pages, about {minutes(job)} min",
            f"ink: {'colour' if job.options['colour'] else 'black'}",
            f"sides: {'both' if job.options['duplex'] else 'one'}",
            f"paper: {job.sheets} of {size} {weight} g",
            f"finish: {', '.join(finishes) or 'none'}",
        ]
    )
