"""A rig of two cameras and a lamp, flying to and fro along a wall."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial

import cv2
import numpy as np

from crack_inspect_ros.frames.bearings import Depth
from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.frames.geometry import Array, Size, centre_of, project, resizing
from crack_inspect_ros.frames.lens import Lens, undistorted_of_raw
from crack_inspect_ros.simulation.noise import photograph
from crack_inspect_ros.simulation.scenario import Scenario
from crack_inspect_ros.simulation.surface import Surface

START_NS = 1_700_000_000 * 10**9
STANDOFF_MM = 600.0
EXPOSURE_S = 0.012
SWAY_RAD_S = np.array([0.35, 0.9, 0.5, 0.7, 1.1, 0.6])
"""Along, up, away, pitch, yaw and roll."""


class Flight:
    """Frames and their truth at any time. One wall pixel is about one RGB pixel."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        rng = np.random.default_rng(scenario.seed)
        width, height = scenario.rgb_size
        wall = round(scenario.wall_frames * width), round(1.3 * height + 0.2 * width)
        self.surface = Surface(rng, wall, scenario)
        self._reach = scenario.wall_frames / 2 - 0.65
        # A longer wall takes longer, at the same speed.
        self._sway_rad_s = SWAY_RAD_S * (0.85 / self._reach, 1, 1, 1, 1, 1)
        self.cycle_s = 2 * np.pi / self._sway_rad_s[0]
        self.rgb_matrix = _camera_matrix(scenario.rgb_size, 1)
        self.rgb_camera = Lens.calibrated(width, height, self.rgb_matrix.ravel())
        self.thermal_matrix = _camera_matrix(scenario.thermal_size, scenario.thermal_zoom)
        k, d = self.thermal_matrix.ravel(), (scenario.thermal_k1, 0, 0, 0, 0)
        self.thermal_lens = Lens.of(*scenario.thermal_size, k, d, "plumb_bob")
        self.thermal_latency_s = max(scenario.thermal_lag_ms / 1000, 0)  # stamped on arrival
        self.mm_per_px = STANDOFF_MM / self.rgb_matrix[0, 0]
        self._phases = rng.uniform(0, 2 * np.pi, 6)
        roll = cv2.Rodrigues(np.radians([0, 0, scenario.thermal_roll_deg]))[0]
        self._thermal_turn = roll @ cv2.Rodrigues(np.radians(rng.uniform(-1, 1, 3) * (1, 1, 2)))[0]
        self._thermal_offset_mm = np.array([rng.uniform(15, 30), rng.uniform(-8, 8), 0])
        self._tint = rng.uniform(0.93, 1.07, 3).astype(np.float32)
        self._beam = _beam(scenario.rgb_size, rng.uniform(-0.12, 0.12, 2), rng.uniform(0.4, 0.7))
        self._thermal_rays = _undistorted_pixels(scenario, self.thermal_lens)
        columns = 0.008 * rng.standard_normal(scenario.thermal_size[0])
        self._thermal_pattern_k = columns - 0.15 * _beam(scenario.thermal_size, np.zeros(2), 0.6)

    def pose(self, time_s: float) -> tuple[Array, Array]:
        """The RGB camera's position in mm, and the turn from the wall's axes to its own.

        The wall's x and y are those of its pixels, and z goes into it.
        """
        sway = np.sin(time_s * self._sway_rad_s + self._phases)
        width, height = self.scenario.rgb_size
        over_px = centre_of(self.surface.size) + sway[:2] * (self._reach * width, 0.06 * height)
        over_px[0] += 0.04 * width * np.sin(2.3 * time_s)  # gusts
        oblique = cv2.Rodrigues(np.radians([0.0, self.scenario.yaw_deg, 0.0]))[0]
        position_mm = np.append(over_px * self.mm_per_px, 0)
        position_mm -= 1000 * self.range_m(time_s) * oblique[2]
        return position_mm, cv2.Rodrigues(np.radians(sway[3:] * (2, 2, 3)))[0] @ oblique

    def _from_wall(self, time_s: float, thermal: bool = False) -> Array:
        """Wall pixels to a camera's undistorted pixels."""
        position_mm, turn = self.pose(time_s)
        pose = np.column_stack([turn[:, :2] * self.mm_per_px, -turn @ position_mm])
        if not thermal:
            return self.rgb_matrix @ pose
        pose[:, 2] -= self._thermal_offset_mm
        return self.thermal_matrix @ self._thermal_turn @ pose

    def range_m(self, time_s: float) -> float:
        return (
            STANDOFF_MM
            / 1000
            * (1 + self.scenario.sway * float(np.sin(time_s * SWAY_RAD_S + self._phases)[2]))
        )

    def rgb_from_wall(self, time_s: float) -> Array:
        return self._from_wall(time_s)

    def rgb_from_thermal(self, rgb_s: float, thermal_s: float) -> Array:
        """The true homography between two frames, from undistorted thermal pixels."""
        matrix = self._from_wall(rgb_s) @ np.linalg.inv(self._from_wall(thermal_s, thermal=True))
        return matrix / matrix[2, 2]

    def mask(self, time_s: float) -> Array:
        """0 or 255, in the RGB frame."""
        label = self._seen(self.surface.label, time_s)
        return np.where(label > 0.5, 255, 0).astype(np.uint8)

    def rgb(self, time_s: float) -> Frame:
        instants = time_s + EXPOSURE_S * np.linspace(-0.5, 0.5, 3)
        moving = np.mean([self._seen(self.surface.albedo, at) for at in instants], axis=0)
        light = cv2.GaussianBlur(moving, (0, 0), self.scenario.blur_px) * self._beam
        colour = light[..., None] * self._tint
        if self.surface.tint is not None:  # it is of coded values, and this is linear light
            colour *= cv2.pow(self._seen(self.surface.tint, time_s), 2.2)
        pixels = photograph(self._rng(time_s), colour, self.scenario.grey_level)
        return Frame(pixels, stamp_ns(time_s))

    def thermal(self, time_s: float) -> Frame:
        """uint16 centikelvin."""
        wall_from_thermal = np.linalg.inv(self._from_wall(time_s, thermal=True))
        on_wall = cv2.perspectiveTransform(self._thermal_rays, wall_from_thermal)
        warmth_k = cv2.remap(
            self.surface.warmth_k, on_wall, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
        )  # type: ignore[call-overload]
        size = self.scenario.thermal_size
        warmth_k = cv2.resize(warmth_k, size, interpolation=cv2.INTER_AREA)
        warmth_k = cv2.GaussianBlur(warmth_k, (0, 0), 0.9) + self._thermal_pattern_k
        kelvin = 285 + warmth_k + 0.03 * self._rng(time_s).standard_normal(size[::-1])
        pixels = np.rint(100 * kelvin).astype(np.uint16)
        return Frame(pixels, self.thermal_stamp_ns(time_s), self.thermal_lens)

    def depth_mm(self, time_s: float) -> Array:
        """uint16, in the RGB frame, with 2 mm of noise and 2% of holes."""
        rng, (width, height) = self._rng(time_s), self.scenario.rgb_size
        across, down, offset = np.linalg.inv(self._from_wall(time_s))[2]
        true_mm = 1 / (across * np.arange(width) + down * np.arange(height)[:, None] + offset)
        read_mm = np.rint(true_mm + 2 * rng.standard_normal(true_mm.shape))
        return np.where(rng.random(true_mm.shape) < 0.02, 0, read_mm).astype(np.uint16)

    def thermal_stamp_ns(self, time_s: float) -> int:
        return stamp_ns(time_s + self.scenario.thermal_lag_ms / 1000)

    def thermal_time_s(self, time_s: float) -> float:
        """When the last thermal frame that has arrived by `time_s` was taken."""
        rate_hz = self.scenario.thermal_hz
        return math.floor((time_s - self.thermal_latency_s) * rate_hz + 1e-9) / rate_hz

    def pairs(self, count: int) -> Iterator[tuple[Pair, float, float]]:
        """RGB frames, each with the newest thermal frame, and when the two were really taken."""
        thermal_at = lru_cache(1)(self.thermal)
        for index in range(count):
            rgb_s = index / self.scenario.rgb_hz
            thermal_s = self.thermal_time_s(rgb_s)
            depth = Depth(partial(self.depth_mm, rgb_s)) if self.scenario.depth_hz else None
            pair = Pair(self.rgb(rgb_s), thermal_at(thermal_s), f"{index:06d}", depth=depth)
            yield replace(pair, camera=self.rgb_camera), rgb_s, thermal_s

    def _seen(self, layer: Array, time_s: float) -> Array:
        return cv2.warpPerspective(
            layer, self._from_wall(time_s), self.scenario.rgb_size, borderMode=cv2.BORDER_REFLECT
        )

    def _rng(self, time_s: float) -> np.random.Generator:
        return np.random.default_rng([self.scenario.seed, stamp_ns(time_s)])


def stamp_ns(time_s: float) -> int:
    return START_NS + round(time_s * 1e9)


def _camera_matrix(size: Size, zoom: float) -> Array:
    focal, (x, y) = 1.2 * zoom * size[0], centre_of(size)
    return np.array([[focal, 0, x], [0, focal, y], [0, 0, 1]])


def _beam(size: Size, aim: Array, spread: float) -> Array:
    """1 where the lamp points. `aim` and `spread` are shares of the frame."""
    x, y = np.meshgrid(np.linspace(-0.5, 0.5, size[0]), np.linspace(-0.5, 0.5, size[1]))
    falloff: Array = np.exp(-((x - aim[0]) ** 2 + (y - aim[1]) ** 2) / spread**2)
    return falloff.astype(np.float32)


def _undistorted_pixels(scenario: Scenario, lens: Lens | None) -> Array:
    """Where the thermal pixels look, sampled as finely as the RGB frame so that none aliases."""
    fine = width, height = max(scenario.rgb_size, scenario.thermal_size)
    samples = (
        undistorted_of_raw(lens, fine)
        if lens
        else np.dstack(np.meshgrid(np.arange(width), np.arange(height)))
    )
    pixels = project(resizing(fine, scenario.thermal_size), samples.reshape(-1, 2))
    return pixels.reshape(height, width, 2).astype(np.float32)
