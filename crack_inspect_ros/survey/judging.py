"""When the second look is asked about a frame's marks, and what its answer does to their links."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.ndimage import median_filter

from crack_inspect_ros.frames.geometry import Array, centre_of
from crack_inspect_ros.frames.visibility import Cause
from crack_inspect_ros.inference.second_look import SecondLook
from crack_inspect_ros.survey.centrelines import STEP_PX
from crack_inspect_ros.survey.gaps import bridges
from crack_inspect_ros.survey.look import Look
from crack_inspect_ros.survey.sighting import Sighting
from crack_inspect_ros.survey.strands import pieces, runs
from crack_inspect_ros.survey.verdicts import best_labels, log_odds

SHORTEST_JUDGED_PX = 24
NOISIEST_BESIDE_THERMAL = 0.35
"""In a noisier frame, thermal can show a crack that the visible image does not."""
SURE_ODDS = 1.0
"""Two marks with more than this are joined across a long gap."""
SETTLED_ODDS = 2.5
"""Each point of a crack with more than this is judged only once."""
BETTER_VIEW = 0.8
"""A point is judged again by a view that weighs this share of all its earlier ones together."""


@dataclass(frozen=True)
class Earlier:
    """What earlier frames say of each of a sighting's points."""

    weight: Array
    """Of the views that have judged it, against a view from here."""
    odds: Array
    """The mean log odds of the crack that it is on, or 0."""


def judged(second_look: SecondLook, look: Look, sighting: Sighting, earlier: Earlier) -> Sighting:
    """With its odds, and with links only between points that get the same verdict."""
    count, links = len(sighting.points), sighting.links
    piece, weight = pieces(count, links), _view_weight(look, sighting.points)
    long = (STEP_PX * np.bincount(piece) >= SHORTEST_JUDGED_PX)[piece]
    settled = (earlier.weight > 0) & (earlier.odds > SETTLED_ODDS)
    asked, odds = long & ~settled & (weight > BETTER_VIEW * earlier.weight), np.zeros(count)
    if asked.any():
        lines = runs(sighting.line, sighting.half_px)
        half_px = np.concatenate([median_filter(each, 41, mode="reflect") for each in lines])
        pixels, points = look.pair.rgb.pixels, look.raw(sighting.points[asked])
        found = second_look.judge(pixels, points, half_px[asked])
        odds[asked] = log_odds(found) + _benefit_of_the_doubt(look)
    # An earlier verdict holds here, so that one frame cannot tie a crack to a joint for good.
    evidence = np.where(earlier.odds, np.sign(earlier.odds) * 1e6, odds)
    is_crack = best_labels(evidence, links, np.arange(len(links)) >= len(links) - sighting.gaps)
    links = links[is_crack[links[:, 0]] == is_crack[links[:, 1]]]
    piece = pieces(count, links)
    mean_odds = np.bincount(piece, np.where(earlier.odds, earlier.odds, odds)) / np.bincount(piece)
    sure = is_crack & (mean_odds > SURE_ODDS)[piece]
    more = bridges(sighting.points, sighting.half_px, sighting.line, links, sure)
    return replace(sighting, links=np.vstack([links, more]), odds=odds, odds_weight=asked * weight)


def _benefit_of_the_doubt(look: Look) -> float:
    """Log odds. On coarse aggregate in poor light, the second look doubts many real cracks."""
    if not look.quality or look.quality.noise < 0.06:
        return 0
    grey = look.pair.rgb.grey
    top, left = (max(side // 2 - 256, 0) for side in grey.shape)
    stones = cv2.blur(grey[top : top + 512, left : left + 512], (3, 3))
    level = cv2.blur(stones, (15, 15))
    if look.pair.rgb.pixels.itemsize == 1 and level.mean() > 50:  # its grain was taken for noise
        return 0
    roughness = np.median(np.abs(stones - level)[::2, ::2] / (level[::2, ::2] + 1e-6))
    return float(np.interp(roughness, (0.08, 0.13), (0, 2.5)))


def _view_weight(look: Look, points: Array) -> Array:
    """More in a sharp, bright frame and near its middle. 0 where the second look must abstain."""
    quality = look.quality
    if (
        quality is None
        or (not look.is_clear and look.visibility.shares.get(Cause.TOO_DARK, 0) > 0.5)
        or ("thermal" in look.cameras and quality.noise > NOISIEST_BESIDE_THERMAL)
    ):
        return np.zeros(len(points))
    off_centre = np.minimum(np.abs(points / centre_of(look.size) - 1).max(1), 1)
    return (1.2 - off_centre**2) / quality.narrowest_px
