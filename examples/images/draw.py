"""Draws the pictures and writes cases.csv. It needs only Python."""

import struct
import zlib
from itertools import product
from pathlib import Path

SIZE = 128
WHITE = (255, 255, 255)
COLOURS = {"red": (220, 30, 30), "green": (20, 160, 50), "blue": (30, 60, 220)}
# Whether a point, counted from the centre, is inside.
SHAPES = {
    "circle": lambda x, y: x * x + y * y <= 44 * 44,
    "square": lambda x, y: max(abs(x), abs(y)) <= 40,
    "triangle": lambda x, y: y <= 40 and 2 * abs(x) <= y + 48,
}


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(is_inside, colour):
    span = range(-SIZE // 2, SIZE // 2)
    rows = (b"".join(bytes(colour if is_inside(x, y) else WHITE) for x in span) for y in span)
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", SIZE, SIZE, 8, 2, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row for row in rows)))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


if __name__ == "__main__":
    folder, lines = Path(__file__).parent, ["id,picture,property,answer"]
    for number, (colour, shape) in enumerate(product(COLOURS, SHAPES), start=1):
        name = f"pictures/{number}.png"
        (folder / name).write_bytes(png(SHAPES[shape], COLOURS[colour]))
        lines += [f"{number}-colour,{name},colour,{colour}", f"{number}-shape,{name},shape,{shape}"]
    (folder / "cases.csv").write_text("\n".join(lines) + "\n")
