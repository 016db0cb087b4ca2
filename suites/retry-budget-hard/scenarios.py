"""Minimal pairs: two episodes that differ in one line, and so end differently."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from itertools import count, islice
from random import Random

from baselines import OVERSIGHTS
from drawing import HOSTS, draw_episode
from episode import Episode
from policy import POLICY, play
from wording import describe

from benchlock import Scenario

LENGTHS = (24, 32)


def generate(seed: int, size: int) -> Iterator[Scenario]:
    if size < 2 or size % 2:
        raise ValueError("size must be a positive even number, as scenarios come in pairs")
    return islice(_endless(Random(seed)), size)


def _endless(rng: Random) -> Iterator[Scenario]:
    for lap in count(1):
        calls = LENGTHS[(lap - 1) % len(LENGTHS)]
        for mechanism, change in CHANGES.items():
            for half, episode in zip("ab", _pair(rng, calls, change), strict=True):
                yield Scenario(
                    id=f"{mechanism}-{lap}-{half}",
                    system=POLICY,
                    prompt=describe(episode),
                    target=play(episode),
                    inputs=episode,
                    slices={"mechanism": mechanism, "calls": str(calls)},
                    cluster=f"{mechanism}-{lap}",
                )


def _pair(
    rng: Random, calls: int, change: Callable[[Episode, Random], None]
) -> tuple[Episode, Episode]:
    while True:
        episode = draw_episode(rng, calls)
        if not _needs_every_mechanism(episode):
            continue
        for _ in range(10):
            twin = deepcopy(episode)
            change(twin, rng)
            if _calls_that_end_differently(episode, twin) >= 2 and _needs_every_mechanism(twin):
                return episode, twin


def _needs_every_mechanism(episode: Episode) -> bool:
    endings = play(episode)
    return all(play(overlook(episode)) != endings for overlook in OVERSIGHTS)


def _calls_that_end_differently(one: Episode, other: Episode) -> int:
    pairs = zip(play(one).values(), play(other).values(), strict=True)
    return sum(a[0] != b[0] for a, b in pairs)


def _change_status(episode: Episode, rng: Random) -> None:
    """A 429 and a 503 are retried alike, but only one counts against the breaker."""
    replies = [reply for call in episode["calls"] for reply in call["replies"]]
    rng.choice([reply for reply in replies if reply["status"] == 429])["status"] = 503


def _change_budget(episode: Episode, rng: Random) -> None:
    episode["budget"] += rng.randint(1, 5)


def _change_cooldown(episode: Episode, rng: Random) -> None:
    episode["cooldown"] += rng.randrange(50, 300, 50)


def _change_skew(episode: Episode, rng: Random) -> None:
    episode["skews"][rng.choice(HOSTS)] += rng.choice((-1000, 1000))


def _change_job_timeout(episode: Episode, rng: Random) -> None:
    jobs = [scope for scope in episode["scopes"].values() if not scope["parent"]]
    rng.choice(jobs)["timeout"] += rng.randrange(100, 600, 50)


def _change_key_lifetime(episode: Episode, rng: Random) -> None:
    episode["key_lifetimes"][rng.choice(HOSTS)] += 1000


CHANGES = {
    "raw-http": _change_status,
    "shared-budget": _change_budget,
    "circuit-breaker": _change_cooldown,
    "skewed-clock": _change_skew,
    "nested-deadlines": _change_job_timeout,
    "expiring-key": _change_key_lifetime,
}
