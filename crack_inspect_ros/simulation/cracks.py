"""Branching cracks of known width, and how any line covers pixels."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.geometry import Array, Size
from crack_inspect_ros.simulation.noise import log_uniform

STEP_PX = 0.5
NARROWEST_LABEL_PX = 1.8
"""True masks are never thinner, or a hairline's would fall between the pixels."""


@dataclass(frozen=True)
class Line:
    """N×2 points, STEP_PX apart, and the width at each."""

    points: Array
    widths_px: Array


def wobble(rng: Generator, count: int, period_px: float) -> Array:
    knots = np.arange(count) * STEP_PX / period_px
    values = rng.standard_normal(int(knots[-1]) + 2)
    result: Array = np.interp(knots, np.arange(len(values)), values)
    return result


def wander(rng: Generator, start: Array, heading: float, length_px: float, rough: float) -> Array:
    """A path that bends slowly and, with `rough` near 1, zigzags around the aggregate."""
    count = int(length_px / STEP_PX)
    angles = heading + 0.3 * wobble(rng, count, 220)
    for period_px in (50, 16, 6):
        angles += 0.38 * rough * wobble(rng, count, period_px)
    path: Array = start + STEP_PX * np.cumsum(np.column_stack([np.cos(angles), np.sin(angles)]), 0)
    return path


def opened(rng: Generator, points: Array, width_px: float) -> Line:
    """A path as a crack that swells, narrows, and tapers to its tips."""
    count = len(points)
    swell = np.exp(0.22 * wobble(rng, count, 70) + 0.14 * wobble(rng, count, 9))
    to_tip_px = np.minimum(np.arange(count), np.arange(count)[::-1]) * STEP_PX
    return Line(points, width_px * swell * np.minimum(0.4 + to_tip_px / 60, 1))


def grow_crack(
    rng: Generator,
    size: Size,
    widths_px: tuple[float, float] = (1.4, 10),
    least_zigzag: float = 0.5,
) -> list[Line]:
    """A main path somewhere on a surface, then its branches."""
    width_px, rough = log_uniform(rng, *widths_px), rng.uniform(least_zigzag, 1.3)

    def line(start: Array, heading: float, length_px: float, width_px: float) -> Line:
        return opened(rng, wander(rng, start, heading, length_px, rough), width_px)

    heading, length_px = rng.uniform(0, 2 * np.pi), rng.uniform(250, 800)
    middle = rng.uniform(0.1, 0.9, 2) * size
    start = middle - length_px / 2 * np.array([np.cos(heading), np.sin(heading)])
    lines = [line(start, heading, length_px, width_px)]
    for _ in range(rng.poisson(1.2)):
        root = lines[0].points[rng.integers(len(lines[0].points))]
        turn = rng.choice([-1, 1]) * rng.uniform(0.5, 1.3)
        lines.append(line(root, heading + turn, rng.uniform(50, 250), max(1.3, 0.6 * width_px)))
    return lines


def cracks_apart(
    rng: Generator, size: Size, margin: Array, count: int, widths_px: tuple[float, float]
) -> list[list[Line]]:
    """Each lies within the margins, and 60 px clear of the others."""
    cracks: list[list[Line]] = []
    taken = np.zeros(size[::-1], np.uint8)
    for _ in range(500 * count):
        crack = grow_crack(rng, size, widths_px)
        points = np.vstack([line.points[::8] for line in crack])
        points += (shift := rng.uniform(0, 1, 2) * size - points.mean(0))
        inside = ((points > margin) & (points < size - margin)).all()
        if inside and not taken[tuple(points.astype(int).T[::-1])].any():
            cracks.append([Line(line.points + shift, line.widths_px) for line in crack])
            for line in cracks[-1]:
                cv2.polylines(taken, [line.points[::8].astype(np.int32)], False, (1,), 120)
        if len(cracks) == count:
            return cracks
    raise InspectError(f"{count} cracks do not fit on this wall. Make it longer.")


def coverage(lines: list[Line], size: Size, narrowest_px: float = 0) -> Array:
    """The share of each pixel that the lines cover, so that a profile across sums to the width."""
    canvas = np.zeros(size[0] * size[1], np.float32)
    for line in lines:
        margin = line.widths_px.max() + 3
        near = ((line.points > -margin) & (line.points < np.add(size, margin))).all(1)
        if not near.any():
            continue
        half = np.maximum(line.widths_px[near], narrowest_px)[:, None, None] / 2
        reach = np.arange(-int(half.max()) - 1, int(half.max()) + 2)
        x, y = line.points[near].T[..., None, None]
        columns, rows = np.rint(x) + reach, np.rint(y) + reach[:, None]
        dx, dy = np.gradient(line.points, STEP_PX, axis=0)[near].T[..., None, None]
        along, across = dx * (columns - x) + dy * (rows - y), dx * (rows - y) - dy * (columns - x)
        distance = np.hypot(np.maximum(np.abs(along) - STEP_PX / 2, 0), across) / np.hypot(dx, dy)
        share = np.clip(half - distance + 0.5, 0, 1) - np.clip(0.5 - half - distance, 0, 1)
        keep = (share > 0) & (columns >= 0) & (columns < size[0]) & (rows >= 0) & (rows < size[1])
        np.maximum.at(canvas, (rows * size[0] + columns)[keep].astype(int), share[keep])
    return canvas.reshape(size[::-1])


def stroke(paths: list[Array], width_px: float, size: Size) -> Array:
    """The coverage of lines whose exact width does not matter: much faster."""
    canvas = np.zeros(size[::-1], np.uint8)
    fixed_point = [np.rint(path * 16).astype(np.int32) for path in paths]
    cv2.polylines(canvas, fixed_point, False, (255,), max(round(width_px), 1), cv2.LINE_AA, 4)
    return canvas.astype(np.float32) / 255
