"""The frames whose lists are most wrong, on one page."""

import cv2
import numpy as np

from crack_inspect_ros.figures import PANEL_PX, page
from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.learning.row_scores import Row
from crack_inspect_ros.overlay import brightened, caption
from crack_inspect_ros.pipeline import Result

WORST, HEIGHT_PX = 12, 384
RIGHT, FALSE, MISSED, UNLISTED = (90, 220, 90), (40, 40, 255), (255, 160, 0), (0, 220, 255)


class ContactSheet:
    """Ranked by the length of centreline that is missed or made up: that suits any label."""

    def __init__(self) -> None:
        self._worst: list[tuple[int, Array]] = []

    def offer(self, result: Result, label: Array, rows: list[Row], wrong_px: int) -> None:
        if len(self._worst) < WORST or wrong_px > self._worst[-1][0]:
            self._worst.append((wrong_px, _cell(result, label, rows, wrong_px)))
            self._worst = sorted(self._worst, key=lambda each: -each[0])[:WORST]

    def picture(self) -> Array:
        cells = [cell for _, cell in self._worst]
        cells += [np.zeros_like(cells[0])] * (len(cells) % 2)
        rows = [np.hstack(cells[at : at + 2]) for at in range(0, len(cells), 2)]
        return page(
            "Worst first. Green: found. Red: not labelled. Blue: missed. Yellow: not listed.",
            rows,
        )


def _cell(result: Result, label: Array, rows: list[Row], wrong_px: int) -> Array:
    shrink = min(PANEL_PX / label.shape[1], HEIGHT_PX / label.shape[0])
    width, height = size = (
        max(int(label.shape[1] * shrink), 1),
        max(int(label.shape[0] * shrink), 1),
    )
    cell = np.zeros((HEIGHT_PX, 2, PANEL_PX, 3), np.uint8)
    plain, painted = cell[:height, 0, :width], cell[:height, 1, :width]
    plain[:] = painted[:] = cv2.resize(
        brightened(result.pair.rgb), size, interpolation=cv2.INTER_AREA
    )
    mask = result.mask > 0
    listed = mask & _near(rows, label.shape)
    for region, colour in (
        (listed & ~label, FALSE),
        (label & ~mask, MISSED),
        (mask & ~listed, UNLISTED),
        (listed & label, RIGHT),
    ):
        # Any share of a small pixel shows, or a large frame's hairlines would vanish.
        share = cv2.resize(region.astype(np.float32), size, interpolation=cv2.INTER_AREA)
        painted[share > 0.3 * min(shrink, 1)] = colour
    joined = cell.reshape(HEIGHT_PX, -1, 3)
    seen = "" if result.cameras else "NO SIGNAL, "
    caption(joined, f"{seen}{wrong_px} px wrong: {result.pair.name}", scale=0.55)
    return joined


def _near(rows: list[Row], shape: tuple[int, ...]) -> Array:
    lines = np.zeros(shape, np.uint8)
    for row in rows:
        lines[tuple(row.points.astype(int).clip(0, np.flip(shape) - 1).T[::-1])] = 1
    return cv2.dilate(lines, np.ones((41, 41), np.uint8)) > 0
