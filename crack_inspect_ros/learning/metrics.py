"""Scores of masks against labels, pooled over a set."""

from dataclasses import astuple, dataclass, replace

import cv2
import numpy as np
from skimage.morphology import skeletonize

from crack_inspect_ros.frames.geometry import Array

TOLERANCE_PX = 4


@dataclass(frozen=True)
class Counts:
    """Add those of a set's frames, then read the scores."""

    frames: int = 0
    pixels: int = 0
    marked: int = 0
    labelled: int = 0
    both: int = 0
    sound_frames: int = 0
    """Those whose label has no crack."""
    sound_frames_marked: int = 0
    sound_pixels: int = 0
    sound_pixels_marked: int = 0
    marked_line: int = 0
    marked_line_right: int = 0
    label_line: int = 0
    label_line_found: int = 0
    cracks_found: int = 0
    breaks: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def _either(self) -> int:
        return self.marked + self.labelled - self.both

    @property
    def crack_iou(self) -> float:
        return _share(self.both, self._either)

    @property
    def miou(self) -> float:
        """The mean of the crack's and the background's IoU."""
        return (self.crack_iou + _share(self.pixels - self._either, self.pixels - self.both)) / 2

    @property
    def mpa(self) -> float:
        """The mean of the crack's and the background's recall."""
        background = _share(self.pixels - self._either, self.pixels - self.labelled)
        return (_share(self.both, self.labelled) + background) / 2

    @property
    def f1(self) -> float:
        return _share(2 * self.both, self.marked + self.labelled)

    @property
    def centreline_f1(self) -> float:
        """Whether the mask runs where the label runs, however wide either is."""
        precision = _share(self.marked_line_right, self.marked_line)
        recall = _share(self.label_line_found, self.label_line)
        return 2 * precision * recall / (precision + recall) if precision + recall else 0.0

    @property
    def breaks_per_crack(self) -> float | None:
        return self.breaks / self.cracks_found if self.cracks_found else None

    @property
    def sound_share_marked(self) -> float | None:
        return self.sound_pixels_marked / self.sound_pixels if self.sound_pixels else None


def count_pixels(mask: Array, label: Array) -> Counts:
    """Compare two boolean images, quickly: without centrelines and breaks."""
    marked, labelled, both = (int(np.count_nonzero(each)) for each in (mask, label, mask & label))
    sound = () if labelled else (1, int(marked > 0), mask.size, marked)
    return Counts(1, mask.size, marked, labelled, both, *sound)


def count(mask: Array, label: Array) -> Counts:
    """Compare two boolean images.

    The mask's skeleton is right within 4 px of the label. The label's skeleton is found where the
    mask comes within the label's half-width plus 4 px.
    """
    marked_line, label_line = skeletonize(mask), skeletonize(label)
    reach = distance_to(~label)[label_line] + TOLERANCE_PX
    cracks_found, pieces = _pieces(mask, label)
    return replace(
        count_pixels(mask, label),
        marked_line=int(marked_line.sum()),
        marked_line_right=int((distance_to(label)[marked_line] <= TOLERANCE_PX).sum()),
        label_line=int(label_line.sum()),
        label_line_found=int((distance_to(mask)[label_line] <= reach).sum()),
        cracks_found=cracks_found,
        breaks=pieces - cracks_found,
    )


def _pieces(mask: Array, label: Array) -> tuple[int, int]:
    """How many of the label's cracks the mask touches, and in how many pieces."""
    both = mask & label
    cracks, pieces = (
        cv2.connectedComponents(each.astype(np.uint8))[1][both] for each in (label, mask)
    )
    return len(np.unique(cracks)), len(np.unique(cracks + 1j * pieces))


def distance_to(region: Array) -> Array:
    return cv2.distanceTransform((~region).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def _share(part: int, whole: int) -> float:
    """Nothing to find and nothing found is a full score."""
    return part / whole if whole else 1.0
