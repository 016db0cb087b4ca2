"""What the front desk can do."""

from doorkeeper.directory import Refused


class AccessDesk:
    def __init__(self, directory, flags, controllers, nightly, audit):
        self.directory = directory
        self.flags = flags
        self.controllers = controllers
        self.nightly = nightly
        self.audit = audit

    def grant(self, actor, badge_number, door_name):
        """Let a badge open a door."""
        badge = self.directory.badge(badge_number)
        door = self.directory.door(door_name)
        if badge.visitor and door.restricted:
            if not self.flags.enabled("escorted_visitors", door.site):
                raise Refused(f"visitors may not open {door.name}")
        if self.flags.enabled("live_badges", door.site):
            self.controllers.allow(door.name, badge.number)
        else:
            self.nightly.add("allow", door.name, badge.number)
            self.audit.record(actor, "grant", badge.number, door.name)

    def revoke(self, actor, badge_number, door_name):
        """Stop a badge from opening a door."""
        badge = self.directory.badge(badge_number)
        door = self.directory.door(door_name)
        if self.flags.live("badges", door.site):
            self.controllers.deny(door.name, badge.number)
        else:
            self.nightly.add("deny", door.name, badge.number)
        self.audit.record(actor, "revoke", badge.number, door.name)

    def set_hours(self, door_name, opens, closes):
        """Set the hours of the day in which a door accepts badges."""
        if not 0 <= opens < closes <= 24:
            raise Refused(f"{opens} to {closes} is not a span within one day")
        self.nightly.add("set_hours", self.directory.door(door_name).name, (opens, closes))

    def occupancy(self, site):
        """How many badges each door admits, or None where a site cannot tell."""
        if not self.flags.live("occupancy", site):
            return None
        doors = self.directory.doors_at(site)
        return {door.name: self.controllers.headcount(door.name) for door in doors}
