"""The display by the greenhouse door."""

from .zone import SITE

ROWS = 4


def countdown(wait):
    hours, minutes = divmod(max(0, int(wait.total_seconds()) // 60), 60)
    return f"{hours}h{minutes:02}" if hours else f"{minutes}m"


def panel(scheduler, now):
    """The time, then the next few jobs."""
    lines = [f"{now.astimezone(SITE):%H:%M %Z}"]
    for job in sorted(scheduler.jobs, key=lambda job: job.due)[:ROWS]:
        lines.append(f"{job.due.astimezone(SITE):%H:%M} {job.name} in {countdown(job.due - now)}")
    return lines
