"""What trained models add to a set: labels for unlabelled pictures, and marks to be judged."""

from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np

from crack_inspect_ros.frames.frame import Pair
from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.frames.labels import Label
from crack_inspect_ros.fusion.fused import fuse
from crack_inspect_ros.inference.backend import LEVELS
from crack_inspect_ros.inference.choice import open_backend
from crack_inspect_ros.inference.model import load_model
from crack_inspect_ros.inference.segmenter import Segmenter
from crack_inspect_ros.inference.tiling import probabilities
from crack_inspect_ros.inference.windows import toned
from crack_inspect_ros.learning.samples import Sample, SampleSet, sample_of
from crack_inspect_ros.settings import Settings

SHORTEST_SURE_PX = 80
MARKS_THRESHOLD = 0.25
"""Lower than any model's own, so that the second look meets more false marks."""


def model_labelled(name: str, pairs: list[Pair], teacher: str) -> SampleSet:
    """The pictures in which the teacher is sure of a long crack. What it doubts is left open."""
    model, samples = load_model(teacher, role=None), []
    with closing(open_backend(model, Settings())) as backend:
        for pair in pairs:
            image = (
                toned(pair.rgb.pixels) if model.is_second_look else fuse(model.fusion, pair, None)
            )
            probability = (probabilities(backend, image) - 1.0) / LEVELS
            if (sure := _sure(probability, 0.7 if model.is_second_look else 0.4)).any():
                sample = sample_of(pair, Label(sure, sure & model.is_second_look))
                near = cv2.dilate(sure.astype(np.uint8), np.ones((7, 7), np.uint8)) > 0
                doubted = (probability > (0.3 if model.is_second_look else 0.1)) & ~near
                sample.trust[cv2.dilate(doubted.astype(np.uint8), np.ones((5, 5))) > 0] = 0
                samples.append(sample)
    return SampleSet(name, samples, coarse=True)


def _sure(probability: Array, threshold: float) -> Array:
    count, parts, boxes, _ = cv2.connectedComponentsWithStats((probability > threshold).astype("B"))
    means = np.bincount(parts.ravel(), probability.ravel(), count) / np.maximum(boxes[:, 4], 1)
    long = np.hypot(boxes[:, 2], boxes[:, 3]) > SHORTEST_SURE_PX
    return (long & (means > (1 + threshold) / 2))[parts]


def with_marks(sets: list[SampleSet], model_name: str) -> list[SampleSet]:
    """Each sample with the masks of a fast model."""
    model = load_model(model_name)

    def marked(sample: Sample) -> Sample:
        fused = model.fusion.fuse(sample.visible, sample.thermal, sample.warp)
        return replace(sample, marks=segmenter.mask(fused))

    with closing(Segmenter(model, Settings(threshold=MARKS_THRESHOLD))) as segmenter:
        distinct = {id(each): each for each in sets}
        done = {
            key: replace(each, samples=[marked(sample) for sample in each.samples])
            for key, each in distinct.items()
        }
    return [done[id(each)] for each in sets]
