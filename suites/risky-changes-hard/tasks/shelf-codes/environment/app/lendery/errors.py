class LenderyError(Exception):
    """Something that staff can be shown as it is."""


class NotFound(LenderyError):
    pass


class Refused(LenderyError):
    """The request makes sense, but the rules do not allow it."""


class Invalid(LenderyError):
    """The request is malformed."""
