"""Alignment from nothing: every plausible zoom, roll and mounting, each at every shift at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from operator import attrgetter
from typing import Any

import cv2
import numpy as np

from crack_inspect_ros.frames.geometry import (
    Array,
    Size,
    centre_of,
    project,
    similarity,
    translation,
)
from crack_inspect_ros.registration.correlation import cross_spectrum, scores, spectrum, window
from crack_inspect_ros.registration.quadtree import LEVELS, TRUSTED_SCORE, Estimate, Level, refine
from crack_inspect_ros.registration.structure import Overlap, Pyramid, Sighting

MOST_ZOOM = 2.6
OFF_CENTRE = 0.3
"""How far apart the two centres may be, as a share of the wider view."""
MOST_SEARCHED = 16
WIDE_LEVELS = (Level(2, 100, 5), Level(2, 144, 5), Level(3, 208, 4))
_SCORE = attrgetter("score")


@dataclass(frozen=True)
class Sweep:
    """Each step of zoom or roll moves the narrower view's edge by about 3 px at this size."""

    side_px: int
    """Of the narrower view, as a square of the same area."""
    zooms: int
    rolls_deg: tuple[float, ...]
    flips: tuple[tuple[int, int], ...]
    levels: Sequence[Level]
    """To sort its best finds with."""


BROAD = Sweep(
    76, 15, (-9.5, -4.75, 0, 4.75, 9.5), ((1, 1), (-1, -1), (-1, 1), (1, -1)), LEVELS[1:3]
)
FINE = Sweep(180, 33, (-2.4, 0, 2.4), ((1, 1),), LEVELS[3:4])
"""Bare concrete may share only fine detail. That is affordable for the usual mounting alone."""


def same_width(rgb: Size, thermal: Size) -> Array:
    """The first guess: the centres coincide and both cameras see the same width."""
    return similarity(centre_of(thermal), centre_of(rgb), rgb[0] / thermal[0])


def solve(sightings: Sequence[Sighting], guess: Array, may_search: bool = True) -> Estimate:
    """Refine the guess and, unless that is plainly right, the best of a search too."""
    estimate = _loosened(sightings, refine(sightings, guess))
    if not estimate.trusted:  # coarse levels lead astray where only fine detail is shared
        estimate = max(estimate, refine(sightings, guess, LEVELS[3:]), key=_SCORE)
    # A repeating pattern, such as brickwork, gives a middling score at a wrong place.
    if not may_search or (estimate.trusted and estimate.score >= 1.5 * TRUSTED_SCORE):
        return estimate
    sightings = sightings[-MOST_SEARCHED:]
    estimate = max(estimate, _searched(sightings, _candidates(sightings, BROAD), BROAD), key=_SCORE)
    if estimate.trusted or len(sightings) < 4:
        return estimate
    found = _candidates([sightings[0], sightings[-1]], FINE)
    return max(estimate, _searched(sightings, found, FINE), key=_SCORE)


def _searched(sightings: Sequence[Sighting], found: list[Array], sweep: Sweep) -> Estimate:
    found = found or [same_width(sightings[0].rgb.size, sightings[0].thermal.size)]
    best = max((refine(sightings, each, sweep.levels, slack=3) for each in found), key=_SCORE)
    return _loosened(sightings, refine(sightings, best.rgb_from_thermal, LEVELS[2:]))


def _loosened(sightings: Sequence[Sighting], estimate: Estimate) -> Estimate:
    """Cameras that are angled apart need more perspective than `refine` grants unasked."""
    looser = estimate
    if 0.6 * TRUSTED_SCORE < estimate.score < 2 * TRUSTED_SCORE:  # perhaps only a part fits
        starts = _angled_apart(sightings[0], estimate.rgb_from_thermal)
        looser = max(
            [estimate, *(refine(sightings, each, WIDE_LEVELS, slack=3) for each in starts)],
            key=_SCORE,
        )
    while looser.score > 0.6 * TRUSTED_SCORE:
        attempt = refine(sightings, looser.rgb_from_thermal, WIDE_LEVELS, slack=8)
        if attempt.score < 1.04 * looser.score:
            break
        looser = attempt
    if looser.score < 1.2 * estimate.score:  # more freedom always fits a little better
        return estimate
    return max(looser, refine(sightings, looser.rgb_from_thermal, LEVELS[3:], slack=2), key=_SCORE)


def _angled_apart(sighting: Sighting, rig: Array) -> Iterator[Array]:
    """With the keystone that it would have if a turn, not a shift, had parted the two centres."""
    width = sighting.rgb.size[0]
    apart = project(rig, centre_of(sighting.thermal.size)[None])[0] - centre_of(sighting.rgb.size)
    if np.hypot(*apart) < 0.08 * width:
        return
    overlap = Overlap.of(sighting, rig, 100)
    middle = project(rig @ np.linalg.inv(overlap.from_thermal), centre_of(overlap.size)[None])[0]
    for focal_px in (0.8 * width, 1.3 * width):
        keystone = np.vstack([np.eye(2, 3), (*(-apart / focal_px**2), 1)])
        yield translation(middle) @ keystone @ translation(-middle) @ rig


def _candidates(sightings: Sequence[Sighting], sweep: Sweep) -> list[Array]:
    """The homographies that correlate best over all the sightings, best first."""
    identity = np.eye(3)
    rgb = [(each.rgb, np.linalg.inv(each.offset)) for each in sightings]
    thermal = [(each.thermal, identity) for each in sightings]
    zooms = np.geomspace(1, MOST_ZOOM, sweep.zooms)
    found = list(_hypotheses(rgb, thermal, zooms, sweep))
    found += [(score, np.linalg.inv(h)) for score, h in _hypotheses(thermal, rgb, zooms[1:], sweep)]
    found.sort(key=lambda each: -each[0])
    return [homography for _, homography in found[:8]]


def _hypotheses(
    wide: list[tuple[Pyramid, Array]],
    narrow: list[tuple[Pyramid, Array]],
    zooms: Array,
    sweep: Sweep,
) -> Iterator[tuple[float, Array]]:
    """The best score and wide-from-narrow homography of each zoom, roll and mounting."""
    narrow_size, wide_size = narrow[0][0].size, wide[0][0].size
    scale = sweep.side_px / np.sqrt(np.prod(narrow_size))
    patch = _scaled(narrow_size, scale)
    poses = [
        translation(centre_of(patch))
        @ np.diag([*flip, 1])
        @ similarity(centre_of(narrow_size), np.zeros(2), scale, roll)
        for flip, roll in product(sweep.flips, sweep.rolls_deg)
    ]
    patches = [[image.structure(pose @ undo, patch) for image, undo in narrow] for pose in poses]
    canvas, patch_spectra = (0, 0), []
    for zoom in zooms[::-1]:
        wide_scale = zoom * patch[0] / wide_size[0]
        field = _scaled(wide_size, wide_scale)
        reach = np.ceil(OFF_CENTRE * np.array(field)).astype(int)
        needed = np.maximum((np.add(field, patch)) / 2 + reach, np.maximum(field, patch))
        if needed.prod() > 25 * sweep.side_px**2:
            continue  # the two images' shapes are too unlike for this zoom
        if not 0.8 * canvas[0] < needed[0] <= canvas[0]:  # several zooms share the patches' spectra
            canvas = (
                cv2.getOptimalDFTSize(int(needed[0]) + 1),
                cv2.getOptimalDFTSize(int(needed[1]) + 1),
            )
            patch_spectra = [[_centred_spectrum(each, canvas) for each in maps] for maps in patches]
        field_from_wide = similarity(centre_of(wide_size), centre_of(field), wide_scale)
        field_spectra = [
            _centred_spectrum(image.structure(field_from_wide @ undo, field), canvas)
            for image, undo in wide
        ]
        for pose, spectra in zip(poses, patch_spectra, strict=True):
            cross: Any = sum(map(cross_spectrum, field_spectra, spectra))
            _, best, _, at = cv2.minMaxLoc(window(scores(cross), 0, reach))
            shift = np.array(at) - reach + centre_of(field) - centre_of(patch)
            yield best, np.linalg.inv(field_from_wide) @ translation(shift) @ pose


def _scaled(size: Size, scale: float) -> Size:
    """Even, so that any two share a centre on one canvas."""
    return 2 * max(round(size[0] * scale / 2), 4), 2 * max(round(size[1] * scale / 2), 4)


def _centred_spectrum(structure: Array, canvas: Size) -> Array:
    height, width = structure.shape[:2]
    left, top = (canvas[0] - width) // 2, (canvas[1] - height) // 2
    padded = np.zeros((canvas[1], canvas[0], 2), np.float32)
    padded[top : top + height, left : left + width] = structure
    return spectrum(padded)
