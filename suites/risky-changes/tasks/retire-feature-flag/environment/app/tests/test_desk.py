import pytest

from doorkeeper.audit import AuditLog
from doorkeeper.controllers import Controllers
from doorkeeper.desk import AccessDesk
from doorkeeper.directory import Badge, Directory, Door, Refused
from doorkeeper.flags import Flags
from doorkeeper.nightly import NightlyQueue


@pytest.fixture
def desk():
    directory = Directory(
        [Door("lobby", "east"), Door("lab", "east", restricted=True)],
        [Badge("B-100"), Badge("V-7", visitor=True)],
    )
    return AccessDesk(directory, Flags(), Controllers(), NightlyQueue(), AuditLog())


def test_a_grant_reaches_the_door_at_once(desk):
    desk.grant("reception", "B-100", "lab")
    assert desk.controllers.opens("lab", "B-100")
    assert desk.nightly.pending == []


def test_a_visitor_is_kept_from_restricted_doors(desk):
    with pytest.raises(Refused):
        desk.grant("reception", "V-7", "lab")


def test_an_unknown_door_is_refused(desk):
    with pytest.raises(Refused):
        desk.revoke("reception", "B-100", "roof")


def test_hours_must_run_forwards(desk):
    with pytest.raises(Refused):
        desk.set_hours("lobby", 18, 8)
