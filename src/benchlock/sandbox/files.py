"""Moving files in and out: scripts that run inside, where no link can lead to the host."""

import io
import tarfile
from contextlib import suppress
from pathlib import Path

SNAPSHOT_FILE_BYTES = 1 << 20
SNAPSHOT_BYTES = 64 << 20

# The arguments are the folders leading to the target, and the target last.
RESET = """
    for folder; do
        if [ -L "$folder" ] || [ ! -d "$folder" ]; then
            rm -f "$folder" && mkdir "$folder" || exit
        fi
        [ -r "$folder" -a -w "$folder" -a -x "$folder" ] || chmod u+rwx "$folder" 2>/dev/null
    done
    cd "$folder" || exit
    shopt -s dotglob nullglob
    rm -rf ./* 2>/dev/null || { chmod -R u+rwX .; rm -rf ./*; }
"""
PUT = RESET.rstrip() + " && tar -xpof -"
# The arguments are a mark, and then each file with its limit. A status follows each, between marks.
READ = """
    mark=$1; shift
    while [ $# -gt 0 ]; do
        [ -f "$1" ] && head -c "$2" "$1"
        printf %s "$mark$?$mark"; shift 2
    done
"""
EXISTS = '[ -e "$1" ]'
SNAPSHOT = f"""
    cd "$1" && find . -type f -size -{SNAPSHOT_FILE_BYTES + 1}c -print0 | sort -z |
        tar --null -T - -cf -
"""


def pack(source: Path) -> bytes:
    """A folder's contents as an archive. Links stay links."""

    def writable(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.mode = member.mode & 0o777 | (0o700 if member.isdir() else 0o600)
        return member

    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for entry in sorted(source.iterdir()):
            archive.add(entry, entry.name, filter=writable)
    return packed.getvalue()


def unpack(packed: bytes) -> dict[str, bytes]:
    """The whole files of an archive that may have been cut short, by relative path."""
    files: dict[str, bytes] = {}
    with suppress(tarfile.TarError), tarfile.open(fileobj=io.BytesIO(packed), mode="r:") as archive:
        for member in archive:
            if member.islnk():
                files[_name(member.name)] = files.get(_name(member.linkname), b"")
            elif member.isfile() and (content := archive.extractfile(member)):
                files[_name(member.name)] = content.read(SNAPSHOT_FILE_BYTES)
    return files


def _name(member: str) -> str:
    return member.removeprefix("./").encode(errors="replace").decode()
