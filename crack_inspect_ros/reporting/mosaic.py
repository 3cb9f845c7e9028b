"""A segment's key frames pasted together, on as many sheets as it takes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from crack_inspect_ros.frames.frame import shrunk
from crack_inspect_ros.frames.geometry import (
    Array,
    corners,
    project,
    resizing,
    size_of,
    translation,
)
from crack_inspect_ros.survey.crack import Crack
from crack_inspect_ros.survey.journal import Journal, Patch

SHEET_FRAMES = 4.0
PAPER = 235


@dataclass(frozen=True)
class Sheet:
    low: Array
    high: Array
    """Its corners on the mosaic."""
    patches: list[Patch]
    cracks: list[Crack]

    @property
    def frames(self) -> float:
        """Its area."""
        return float((self.high - self.low).prod() / np.prod(self.patches[0].size))

    def picture(self, journal: Journal, frame_px: float) -> Array:
        """A frame gets about `frame_px` pixels. Each is from the frame whose middle is nearest."""
        zoom = min((frame_px / np.prod(self.patches[0].size)) ** 0.5, 1)
        size = np.maximum(np.ceil((self.high - self.low) * zoom), 1).astype(int)
        canvas, nearest = np.full(size[::-1], PAPER, np.uint8), np.zeros(size[::-1], np.uint8)
        sheet_from_mosaic = resizing(tuple(self.high - self.low), tuple(size)) @ translation(
            -self.low - 0.5
        )
        for patch in self.patches:
            sheet_from_frame = sheet_from_mosaic @ patch.mosaic_from_frame
            outline = project(sheet_from_frame, corners(patch.size))
            low = np.clip(np.floor(outline.min(0)), 0, size - 1).astype(int)
            high = np.clip(np.ceil(outline.max(0)) + 1, low + 1, size).astype(int)
            picture = journal.picture(patch)
            if (shrink := zoom * patch.size[0] / picture.shape[1]) < 0.7:
                picture = shrunk(
                    picture, tuple(np.ceil(np.multiply(size_of(picture), shrink)).astype(int))
                )
            box_from_frame, box = (
                translation(-low) @ sheet_from_frame,
                np.s_[low[1] : high[1], low[0] : high[0]],
            )
            pasted, near = (
                cv2.warpAffine(
                    each,
                    (box_from_frame @ resizing(size_of(each), patch.size))[:2],
                    tuple((high - low).tolist()),
                    flags=flags,
                    borderMode=border,
                )
                for each, flags, border in (
                    (picture, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE),
                    (_NEARNESS, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT),
                )
            )
            np.copyto(canvas[box], pasted, where=near > nearest[box])
            np.maximum(nearest[box], near, out=nearest[box])
        return canvas


_NEARNESS = (255 - 179 * np.hypot(*np.meshgrid(*[np.linspace(-1, 1, 256)] * 2))).astype(np.uint8)


def sheets(patches: list[Patch], cracks: list[Crack]) -> Iterator[Sheet]:
    """Of one segment, row by row."""
    outlines = np.array(
        [project(np.array(each.mosaic_from_frame), corners(each.size)) for each in patches]
    )
    lows, highs = outlines.min(1) - 0.5, outlines.max(1) + 0.5
    origin, extent = lows.min(0), highs.max(0) - lows.min(0)
    side = extent / np.ceil(extent / (SHEET_FRAMES * np.array(patches[0].size)))

    def cells(low: Array, high: Array) -> Iterator[tuple[int, ...]]:
        first, last = (((each - origin) // side).astype(int) for each in (low + 0.01, high - 0.01))
        return product(*(range(first[axis], last[axis] + 1) for axis in (1, 0)))

    patches_in, cracks_in = defaultdict(list), defaultdict(list)
    for index, box in enumerate(zip(lows, highs, strict=True)):
        for cell in cells(*box):
            patches_in[cell].append(index)
    for crack in cracks:
        points = np.vstack(crack.lines)
        for cell in cells(points.min(0), points.max(0)):
            cracks_in[cell].append(crack)
    for cell, chosen in sorted(patches_in.items()):
        corner = origin + side * cell[::-1]
        low, high = (
            np.maximum(corner, lows[chosen].min(0)),
            np.minimum(corner + side, highs[chosen].max(0)),
        )
        yield Sheet(low, high, [patches[index] for index in chosen], cracks_in[cell])
