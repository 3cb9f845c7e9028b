"""One mask as smooth lines of evenly spaced points, joined across small gaps."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import cKDTree

from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.survey.gaps import bridges
from crack_inspect_ros.survey.strands import Strand, strands
from crack_inspect_ros.survey.thinning import thin

STEP_PX = 2.0
BLOCK = 6
"""Every line has a multiple of this many points. A width is measured over so many."""
SHORTEST_PIECE_PX = 8


@dataclass(frozen=True)
class Centrelines:
    """N points, line after line, in the frame's own pixels."""

    points: Array
    tangents: Array
    half_px: Array
    """About half the mask's width."""
    line: Array
    links: Array
    """M×2 points that follow each other."""
    gaps: int
    """So many of the last links cross a gap in the mask."""
    crowded: Array
    """So near a fork that a profile would cross two cracks."""


def centrelines(mask: Array) -> Centrelines | None:
    pixels, half_px, touching = thin(mask)
    if not len(touching):
        return None
    lengths = np.hypot(*(pixels[touching[:, 0]] - pixels[touching[:, 1]]).T)
    lines: list[Array] = []
    forks: list[tuple[int, int]] = []
    point_of, count = np.full(len(pixels), -1), 0
    for strand in strands(touching, lengths, half_px, SHORTEST_PIECE_PX):
        root, half = strand.points[-1], half_px[strand.points]
        if strand.is_branch:  # a bump on a wide crack's edge is no branch
            if point_of[root] < 0 or strand.along[-1] < 3 * half_px[root] + 8:
                continue
        elif strand.along[-1] < 3 * np.median(half):  # nor a round spot a crack
            continue
        lines.append(_smooth(strand, pixels[strand.points], half))
        if strand.is_branch:
            forks.append((count + len(lines[-1]) - 1, point_of[root]))
        own = slice(-1 if strand.is_branch else None)
        share = strand.along[own] / strand.along[-1]
        point_of[strand.points[own]] = count + share * (len(lines[-1]) - 1)
        count += len(lines[-1])
    return _joined(lines, np.array(forks, int).reshape(-1, 2)) if lines else None


def _smooth(strand: Strand, pixels: Array, half_px: Array) -> Array:
    """Rows of x, y, the tangent and the half-width."""
    typical_px = float(half_px.mean())
    count = BLOCK * max(round(strand.along[-1] / max(STEP_PX, typical_px / 3) / BLOCK), 1)
    # Thinning takes about half the width off each free end.
    ends = -0.7 * half_px[0], strand.along[-1] + (0 if strand.is_branch else 0.7 * half_px[-1])
    # Mirrored through its ends, a line keeps them where they are when it is smoothed.
    mirrored = np.vstack([2 * pixels[0] - pixels[:0:-1], pixels, 2 * pixels[-1] - pixels[-2::-1]])
    along = np.concatenate(
        [-strand.along[:0:-1], strand.along, 2 * strand.along[-1] - strand.along[-2::-1]]
    )
    at = np.linspace(*ends, count)
    rows = np.empty((count, 5))
    for columns, sigma in ((slice(0, 2), 1.0), (slice(2, 4), 1.5 + 0.5 * typical_px)):
        smooth = cv2.GaussianBlur(mirrored.T.copy(), (2 * int(3 * sigma) + 1, 1), sigma)
        rows[:, columns] = np.transpose([np.interp(at, along, each) for each in smooth])
    tangents = np.gradient(rows[:, 2:4], axis=0)
    rows[:, 2:4] = tangents / (np.hypot(*tangents.T)[:, None] + 1e-9)
    rows[:, 4] = np.interp(at, strand.along, half_px)
    return rows


def _joined(lines: list[Array], forks: Array) -> Centrelines:
    rows, line = np.vstack(lines), np.repeat(np.arange(len(lines)), [len(each) for each in lines])
    points, half_px, before = rows[:, :2], rows[:, 4], np.flatnonzero(np.diff(line) == 0)
    links = np.vstack([np.column_stack([before, before + 1]), forks])
    crowded = np.zeros(len(rows), bool)
    if len(forks):
        # A branch that leaves at a sharp angle overlaps its trunk for a long way.
        branch, trunk = (
            rows[forks[:, 0] - BLOCK + 1, 2:4],
            rows[np.maximum(forks[:, 1] - 3, 0), 2:4],
        )
        sine = np.abs(branch[:, 0] * trunk[:, 1] - branch[:, 1] * trunk[:, 0])
        reach_px = 4 + 2.5 * half_px[forks[:, 1]] / np.maximum(sine**2, 0.33)
        for near in cKDTree(points).query_ball_point(points[forks[:, 1]], reach_px):
            crowded[near] = True
    gaps = bridges(points, half_px, line, links)
    links = np.vstack([links, gaps])
    return Centrelines(points, rows[:, 2:4], half_px, line, links, len(gaps), crowded)
