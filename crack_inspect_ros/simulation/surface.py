"""A flat wall: its texture, its cracks, and things that are not cracks."""

import cv2
import numpy as np
from numpy.random import Generator

from crack_inspect_ros.frames.geometry import Array, Size
from crack_inspect_ros.simulation.clutter import CLUTTER
from crack_inspect_ros.simulation.cracks import (
    NARROWEST_LABEL_PX,
    Line,
    coverage,
    cracks_apart,
    grow_crack,
    opened,
    stroke,
)
from crack_inspect_ros.simulation.lookalikes import Bond, groove, lay_cable, patch, tie_hole
from crack_inspect_ros.simulation.noise import fractal_noise, gravel, log_uniform, smooth_noise
from crack_inspect_ros.simulation.scenario import Scenario
from crack_inspect_ros.simulation.weathering import lay_weathered_crack


class Surface:
    """Rasters of one size: linear `albedo` near 1, `warmth_k`, and `label`, over 0.5 on cracks.

    A coloured wall also has `tint`: blue, green and red, each as a share of the albedo.
    """

    def __init__(self, rng: Generator, size: Size, scenario: Scenario) -> None:
        self.size = size
        self.tint: Array | None = None
        self._rng = rng
        self._megapixels = size[0] * size[1] / 1e6
        texture = rng.uniform(0.04, 0.2) * fractal_noise(rng, size, 2, 200)
        texture += log_uniform(rng, 0.03, 0.45) * gravel(rng, size, log_uniform(rng, 2, 10))
        self.albedo: Array = np.exp(texture)
        self.warmth_k: Array = rng.uniform(0.03, 0.15) * fractal_noise(rng, size, 30, 500)
        self.warmth_k -= rng.uniform(0.05, 0.3) * texture  # darker concrete emits more
        self._add_stains()
        self._add_pores()
        if scenario.surface == "concrete":
            self._add_joints()
            self._add_cracks(scenario)
        elif scenario.surface == "weathered":
            self._add_wear()
            self._add_old_cracks([grow_crack(rng, size, (1, 24)) for _ in self._some(5)])
        elif scenario.surface == "masonry":
            self._add_masonry()
        else:
            self._add_old_cracks([grow_crack(rng, size, (0.8, 30)) for _ in self._some(4)])
            self._add_clutter()
        self._add_cables()

    def _paint(self, cover: Array, darkness: float | Array, warmth_k: float) -> None:
        self.albedo *= 1 - darkness * cover
        self.warmth_k += warmth_k * cover

    def _anywhere(self) -> Array:
        return self._rng.uniform(0, 1, 2) * self.size

    def _some(self, per_megapixel: float) -> range:
        return range(max(1, self._rng.poisson(per_megapixel * self._megapixels)))

    def _shade(self, shading: Array) -> None:
        self.albedo *= np.exp(shading - shading.mean())
        self.warmth_k += self._rng.uniform(-0.3, 0.15) * shading

    def _add_stains(self) -> None:
        rng, (width, height) = self._rng, self.size
        blots = np.clip((fractal_noise(rng, self.size, 12, 250) - 0.9) * rng.uniform(1, 6), 0, 1)
        self._paint(blots, rng.uniform(0.1, 0.55), -rng.uniform(0, 0.3))
        streaks = cv2.resize(smooth_noise(rng, (width, height // 25 + 1), 9), self.size)
        streaks *= np.clip(smooth_noise(rng, self.size, 250), 0, 1)
        self._paint(np.clip(streaks - 0.3, 0, 1), rng.uniform(0, 0.5), -0.1)

    def _add_pores(self) -> None:
        rng = self._rng
        canvas = np.zeros(self.size[::-1], np.uint8)
        for _ in range(rng.poisson(log_uniform(rng, 30, 600) * self._megapixels)):
            radius = rng.uniform(7, 14) if rng.random() < 0.015 else log_uniform(rng, 0.7, 4)
            axes = (2 * radius * rng.uniform(1, 1.8), 2 * radius)
            pore = (tuple(self._anywhere()), axes, rng.uniform(0, 180))
            cv2.ellipse(canvas, pore, (rng.uniform(120, 255),), -1, cv2.LINE_AA)
        self._paint(canvas.astype(np.float32) / 255, 0.85, rng.uniform(-0.5, 0.5))

    def _add_joints(self) -> None:
        """Formwork joints or, on some walls, courses of blocks."""
        rng, (width, height) = self._rng, self.size
        blocks = rng.random() < 0.15
        pitch = rng.uniform(60, 170) if blocks else rng.uniform(500, 1300)
        paths = []
        for row, y in enumerate(np.arange(-rng.uniform(0, pitch), height, pitch)):
            paths.append(np.array([[0, y], [width, y]]))
            stride = 2.2 * pitch if blocks else pitch
            first = stride / 2 * (row % 2) if blocks else 0.4 * pitch
            paths += [np.array([[x, y], [x, y + pitch]]) for x in np.arange(first, width, stride)]
        joints = stroke(paths, rng.uniform(4, 12) if blocks else rng.uniform(2, 8), self.size)
        joints *= np.clip(0.85 + 0.12 * smooth_noise(rng, self.size, 20), 0, 1)
        darkness = rng.uniform(-0.8 if blocks else 0.25, 0.75)
        self._paint(cv2.GaussianBlur(joints, (0, 0), 0.8), darkness, rng.uniform(-0.4, 0.4))

    def _add_cracks(self, scenario: Scenario) -> None:
        rng, (width, height) = self._rng, scenario.rgb_size
        if scenario.cracks:
            margin = np.array([0.3 * width, self.size[1] / 2 - 0.42 * height])
            self.cracks = cracks_apart(rng, self.size, margin, scenario.cracks, scenario.crack_px)
        else:
            self.cracks = [grow_crack(rng, self.size, scenario.crack_px) for _ in self._some(4)]
        lines = [line for crack in self.cracks for line in crack]
        cover = coverage(lines, self.size)
        self.label = coverage(lines, self.size, NARROWEST_LABEL_PX)
        dust = 0.1 * np.clip(smooth_noise(rng, self.size, 25) + 1, 0, 3)
        self._paint(cover, rng.uniform(0.75, 0.98) - dust, 0)
        self._add_halo(cover)

    def _add_wear(self) -> None:
        rng = self._rng
        self._shade(log_uniform(rng, 0.05, 0.6) * gravel(rng, self.size, log_uniform(rng, 2.5, 16)))
        for feature, strength in ((groove, 1), (patch, 0.6), (tie_hole, 1)):
            self._shade(strength * np.sum([feature(rng, self.size) for _ in self._some(1.3)], 0))

    def _add_clutter(self) -> None:
        rng, tint = self._rng, np.ones((*self.size[::-1], 3), np.float32)
        for _ in self._some(6):
            layer = CLUTTER[rng.integers(len(CLUTTER))](rng, self.size)
            self.albedo, tint = layer.on_light(self.albedo), layer.on_tint(tint)
            self.warmth_k += rng.uniform(-0.5, 0.3) * layer.cover
            self.label *= 1 - layer.opaque * layer.cover
        self.tint = tint

    def _add_masonry(self) -> None:
        rng, bond = self._rng, Bond.random(self._rng)
        self._shade(bond.shading(rng, self.size))
        paths = [
            bond.stairs(rng, self._anywhere() - (0, 150), rng.uniform(300, 900))
            for _ in self._some(2)
        ]
        stepped = [
            [opened(rng, path, log_uniform(rng, 1.8, max(0.8 * bond.mortar_px, 3)))]
            for path in paths
        ]
        self._add_old_cracks(
            stepped + [grow_crack(rng, self.size, (1.5, 14)) for _ in self._some(2)]
        )

    def _add_old_cracks(self, cracks: list[list[Line]]) -> None:
        self.cracks, self.label = cracks, np.zeros_like(self.albedo)
        covered = np.zeros_like(self.albedo)
        for crack in cracks:
            # Only the box around each, or the time would grow with the square of the wall's area.
            points = np.vstack([line.points for line in crack])
            left, top = corner = np.clip(points.min(0) - 50, 0, np.subtract(self.size, 8)).astype(
                int
            )
            right, bottom = np.maximum(points.max(0) + 50, corner + 8).astype(int)
            box = np.s_[top:bottom, left:right]
            lines = [Line(line.points - corner, line.widths_px) for line in crack]
            self.albedo[box], cover, label = lay_weathered_crack(self._rng, self.albedo[box], lines)
            covered[box] = np.maximum(covered[box], cover)
            self.label[box] = np.maximum(self.label[box], label)
        self._add_halo(covered)

    def _add_halo(self, cover: Array) -> None:
        """Air or water in a crack warms or cools the concrete beside it."""
        rng = self._rng
        halo = cv2.GaussianBlur(np.sqrt(cover), (0, 0), rng.uniform(1.5, 3))
        self.warmth_k += rng.choice([-1, 1]) * log_uniform(rng, 0.3, 1.8) * halo

    def _add_cables(self) -> None:
        rng = self._rng
        for _ in range(rng.poisson(0.7 * self._megapixels)):
            self.albedo, cable = lay_cable(rng, self.albedo)
            self.warmth_k += rng.uniform(-0.3, 1.5) * cable
            self.label *= 1 - cable
