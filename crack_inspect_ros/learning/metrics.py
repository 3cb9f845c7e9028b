"""Scores of masks against labels, pooled over a set."""

from dataclasses import astuple, dataclass

import cv2
import numpy as np
from skimage.morphology import skeletonize

from crack_inspect_ros.frames.geometry import Array

TOLERANCE_PX = 4


@dataclass(frozen=True)
class Counts:
    """Pixel counts. Add those of a set's frames, then read the scores."""

    pixels: int = 0
    both: int = 0
    either: int = 0
    marked_line: int = 0
    marked_line_right: int = 0
    label_line: int = 0
    label_line_found: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def crack_iou(self) -> float:
        return _share(self.both, self.either)

    @property
    def miou(self) -> float:
        """The mean of the crack's and the background's IoU."""
        return (self.crack_iou + _share(self.pixels - self.either, self.pixels - self.both)) / 2

    @property
    def centreline_f1(self) -> float:
        """Whether the mask runs where the label runs, however wide either is."""
        precision = _share(self.marked_line_right, self.marked_line)
        recall = _share(self.label_line_found, self.label_line)
        return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def count(mask: Array, label: Array) -> Counts:
    """Compare two boolean images.

    The mask's skeleton is right within 4 px of the label. The label's skeleton is found where the
    mask comes within the label's half-width plus 4 px.
    """
    marked_line, label_line = skeletonize(mask), skeletonize(label)
    reach = distance_to(~label)[label_line] + TOLERANCE_PX
    return Counts(
        mask.size,
        int((mask & label).sum()),
        int((mask | label).sum()),
        int(marked_line.sum()),
        int((distance_to(label)[marked_line] <= TOLERANCE_PX).sum()),
        int(label_line.sum()),
        int((distance_to(mask)[label_line] <= reach).sum()),
    )


def distance_to(region: Array) -> Array:
    return cv2.distanceTransform((~region).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def _share(part: int, whole: int) -> float:
    """Nothing to find and nothing found is a full score."""
    return part / whole if whole else 1.0
