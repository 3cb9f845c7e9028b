"""Labelled pictures in memory, from folders and from the simulator."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from crack_inspect_ros.frames.files import read_image
from crack_inspect_ros.frames.folder import list_folder
from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.frames.geometry import Array, resizing
from crack_inspect_ros.frames.labels import Labels
from crack_inspect_ros.learning.metrics import distance_to
from crack_inspect_ros.simulation.flight import Flight
from crack_inspect_ros.simulation.noise import log_uniform
from crack_inspect_ros.simulation.scenario import Scenario

FIRST_TRAINING_SEED = 1_000_000
"""Flights with lower seeds are never trained on, so they serve for testing."""


@dataclass(frozen=True)
class Sample:
    """float32 grey images, a boolean label, and the uint8 `target` and `trust` to learn from."""

    visible: Array
    thermal: Array | None
    rgb_from_thermal: Array
    label: Array
    target: Array
    trust: Array


@dataclass(frozen=True)
class SampleSet:
    name: str
    samples: list[Sample]
    coarse: bool = False
    """Its labels are wider than its cracks."""


def load_set(folder: Path, coarse: bool) -> SampleSet:
    """Each thermal image must show about the same view as its RGB image."""
    samples, labels = [], Labels(folder)
    for files in list_folder(folder):
        rgb = Frame(read_image(files.rgb))
        thermal = Frame(read_image(files.thermal)) if files.thermal else None
        same_view = resizing(thermal.size, rgb.size) if thermal else np.eye(3)
        samples.append(
            _sample(rgb, thermal, same_view, labels.read(files.rgb.stem, rgb.size), coarse)
        )
    return SampleSet(str(folder), samples, coarse)


def simulated_set(count: int, first_seed: int = FIRST_TRAINING_SEED) -> SampleSet:
    """Two frames from each of count/2 walls, from daylight to almost no light."""
    samples = []
    for seed in range(first_seed, first_seed + (count + 1) // 2):
        rng = np.random.default_rng(seed)
        thermal_width = int(rng.choice([120, 160, 240, 320, 320, 480]))
        scenario = Scenario(
            seed=seed,
            thermal_size=(thermal_width, thermal_width * 4 // 5),
            grey_level=log_uniform(rng, 2.5, 150),
            thermal_zoom=rng.uniform(0.8, 1.3),
        )
        flight = Flight(scenario)
        for time_s in rng.uniform(0, 18) + np.array([0, 7]):
            rgb, thermal = flight.rgb(time_s), flight.thermal(time_s)
            truth = flight.rgb_from_thermal(time_s, time_s)
            samples.append(_sample(rgb, thermal, truth, flight.mask(time_s) > 0, coarse=False))
    return SampleSet("simulated", samples[:count])


def _sample(
    rgb: Frame, thermal: Frame | None, rgb_from_thermal: Array, label: Array, coarse: bool
) -> Sample:
    target, trust = label, np.ones(label.shape)
    if coarse and label.any():
        target, trust = tighten(rgb.grey, label)
    return Sample(
        rgb.grey,
        thermal.grey if thermal else None,
        rgb_from_thermal,
        label,
        target.astype(np.uint8) * 255,
        (trust * 255).astype(np.uint8),
    )


def tighten(grey: Array, label: Array) -> tuple[Array, Array]:
    """A target and its trust from a label that says where a crack runs, not how wide it is.

    The darkest pixels along the label are crack, its brighter half probably is not, and the rest
    is left open. So wide labels do not teach wide masks.
    """
    half_width_px = float(np.percentile(distance_to(~label)[label], 80))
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
    trust = np.where(label & ~target, np.where(score > 0.1, 0.15, 0), 1)
    return target, trust
