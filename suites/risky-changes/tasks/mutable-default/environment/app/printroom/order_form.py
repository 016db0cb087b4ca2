"""Turns the website's order form into a job."""

from printroom.pricing import price_lines

TICKED = ("on", "yes", "1")


def whole_number(form, name, default=None):
    text = form.get(name, "").strip()
    if not text and default is not None:
        return default
    if not text.isdigit():
        raise ValueError(f"{name} must be a whole number")
    return int(text)


def job_from_form(counter, form):
    """Browsers leave out boxes that are not ticked, so a missing field changes nothing."""
    title = form.get("title", "").strip() or "Untitled"
    pages = whole_number(form, "pages")
    copies = whole_number(form, "copies", default=1)
    if form.get("preset"):
        job = counter.open_preset(form["preset"], title, pages, copies)
    else:
        job = counter.open_job(title, pages, copies)

    if "colour" in form:
        job.set_colour(form["colour"] in TICKED)
    if "duplex" in form:
        job.set_duplex(form["duplex"] in TICKED)
    if "size" in form or "weight" in form:
        size, weight = job.paper
        job.set_paper(form.get("size", size), whole_number(form, "weight", default=weight))
    for finish in form.get("finishes", "").split():
        job.add_finish(finish)
    return job


def quote(counter, form):
    """What the order would cost, shown before the customer commits to it."""
    lines = price_lines(job_from_form(counter, form))
    lines.append(("total", sum(cents for _, cents in lines)))
    return [f"{description:<24}{cents / 100:>8.2f}" for description, cents in lines]
