"""The quadtree with correlation: each depth warps by the estimate so far, then corrects it."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from crack_inspect_ros.frames.geometry import Array, cell_centres, project, translation
from crack_inspect_ros.registration.correlation import (
    Peaks,
    best_elsewhere,
    cross_spectrum,
    find_peaks,
    scores,
    spectrum,
    window,
)
from crack_inspect_ros.registration.structure import Overlap, Sighting


@dataclass(frozen=True)
class Level:
    depth: int
    """The overlap is cut into 2^depth × 2^depth cells."""
    side_px: int
    radius_px: int


LEVELS = (Level(0, 100, 10), Level(1, 100, 4), Level(2, 144, 4), Level(3, 208, 4), Level(3, 288, 3))

# The deviations expected of a correction, as shares of half the frame: shift (2), scale, roll,
# stretch (2) and perspective (2). They hold still whatever the images leave open.
PRIOR = np.array([0.2, 0.2, 0.03, 0.03, 0.01, 0.01, 0.008, 0.008])
TRUSTED_SCORE = 9.0
"""Searching and fitting lift unrelated images to about 4, and seldom to 8."""
CHANCE = 1.0
"""The height that a cell's peak has even in noise."""
OUTLIER_PX = 1.6
CELL_ERROR_PX = 1.7
"""However sharp its peak, a cell is off by this much: no surface is flat, no lens perfect."""


@dataclass(frozen=True)
class Matches:
    """What one level found: for each cell a point in either image, and its final weight."""

    level: Level
    in_thermal: Array
    in_rgb: Array
    weights: Array


@dataclass(frozen=True)
class Estimate:
    rgb_from_thermal: Array
    score: float
    """How far the structure maps agree beyond chance, in standard deviations."""
    rival: float
    """The best score at any other shift. A straight crack or brickwork fits in many places."""
    residual_px: float
    matches: list[Matches]

    @property
    def trusted(self) -> bool:
        return self.score >= TRUSTED_SCORE and self.score - self.rival >= 3.5


def refine(
    sightings: Sequence[Sighting], guess: Array, levels: Sequence[Level] = LEVELS, slack: float = 1
) -> Estimate:
    """The homography near `guess` that all the sightings support together.

    `slack` multiplies how far it is expected to lie from the guess.
    """
    rig, total, matches = guess, np.zeros(8), []
    count = _independent_count(sightings, guess)
    for level in levels:
        overlap = Overlap.of(sightings[0], rig, level.side_px)
        cells = 2**level.depth
        surfaces = sum(_cell_scores(*overlap.maps(each, rig), level) for each in sightings)
        peaks = find_peaks(surfaces * np.sqrt(count) / len(sightings))
        centres = cell_centres(overlap.size, cells)
        half_px = np.sqrt(np.prod(overlap.size)) / 2
        unit_from_grid = np.diag([1 / half_px, 1 / half_px, 1]) @ translation(-centres.mean(0))
        step, weights = _fit(
            project(unit_from_grid, centres), peaks, half_px, total, slack * PRIOR, count
        )
        thermal_from_grid = np.linalg.inv(overlap.from_thermal)
        in_rgb = project(rig @ thermal_from_grid, centres + peaks.shifts)
        matches.append(Matches(level, project(thermal_from_grid, centres), in_rgb, weights))
        unit_from_thermal = unit_from_grid @ overlap.from_thermal
        rig = rig @ np.linalg.inv(unit_from_thermal) @ _homography(step) @ unit_from_thermal
        total += step

    last = matches[-1]
    misses = ((project(rig, last.in_thermal) - last.in_rgb) ** 2).sum(1)
    residual_px = np.sqrt((misses * last.weights).sum() / (last.weights.sum() + 1e-12))
    surface = _whole_scores(sightings, rig)
    score, rival = float(surface[0, 0]), best_elsewhere(surface, 0, 6)
    return Estimate(rig / rig[2, 2], score, rival, float(residual_px), matches)


def agreement(sightings: Sequence[Sighting], rig: Array) -> float:
    """How far the structure maps agree beyond chance, in standard deviations."""
    return float(_whole_scores(sightings, rig)[0, 0])


def _whole_scores(sightings: Sequence[Sighting], rig: Array) -> Array:
    return scores(np.sum(_cross_spectra(sightings, rig, 208), 0))


def _independent_count(sightings: Sequence[Sighting], rig: Array) -> float:
    """A camera at rest repeats its accidents, so its frames count for little more than one."""
    if len(sightings) == 1:
        return 1.0
    spectra = np.array(_cross_spectra(sightings, rig, 100))
    repeats = (spectra.sum(0) ** 2).sum() / ((spectra**2).sum() + 1e-20)
    return len(sightings) / max(float(repeats), 1.0)


def _cross_spectra(sightings: Sequence[Sighting], rig: Array, side_px: int) -> list[Array]:
    overlap = Overlap.of(sightings[0], rig, side_px)
    return [cross_spectrum(*map(spectrum, overlap.maps(each, rig))) for each in sightings]


def _cell_scores(rgb: Array, thermal: Array, level: Level) -> Array:
    """cells² surfaces of correlation against shift, each scaled to about what chance gives."""
    cells, radius = 2**level.depth, level.radius_px
    if cells == 1:
        whole = scores(cross_spectrum(spectrum(rgb), spectrum(thermal)))
        return window(whole, 0, radius)[None] - 2  # the best of many more shifts
    height, width = rgb.shape[0] // cells, rgb.shape[1] // cells
    padded = cv2.copyMakeBorder(rgb, radius, radius, radius, radius, cv2.BORDER_CONSTANT)
    area = (height + 2 * radius, width + 2 * radius, 2)
    areas = np.lib.stride_tricks.sliding_window_view(padded, area)[::height, ::width, 0].copy()
    patches = thermal.reshape(cells, height, cells, 2 * width).swapaxes(1, 2).copy()
    shifted = np.lib.stride_tricks.sliding_window_view(
        areas.reshape(cells**2, area[0], -1), (height, 2 * width), (1, 2)
    )[:, :, ::2]
    surfaces = np.einsum("nyxij,nij->nyx", shifted, patches.reshape(cells**2, height, -1))
    return surfaces / (3 * rgb.std() * thermal.std() * np.sqrt(2 * width * height) + 1e-20)


def _design(points: Array) -> Array:
    """N×2×8: how each of a correction's terms moves each point."""
    x, y = points.T
    one, zero = np.ones_like(x), np.zeros_like(x)
    return np.stack(
        [
            np.column_stack([one, zero, x, -y, x, y, x * x, x * y]),
            np.column_stack([zero, one, y, x, -y, x, x * y, y * y]),
        ],
        1,
    )


def _homography(terms: Array) -> Array:
    dx, dy, scale, roll, stretch, shear, px, py = terms
    return np.array(
        [
            [1 + scale + stretch, shear - roll, dx],
            [shear + roll, 1 + scale - stretch, dy],
            [-px, -py, 1],
        ]
    )


def _fit(
    points: Array, peaks: Peaks, half_px: float, so_far: Array, prior: Array, count: float
) -> tuple[Array, Array]:
    """The correction and the cells' weights, by reweighted least squares."""
    design = _design(points) * half_px
    information = 2 * peaks.curvatures * np.maximum(peaks.heights - CHANCE, 0)[:, None, None]
    information = information @ np.linalg.inv(np.eye(2) + CELL_ERROR_PX**2 / count * information)
    strength = np.trace(information, axis1=1, axis2=2)
    normals = design.swapaxes(1, 2) @ information
    matrices, vectors = normals @ design, (normals @ peaks.shifts[..., None])[..., 0]
    step = np.zeros(8)
    for tolerance_px in np.geomspace(4 * OUTLIER_PX, OUTLIER_PX, 6):
        miss = peaks.shifts - design @ step
        across = np.einsum("ni,nij,nj->n", miss, information, miss) / (strength + 1e-12)
        weights = 1 / (1 + across / tolerance_px**2) ** 2
        matrix = np.tensordot(weights, matrices, 1) + np.diag(prior**-2)
        step = np.linalg.solve(matrix, weights @ vectors - so_far / prior**2)
    return step, weights * strength
