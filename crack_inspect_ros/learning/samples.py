"""Labelled pictures in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from joblib import Parallel, delayed

from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.frames.geometry import Array, size_of
from crack_inspect_ros.frames.labels import Label
from crack_inspect_ros.fusion.warp import Warp
from crack_inspect_ros.learning.metrics import distance_to
from crack_inspect_ros.machine import cores
from crack_inspect_ros.simulation.flight import Flight
from crack_inspect_ros.simulation.noise import log_uniform
from crack_inspect_ros.simulation.scenario import SURFACES, Scenario

SIMULATED = "simulated frames"
FIRST_TRAINING_SEED = 1_000_000
"""Flights with lower seeds are never trained on, so they serve for testing."""


@dataclass(frozen=True)
class Sample:
    """The RGB pixels, float32 thermal, a boolean label, and the uint8 `target` and `trust`."""

    name: str
    pixels: Array
    thermal: Array | None
    rgb_from_thermal: Array
    label: Array
    target: Array
    trust: Array
    marks: Array | None = None
    """For a second look: 255 where the fast network sees a crack, rightly or not."""

    @property
    def visible(self) -> Array:
        """float32 grey. It is not kept, since it would double the memory that a set takes."""
        return Frame(self.pixels).grey

    @cached_property
    def on_crack(self) -> Array:
        """N×2 points."""
        return 4 * np.argwhere(self.label[::4, ::4])[:, ::-1]

    @cached_property
    def on_false_mark(self) -> Array:
        """N×2 points."""
        assert self.marks is not None
        near = cv2.dilate(self.label[::2, ::2].astype(np.uint8), np.ones((11, 11), np.uint8))
        return 2 * np.argwhere((self.marks[::2, ::2] > 0) & (near == 0))[:, ::-1]

    @property
    def warp(self) -> Warp:
        return Warp(self.rgb_from_thermal, size_of(self.pixels))


@dataclass(frozen=True)
class SampleSet:
    name: str
    samples: list[Sample]
    coarse: bool = False
    """Its labels are wider than its cracks."""

    @cached_property
    def frames(self) -> float:
        """A large photograph counts as several."""
        return sum(max(each.label.size / 500_000, 1) for each in self.samples)


def simulated_set(
    count: int,
    first_seed: int = FIRST_TRAINING_SEED,
    surfaces: Sequence[str] = (*SURFACES, "concrete"),
) -> SampleSet:
    """Three frames from each of count/3 walls, from daylight to almost no light."""
    seeds = range(first_seed, first_seed + (count + 2) // 3)
    walls = Parallel(cores() if count > 60 else 1)(
        delayed(_simulated)(seed, surfaces[seed % len(surfaces)]) for seed in seeds
    )
    return SampleSet(SIMULATED, [sample for wall in walls for sample in wall][:count])


def _simulated(seed: int, surface: str) -> list[Sample]:
    rng, samples = np.random.default_rng(seed), []
    thermal_width = int(rng.choice([120, 160, 240, 320, 320, 480]))
    scenario = Scenario(
        seed=seed,
        surface=surface,
        thermal_size=(thermal_width, thermal_width * 4 // 5),
        grey_level=min(log_uniform(rng, 3, 500), rng.uniform(100, 160)),
        thermal_zoom=rng.uniform(0.8, 1.3),
    )
    flight = Flight(scenario)
    for time_s in rng.uniform(0, 18) + np.array([0, 4, 9]):
        truth = flight.rgb_from_thermal(time_s, time_s)
        pair = Pair(flight.rgb(time_s), flight.thermal(time_s), rgb_from_thermal=truth)
        mask = flight.mask(time_s) > 0
        samples.append(sample_of(pair, Label(mask, np.zeros_like(mask))))
    return samples


def sample_of(pair: Pair, label: Label, coarse: bool = False) -> Sample:
    """Thermal is kept only if the pair says where it lies."""
    target, trust = label.mask, np.ones(label.mask.shape, np.float32)
    if (rough := label.rough | (label.mask & coarse)).any():
        tight, trust = tighten(Frame(pair.rgb.pixels).grey, rough)
        target = np.where(rough, tight, target)
    placed = pair.rgb_from_thermal
    return Sample(
        pair.name,
        pair.rgb.pixels,
        pair.thermal.grey if pair.thermal and placed is not None else None,
        np.eye(3) if placed is None else placed,
        label.mask,
        target.astype(np.uint8) * 255,
        (trust * 255).astype(np.uint8),
    )


def tighten(grey: Array, label: Array) -> tuple[Array, Array]:
    """A target and its trust from a label that says where a crack runs, not how wide it is.

    The darkest pixels along the label are crack, its brighter half probably is not, and the rest
    is left open. So wide labels do not teach wide masks. Its middle is always crack or open, or
    faint stretches would teach broken ones.
    """
    depth_px = distance_to(~label)
    half_width_px = float(np.percentile(depth_px[label], 80))
    smooth = cv2.GaussianBlur(grey, (0, 0), 0.6 + 0.12 * half_width_px)
    inside = label.astype(np.float32)

    def along_label(values: Array) -> Array:
        sigma = 2 + half_width_px
        total = cv2.GaussianBlur(values * inside, (0, 0), sigma)
        mean: Array = total / (cv2.GaussianBlur(inside, (0, 0), sigma) + 1e-6)
        return mean

    deviation = smooth - along_label(smooth)
    score = deviation / np.sqrt(along_label(deviation**2) + 1e-6)
    target = label & (score < -0.45)
    middle = depth_px > cv2.dilate(depth_px, np.ones((5, 5), np.uint8)) - 1.5
    trust = np.where(label & ~target, np.where((score > 0.1) & ~middle, 0.15, 0), 1)
    return target, trust
