"""Scores of what the user gets: the rows of cracks.csv against a label, pooled over a set."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial import cKDTree

from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.survey.strands import pieces
from crack_inspect_ros.survey.thinning import thin
from crack_inspect_ros.survey.trace import SHORTEST_PX

REAL_WITHIN_PX = 12
WIDE_PX = 15
WIDTH_EDGES_PX = (3, 7, WIDE_PX)
WIDTH_NAMES = ("to 3 px", "3 to 7 px", "7 to 15 px", "over 15 px")


@dataclass(frozen=True)
class Row:
    widest: tuple[float, float]
    length_px: float
    """With its branches."""
    points: Array
    """N×2 along all its lines."""


@dataclass
class RowCounts:
    """Give it each frame of a set, then read the scores. One that has no basis is None."""

    frames: int = 0
    rows: int = 0
    real_rows: int = 0
    doubtful_rows: int = 0
    cracks_found: int = 0
    wide_cracks: int = 0
    wide_cracks_found: int = 0
    labelled_px: float = 0
    listed_px: float = 0
    marked_px: float = 0
    """The masks' length that lies on a label."""
    marked_and_listed_px: float = 0
    by_width_px: Array = field(default_factory=lambda: np.zeros((2, len(WIDTH_NAMES))))
    """The labelled length that a row runs along, and all of it."""

    def add(self, rows: Sequence[Row], doubtful: int, mask: Array, label: Array) -> int:
        """It gives the length that the list misses or makes up. The images are boolean."""
        self.frames += 1
        self.rows += len(rows)
        self.doubtful_rows += doubtful
        if not label.any():
            return sum(round(row.length_px) for row in rows)
        labelled, marked = _Skeleton(label), _Skeleton(mask)
        on_label = cKDTree(np.argwhere(label)[:, ::-1], balanced_tree=False)
        real = [row for row in rows if on_label.query(row.widest)[0] <= REAL_WITHIN_PX]
        nearest = cKDTree(labelled.points)
        self.real_rows += len(real)
        self.cracks_found += len({labelled.piece[nearest.query(row.widest)[1]] for row in real})
        self.labelled_px += (total_px := labelled.length_px.sum())
        self.listed_px += min(sum(row.length_px for row in real), total_px)

        lines = cKDTree(np.vstack([np.empty((0, 2)), *(row.points for row in rows)]))
        listed = labelled.length_px * labelled.is_along(lines)
        band = np.searchsorted(WIDTH_EDGES_PX, labelled.width_px)
        for counts, length_px in zip(self.by_width_px, (listed, labelled.length_px), strict=True):
            counts += np.bincount(band, length_px, len(WIDTH_NAMES))
        whole, wide_part, found = (
            np.bincount(labelled.piece, each)
            for each in (
                labelled.length_px,
                labelled.length_px * (labelled.width_px > WIDE_PX),
                listed,
            )
        )
        wide = (whole >= SHORTEST_PX) & (wide_part > whole / 2)
        self.wide_cracks += int(wide.sum())
        self.wide_cracks_found += int((wide & (found >= whole / 3)).sum())

        right = marked.length_px * (on_label.query(marked.points, distance_upper_bound=5)[0] <= 4)
        self.marked_px += right.sum()
        self.marked_and_listed_px += right[marked.is_along(lines)].sum()
        false_px = sum(
            row.length_px * np.mean(on_label.query(row.points)[0] > REAL_WITHIN_PX) for row in rows
        )
        return round(total_px - listed.sum() + false_px)

    def scores(self) -> dict[str, object]:
        return {
            "rows": self.rows,
            "doubtful_rows": self.doubtful_rows,
            "rows_real": _ratio(self.real_rows, self.rows),
            "length_listed": _ratio(self.listed_px, self.labelled_px),
            "false_rows_per_frame": _ratio(self.rows - self.real_rows, self.frames),
            "rows_per_crack": _ratio(self.real_rows, self.cracks_found),
            "marked_length_listed": _ratio(self.marked_and_listed_px, self.marked_px),
            "wide_cracks": self.wide_cracks,
            "wide_cracks_listed": _ratio(self.wide_cracks_found, self.wide_cracks),
            **{
                f"recall {name}": _ratio(*lengths)
                for name, lengths in zip(WIDTH_NAMES, self.by_width_px.T, strict=True)
            },
        }


class _Skeleton:
    def __init__(self, region: Array) -> None:
        self.points, half_px, links = thin(region.astype(np.uint8))
        self.width_px, self.piece = 2 * half_px - 1.5, pieces(len(half_px), links)
        self.length_px = np.ones(len(half_px))
        """Each pixel counts as one, as is usual for skeletons."""

    def is_along(self, lines: cKDTree) -> Array:
        return lines.query(self.points)[0] <= REAL_WITHIN_PX + self.width_px / 2


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
