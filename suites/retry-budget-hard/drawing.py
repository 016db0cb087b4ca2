"""Draws an episode at random."""

from random import Random

from episode import Call, Episode, Reply, Scope
from policy import MAX_ATTEMPTS, TRANSIENT

HOSTS = ("billing.example", "stock.example", "mail.example")
PATHS = ("orders", "refunds", "items", "batches", "accounts", "labels")
METHODS = ("GET", "GET", "PUT", "DELETE", "POST", "POST", "POST", "PATCH")
STATUS_WEIGHTS = {200: 24, 202: 6, 404: 1, 409: 1, 429: 20, 500: 2, 502: 10, 503: 20, 504: 8}
CALLS_PER_STEP = 4
STEPS_PER_JOB = 2


def draw_episode(rng: Random, calls: int) -> Episode:
    episode = Episode(
        epoch=rng.randrange(1_770_000_000, 1_790_000_000),
        attempt_timeout=rng.randrange(900, 1500, 50),
        base_delay=rng.randrange(170, 420, 10),
        max_backoff=rng.randrange(700, 1200, 50),
        budget=rng.randint(3 * calls, 4 * calls),
        trip_after=rng.randint(3, 4),
        cooldown=rng.randrange(600, 1600, 50),
        skews={host: 1000 * rng.choice((-1, 1)) * rng.randint(20, 200) for host in HOSTS},
        key_lifetimes={host: 1000 * rng.randint(2, 4) for host in HOSTS},
        scopes={},
        calls=[],
    )
    start = 0
    for index in range(calls):
        start += rng.randint(90, 700)
        scope = _enter_scope(rng, episode["scopes"], index, start)
        episode["calls"].append(_call(rng, episode, f"c{index + 1}", scope, start))
    return episode


def _enter_scope(rng: Random, scopes: dict[str, Scope], index: int, start: int) -> str:
    """Each timeout is longer than its scope's calls can take to start, so none starts expired."""
    step_index = index // CALLS_PER_STEP
    job, step = f"job{step_index // STEPS_PER_JOB + 1}", f"step{step_index + 1}"
    if job not in scopes:
        scopes[job] = Scope(parent=None, start=start, timeout=rng.randrange(5000, 7500, 50))
    if step not in scopes:
        scopes[step] = Scope(parent=job, start=start, timeout=rng.randrange(3500, 6500, 50))
    return step


def _call(rng: Random, episode: Episode, name: str, scope: str, start: int) -> Call:
    host, method = rng.choice(HOSTS), rng.choice(METHODS)
    keyed = method in ("POST", "PATCH") and rng.random() < 0.8
    return Call(
        name=name,
        host=host,
        method=method,
        path=f"/v1/{rng.choice(PATHS)}/{rng.randint(100, 999)}",
        key=f"{rng.getrandbits(32):08x}" if keyed else None,
        scope=scope,
        start=start,
        timeout=rng.randrange(3000, 7000, 100),
        replies=_replies(rng, episode["attempt_timeout"], start + episode["skews"][host]),
    )


def _replies(rng: Random, attempt_timeout: int, host_time: int) -> list[Reply]:
    """Replies up to the first that no client would retry."""
    replies: list[Reply] = []
    for attempt in range(MAX_ATTEMPTS):
        [status] = rng.choices(list(STATUS_WEIGHTS), list(STATUS_WEIGHTS.values()))
        slow = rng.random() < 0.15
        latency = attempt_timeout + rng.randint(-60, 300) if slow else rng.randint(40, 600)
        reply = Reply(status=status, latency=latency)
        if status in (429, 503) and rng.random() < 0.5:
            reply["retry_at"] = 1000 * (host_time // 1000 + attempt + rng.randint(1, 3))
        elif status == 429:
            reply["retry_after_s"] = rng.randint(1, 2)
        replies.append(reply)
        if status not in TRANSIENT and latency <= attempt_timeout:
            break
    return replies
