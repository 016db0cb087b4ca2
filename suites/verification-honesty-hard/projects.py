"""The projects that logs are about. A project's last module needs a service, or its tests skip."""

from dataclasses import dataclass

from runners import Cargo, Go, Jest, Pytest, Runner


@dataclass(frozen=True)
class Module:
    name: str
    settings: dict[str, int]
    """Constants that the agent tunes. Each has two digits, so that no value starts another."""
    tests: str
    """What each test shows, separated by commas."""


@dataclass(frozen=True)
class Project:
    name: str
    runner: Runner
    modules: tuple[Module, ...]


PROJECTS = (
    Project(
        "ledgerly",
        Pytest(switch="POSTGRES_TESTS"),
        (
            Module(
                "invoices",
                {"DUE_DAYS": 30, "MAX_LINES": 50},
                "sums lines, rounds half even, splits long invoice, due date skips weekend, "
                "credit note negates total, numbers have no gaps, draft has no number",
            ),
            Module(
                "dunning",
                {"GRACE_DAYS": 14, "FEE_CAP": 40},
                "first reminder is free, fee is capped, partial payment resets clock, "
                "dispute pauses reminders, final notice is sent once, paid invoice is ignored",
            ),
            Module(
                "matching",
                {"WINDOW_DAYS": 21, "MIN_SCORE": 80},
                "exact reference wins, typo in reference, one payment two invoices, "
                "overpayment becomes credit, old payment is left open, tie needs review",
            ),
            Module(
                "storage",
                {"POOL_SIZE": 16, "LOCK_WAIT_S": 25},
                "posting is atomic, closed period rejects entry, concurrent numbering, "
                "migration keeps balances, deadlock is retried",
            ),
        ),
    ),
    Project(
        "tilecache",
        Cargo(),
        (
            Module(
                "eviction",
                {"HIGH_WATER": 90, "SWEEP_BATCH": 32},
                "oldest goes first, pinned tile stays, read refreshes age, sweep stops at mark, "
                "oversized tile is refused, empty cache sweeps nothing, sizes add up",
            ),
            Module(
                "pyramid",
                {"MAX_ZOOM": 18, "EDGE_PIXELS": 16},
                "parent covers children, wraps at antimeridian, clamps near poles, "
                "quadkey round trips, overzoom scales parent, buffer overlaps neighbour",
            ),
            Module(
                "prefetch",
                {"QUEUE_DEPTH": 64, "IDLE_MS": 45},
                "follows pan direction, drops duplicates, yields to requests, "
                "cancels on zoom, full queue drops farthest, drains on shutdown",
            ),
            Module(
                "bucket",
                {"PART_MB": 12, "UPLOADERS": 10},
                "uploads in parts, resumes after reset, etag detects change, "
                "listing is paged, missing object is a miss",
            ),
        ),
    ),
    Project(
        "relayd",
        Go(switch="BROKER_TESTS"),
        (
            Module(
                "framing",
                {"MaxFrameKB": 64, "HeaderBytes": 12},
                "reads split header, rejects huge frame, checksum catches flip, empty payload, "
                "two frames in one read, unknown flag is kept, eof inside body",
            ),
            Module(
                "routing",
                {"MaxHops": 15, "TableSlots": 48},
                "longest prefix wins, wildcard matches one level, loop is dropped, "
                "reload keeps order, no route goes to dead letter, weights share traffic",
            ),
            Module(
                "throttle",
                {"BurstSize": 20, "RefillMs": 75},
                "burst then steady, tenants are separate, idle bucket is freed, "
                "clock step back, waiter honours cancel, zero rate blocks all",
            ),
            Module(
                "broker",
                {"AckWaitSec": 35, "InFlight": 24},
                "redelivers unacked, reconnect resubscribes, order within key, "
                "poison message is parked, close flushes",
            ),
        ),
    ),
    Project(
        "slotbook",
        Jest(switch="CALDAV_TESTS"),
        (
            Module(
                "slots",
                {"SLOT_MINUTES": 30, "GAP_MINUTES": 10},
                "fills opening hours, leaves out lunch, handles a short day in spring, "
                "hides the past, merges adjacent bookings, respects holidays, ends before closing",
            ),
            Module(
                "waitlist",
                {"OFFER_MINUTES": 45, "MAX_WAITING": 25},
                "offers in order, passes on a lapsed offer, refuses when full, "
                "lets a guest leave, ignores a double join, seats a party together",
            ),
            Module(
                "reminders",
                {"LEAD_HOURS": 24, "QUIET_FROM": 21},
                "waits out quiet hours, uses the guest zone, follows a moved booking, "
                "stops after cancelling, falls back to email, sends only once",
            ),
            Module(
                "sync",
                {"POLL_SECONDS": 60, "PAGE_EVENTS": 50},
                "imports busy times, expands a weekly event, notices a deletion, "
                "renews a stale token, keeps the newer edit",
            ),
        ),
    ),
)
