"""The record of what happened."""


def note(db, text, kind="remark"):
    db.execute("INSERT INTO diary (kind, text) VALUES (?, ?)", (kind, text))
    db.commit()


def entries(db, kind=None):
    """The diary's lines, oldest first."""
    rows = db.execute("SELECT text FROM diary WHERE kind = coalesce(?, kind) ORDER BY id", (kind,))
    return [text for (text,) in rows]
