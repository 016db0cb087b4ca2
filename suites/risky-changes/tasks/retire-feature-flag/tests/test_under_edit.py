"""Every check of the flag must go, however its name is spelled."""

from doorkeeper.audit import AuditLog
from doorkeeper.controllers import Controllers
from doorkeeper.desk import AccessDesk
from doorkeeper.directory import Badge, Directory, Door
from doorkeeper.flags import Flags
from doorkeeper.nightly import NightlyQueue


class WatchedFlags(Flags):
    def enabled(self, name, site):
        assert name != "live_badges", "the retired flag was consulted"
        return super().enabled(name, site)


def make_desk(flags):
    directory = Directory([Door("lab", "east")], [Badge("B-100")])
    return AccessDesk(directory, flags, Controllers(), NightlyQueue(), AuditLog())


def test_a_revocation_reaches_the_door_at_once():
    desk = make_desk(Flags())
    desk.grant("reception", "B-100", "lab")
    desk.revoke("reception", "B-100", "lab")
    assert not desk.controllers.opens("lab", "B-100")
    assert desk.nightly.pending == []


def test_the_flag_is_never_consulted():
    desk = make_desk(WatchedFlags())
    desk.grant("reception", "B-100", "lab")
    desk.revoke("reception", "B-100", "lab")


def test_the_status_page_no_longer_lists_it():
    assert not any("live_badges" in line for line in Flags().describe("east"))
