"""Dust, a cable or a faint stretch breaks a mask. A tip joins what lies close ahead of it."""

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import cKDTree

from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.survey.strands import pieces

WIDEST_GAP_PX = 60
"""Between two tips that point at each other. A tip reaches half as far for a crack's side."""
LONG_GAP_SHARE, LONGEST_GAP_PX = 0.35, 240
"""Two cracks that run on in one line join across this share of the shorter one's length."""


def bridges(
    points: Array, half_px: Array, line: Array, links: Array, sure: Array | None = None
) -> Array:
    """M×2 more links. Given points that are `sure` to be crack, it joins those farther."""
    piece, tree = pieces(len(points), links), cKDTree(points)
    steps_px = np.hypot(*(points[links[:, 0]] - points[links[:, 1]]).T)
    size_px = np.bincount(piece[links[:, 0]], np.minimum(steps_px, 12), len(points)) + 2
    allowed = np.ones(len(points), bool) if sure is None else sure
    tips = np.flatnonzero((np.bincount(links.ravel(), minlength=len(points)) == 1) & allowed)
    if piece.max() == 0 or not len(tips):
        return np.empty((0, 2), int)
    ahead, course = (_heading(points, line, links, tips, span) for span in (20, 60))
    # Short scraps reach less far, or gravel would link up into cracks.
    near_px = np.minimum(WIDEST_GAP_PX, size_px[piece[tips]]) + 2 * half_px[tips]
    far_px = np.minimum(LONG_GAP_SHARE * size_px[piece], LONGEST_GAP_PX) * (sure is not None)
    gaps = []
    around = tree.query_ball_point(points[tips], np.maximum(near_px, far_px[tips]))
    for tip, reach, near in zip(tips, near_px, around, strict=True):
        if len(others := np.array(near)[(piece[near] != piece[tip]) & allowed[near]]):
            offsets = points[others] - points[tip]
            distance = np.hypot(*offsets.T) + 1e-9
            unit = offsets / distance[:, None]
            towards, back = unit @ ahead[tip], -(unit * ahead[others]).sum(1)
            cost = (
                distance / reach * np.clip(4 - 3.4 * towards, 1, 3) * np.clip(4 - 3.4 * back, 1, 2)
            )
            in_line = np.minimum(unit @ course[tip], -(unit * course[others]).sum(1)) > 0.87
            within = distance / (np.minimum(far_px[tip], far_px[others]) + 1e-9)
            cost = np.where(in_line, np.minimum(cost, within), cost)
            gaps.append((cost.min(), tip, others[cost.argmin()]))
    joined = DisjointSet(range(piece.max() + 1))
    found = [
        (tip, other)
        for cost, tip, other in sorted(gaps)
        if cost < 1 and joined.merge(piece[tip], piece[other])
    ]
    return np.array(found, int).reshape(-1, 2)


def _heading(points: Array, line: Array, links: Array, tips: Array, span: int) -> Array:
    """N×2: the way that each tip points, over its last `span` points. Zero for other points."""
    first, last = line.searchsorted(line[tips]), line.searchsorted(line[tips], "right") - 1
    goes_on = np.isin(tips, links[links[:, 1] == links[:, 0] + 1, 0])
    behind = np.clip(np.where(goes_on, tips + span, tips - span), first, last)
    heading = np.zeros_like(points)
    heading[tips] = points[tips] - points[behind]
    return heading / (np.hypot(*heading.T)[:, None] + 1e-9)
