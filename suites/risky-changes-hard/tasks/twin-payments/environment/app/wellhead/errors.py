class WellheadError(Exception):
    """Something that the office can be shown as it is."""


class Unknown(WellheadError):
    pass


class Refused(WellheadError):
    pass


class Unreadable(WellheadError):
    pass


class Tampered(WellheadError):
    """The records no longer say what they said."""
