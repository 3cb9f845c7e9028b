"""All that one frame shows of its cracks."""

from dataclasses import dataclass

import cv2
import numpy as np

from crack_inspect_ros.frames.geometry import Array, project
from crack_inspect_ros.frames.visibility import Cause
from crack_inspect_ros.survey.centrelines import BLOCK, centrelines
from crack_inspect_ros.survey.look import Look
from crack_inspect_ros.survey.scale import Scale
from crack_inspect_ros.survey.widths import measure_widths


@dataclass(frozen=True)
class Sighting:
    """N points in flat pixels. Widths and scales are NaN where they are not known."""

    points: Array
    tangents: Array
    line: Array
    links: Array
    gaps: int
    half_px: Array
    width_px: Array
    doubt_px: Array
    if_linear_px: Array
    mm_along: Array
    mm_across: Array
    odds: Array
    """The second look's log odds of a crack. Where it was not asked, `odds_weight` is 0."""
    odds_weight: Array


def slack_px(look: Look) -> float:
    """How far apart two frames may put one point."""
    return 5 * max(max(look.size) / 640, 1)


def agreed(look: Look, other: Look, other_from_look: Array) -> Array:
    """The look's mask, less what the other frame saw and did not mark."""
    y, x = np.divmod(np.flatnonzero(look.mask > 0), look.size[0])
    if not len(x):
        return look.mask
    gone = denied(look.flat(np.column_stack([x, y]).astype(float)), other, other_from_look)
    mask = look.mask.copy()
    mask[y[gone], x[gone]] = 0
    return mask


def denied(flat: Array, other: Look, other_from_here: Array) -> Array:
    """Which of the points the other frame saw, and did not mark."""
    there = project(other_from_here, flat)
    found, reach = other.holds(there, slack_px(other)), 2 * round(1.5 * slack_px(other)) + 1
    found[found] = other.shows(there[found], slack_px(other))
    columns, rows = np.clip(other.raw(there[found]), 0, np.array(other.size) - 1).astype(int).T
    found[found] = cv2.dilate(other.mask, np.ones((reach, reach), np.uint8))[rows, columns] == 0
    return found


def sight(look: Look, mask: Array, scale: Scale | None) -> Sighting | None:
    lines = centrelines(mask)
    if lines is None:
        return None
    points = look.flat(lines.points)
    tangents = look.flat(lines.points + lines.tangents) - points
    tangents /= np.hypot(*tangents.T)[:, None] + 1e-9
    width_px = doubt_px = if_linear_px = along = across = np.full(len(points), np.nan)
    if look.quality and look.is_clear:
        widths = measure_widths(look.pair.rgb.grey, lines, look.gamma, look.quality.likely_blur_px)
        width_px = np.where(look.causes(points) == Cause.SEEN, widths.px, np.nan)
        doubt_px, if_linear_px = widths.doubt_px, widths.if_linear_px
        if look.lens:  # a lens squeezes the picture towards its edges
            normals = lines.tangents[:, ::-1] * (1, -1)
            aside = look.flat(lines.points + normals) - points
            width_px = width_px * np.abs((aside * tangents[:, ::-1] * (1, -1)).sum(1))
    if scale:
        middles = slice(BLOCK // 2, None, BLOCK)
        along, across = np.repeat(
            scale.along_and_across(points[middles], tangents[middles]), BLOCK, 1
        )
    shape, unjudged = (
        (lines.line, lines.links, lines.gaps, lines.half_px),
        np.zeros((2, len(points))),
    )
    return Sighting(
        points, tangents, *shape, width_px, doubt_px, if_linear_px, along, across, *unjudged
    )
