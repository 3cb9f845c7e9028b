"""Things that are not cracks. The simulator builds with them, and training lays them on photos."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from crack_inspect_ros.frames.geometry import Array, Size, size_of
from crack_inspect_ros.simulation.cracks import STEP_PX, stroke, wander, wobble
from crack_inspect_ros.simulation.noise import log_uniform, smooth_noise


def lay_cable(rng: Generator, albedo: Array) -> tuple[Array, Array]:
    """The surface with a cable and its shadow across it, and how the cable covers each pixel."""
    size, width_px = size_of(albedo), rng.uniform(4, 14)
    path = wander(rng, np.zeros(2), rng.uniform(0, 2 * np.pi), 1400, rough=0)[::8]
    path += rng.uniform(0, 1, 2) * size - path[len(path) // 2]
    shadow = stroke([path + rng.uniform(-0.7, 0.7, 2) * width_px], width_px, size)
    shaded = albedo * (1 - 0.5 * cv2.GaussianBlur(shadow, (0, 0), 2.5))
    cable, sheen = stroke([path], width_px, size), stroke([path - width_px / 6], width_px / 5, size)
    colour = log_uniform(rng, 0.06, 1.2) + rng.uniform(0, 0.5) * sheen
    return shaded + cable * (colour - shaded), cable


def groove(rng: Generator, size: Size) -> Array:
    """The log shading of a straight cast joint, one side in shade and the other lit."""
    across = across_line(rng, size) + rng.uniform(0, 0.5) * smooth_noise(rng, size, 9)
    half_px = log_uniform(rng, 1, 16)
    depths = (0, -rng.uniform(0.3, 1.6), -rng.uniform(0.2, 1.8), rng.uniform(-1, 0.5), 0)
    knots = (-half_px - rng.uniform(1, 5), -half_px, 0, half_px, half_px + 1.5)
    wear = np.clip(1 + rng.uniform(0, 0.4) * smooth_noise(rng, size, 40), 0.2, 2)
    return np.interp(across, knots, depths).astype(np.float32) * wear


def patch(rng: Generator, size: Size) -> Array:
    """The log shading of a repair, a painted band or a shadow: a step, not a line."""
    across = across_line(rng, size)
    if rng.random() < 0.6:
        across += log_uniform(rng, 2, 40) * smooth_noise(rng, size, 110)
        across += rng.uniform(0, 3) * smooth_noise(rng, size, 8)
    step = rng.uniform(-2.2, 2.2)
    if rng.random() < 0.3:
        across, step = log_uniform(rng, 3, 40) - np.abs(across), rng.uniform(0.4, 1.6)
    return step * (np.clip(across / log_uniform(rng, 1, 12), -0.5, 0.5))


def tie_hole(rng: Generator, size: Size) -> Array:
    """The log shading of the round hole that a formwork tie leaves."""
    x, y = offsets(rng.uniform(0, 1, 2) * size, size)
    radius_px, towards_lamp = log_uniform(rng, 4, 26), rng.uniform(-0.6, 0.6, 2).tolist()
    inside = (
        radius_px - np.hypot(x, y) + rng.uniform(0, 0.08) * radius_px * smooth_noise(rng, size, 7)
    )
    slope = (x * towards_lamp[0] + y * towards_lamp[1]) / radius_px
    hole: Array = -rng.uniform(0.6, 2.5) * np.clip(inside / 1.5, 0, 1) * (1 + slope)
    return hole


@dataclass(frozen=True)
class Bond:
    """Bricks or stones in courses, each course half a brick along from the last."""

    course_px: float
    length_px: float
    mortar_px: float

    @classmethod
    def random(cls, rng: Generator) -> "Bond":
        course_px = log_uniform(rng, 26, 150)
        return cls(
            course_px, course_px * rng.uniform(1.6, 3.6), course_px * rng.uniform(0.08, 0.24)
        )

    def shading(self, rng: Generator, size: Size) -> Array:
        """Log shading: each brick's own tone, the mortar, and the shadow in its recess."""
        x, y = offsets(np.zeros(2), size)
        row, down = np.divmod(y / self.course_px, 1)
        column, along = np.divmod(x / self.length_px + row % 2 / 2, 1)
        tones = rng.uniform(0.08, 0.45) * rng.standard_normal((64, 64), np.float32)
        corner_px = rng.uniform(0, 0.15) * self.course_px
        beyond = [
            np.maximum(corner_px + self.mortar_px / 2 - (0.5 - np.abs(share - 0.5)) * side_px, 0)
            for share, side_px in ((down, self.course_px), (along, self.length_px))
        ]
        chips = smooth_noise(rng, size, 5) * 0.4 + smooth_noise(rng, size, self.course_px / 3)
        into_mortar = (
            np.hypot(*beyond) - corner_px + rng.uniform(0.03, 0.16) * self.mortar_px * chips
        )
        mortar = np.clip(into_mortar / rng.uniform(1, 2.5), 0, 1) * (np.hypot(*beyond) > 0)
        cast = np.rint(rng.uniform((0.1, -0.25), (0.4, 0.25)) * self.mortar_px).astype(int)
        recess = cv2.GaussianBlur(mortar * (1 - np.roll(mortar, tuple(cast), (0, 1))), (0, 0), 0.9)
        recess *= np.clip(0.7 + 0.35 * smooth_noise(rng, size, 25), 0, 1.5)
        joint = rng.uniform(-1, 1.3) + 0.15 * smooth_noise(rng, size, 3)
        brick = tones[row.astype(int) % 64, column.astype(int) % 64]
        shading: Array = brick + mortar * (joint - brick) - max(rng.uniform(-0.3, 1.1), 0) * recess
        return shading.astype(np.float32)

    def stairs(self, rng: Generator, start: Array, length_px: float) -> Array:
        """A crack's path down the joints, STEP_PX apart."""
        row, lean = round(start[1] / self.course_px), rng.choice([0.1, 0.5, 0.9])
        x = (round(start[0] / self.length_px) + row % 2 / 2) * self.length_px
        corners = []
        for each in range(row, row + int(length_px / self.course_px) + 2):
            corners += [(x, each * self.course_px), (x, (each + 1) * self.course_px)]
            x += self.length_px / 2 * (1 if rng.random() < lean else -1)
        reached = np.cumsum([0, *np.hypot(*np.diff(corners, axis=0).T)])
        steps = np.arange(0, length_px, STEP_PX)
        return np.column_stack(
            [
                np.interp(steps, reached, axis)
                + 0.25 * self.mortar_px * wobble(rng, len(steps), 45)
                + 0.9 * wobble(rng, len(steps), 7)
                for axis in np.transpose(corners)
            ]
        )


def offsets(origin: Array, size: Size) -> tuple[Array, Array]:
    """A row of x and a column of y, from `origin`."""
    x, y = (
        np.arange(side, dtype=np.float32) - float(at) for side, at in zip(size, origin, strict=True)
    )
    return x[None], y[:, None]


def across_line(rng: Generator, size: Size) -> Array:
    """Signed distance from a random line, most often nearly level or upright."""
    angle = rng.integers(4) * np.pi / 2 + rng.normal(0, rng.choice([0.03, 1]))
    x, y = offsets(rng.uniform(0.05, 0.95, 2) * size, size)
    return x * float(np.cos(angle)) + y * float(np.sin(angle))
