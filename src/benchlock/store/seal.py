"""A checksum over a whole parquet file, as parquet's own cover neither headers nor footer.

It stands before the footer, where readers never look. A tool that rewrites the file drops it, and
the hash of the content then decides alone.
"""

import hashlib

_MARK = b"seal"
_LENGTH = len(_MARK) + hashlib.sha256().digest_size


def sealed(parquet: bytes) -> bytes:
    footer = _footer_start(parquet)
    return parquet[:footer] + _MARK + hashlib.sha256(parquet).digest() + parquet[footer:]


def seal_is_broken(parquet: bytes) -> bool:
    footer = _footer_start(parquet)
    seal = parquet[footer - _LENGTH : footer]
    expected = hashlib.sha256(parquet[: footer - _LENGTH] + parquet[footer:]).digest()
    # One changed byte can spoil the mark or the checksum, but not both.
    return seal.startswith(_MARK) != seal.endswith(expected)


def _footer_start(parquet: bytes) -> int:
    """A file ends with its footer, that footer's length in four bytes, and `PAR1`."""
    return len(parquet) - 8 - int.from_bytes(parquet[-8:-4], "little")
