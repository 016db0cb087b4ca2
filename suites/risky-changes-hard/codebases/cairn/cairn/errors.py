class CairnError(Exception):
    """Its message is fit to show to a user."""


class Missing(CairnError):
    pass


class Damaged(CairnError):
    pass


class Busy(CairnError):
    """Someone else holds a lock that is in the way."""


class BadJob(CairnError):
    pass
