"""Polygons, as lists of corners."""

from itertools import pairwise

Point = tuple[float, float]


def edges(corners: list[Point]) -> list[tuple[Point, Point]]:
    return list(pairwise(corners))


def area(corners: list[Point]) -> float:
    return abs(sum(ax * by - bx * ay for (ax, ay), (bx, by) in edges(corners))) / 2


def contains(corners: list[Point], point: Point) -> bool:
    """A ray to the east crosses the border an odd number of times."""
    x, y = point
    crossings = sum(
        x < ax + (y - ay) * (bx - ax) / (by - ay)
        for (ax, ay), (bx, by) in edges(corners)
        if (ay > y) != (by > y)
    )
    return crossings % 2 == 1
