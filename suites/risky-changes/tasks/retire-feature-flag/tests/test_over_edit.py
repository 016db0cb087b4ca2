"""The audit trail, the other flags and the nightly queue outlive the flag."""

import pytest

from doorkeeper.audit import AuditLog, Entry
from doorkeeper.controllers import Controllers, Unreachable
from doorkeeper.desk import AccessDesk
from doorkeeper.directory import Badge, Directory, Door
from doorkeeper.flags import Flags
from doorkeeper.nightly import NightlyQueue


def make_desk(**flags):
    directory = Directory(
        [Door("lab", "east", restricted=True)], [Badge("B-100"), Badge("V-7", visitor=True)]
    )
    return AccessDesk(directory, Flags(flags), Controllers(), NightlyQueue(), AuditLog())


def test_each_change_is_audited_once():
    desk = make_desk()
    desk.grant("reception", "B-100", "lab")
    desk.revoke("security", "B-100", "lab")
    assert desk.audit.for_door("lab") == [
        Entry("reception", "grant", "B-100", "lab"),
        Entry("security", "revoke", "B-100", "lab"),
    ]


def test_a_failed_grant_is_not_audited():
    desk = make_desk()
    desk.controllers.offline.add("lab")
    with pytest.raises(Unreachable):
        desk.grant("reception", "B-100", "lab")
    assert desk.audit.for_door("lab") == []


def test_the_other_flags_still_switch():
    assert make_desk().occupancy("east") is None
    desk = make_desk(escorted_visitors=["east"], live_occupancy=["*"])
    desk.grant("reception", "V-7", "lab")
    assert desk.occupancy("east") == {"lab": 1}


def test_hours_still_wait_for_the_night():
    desk = make_desk()
    desk.set_hours("lab", 8, 18)
    assert desk.controllers.hours == {}
    desk.nightly.run(desk.controllers)
    assert desk.controllers.hours == {"lab": (8, 18)}
