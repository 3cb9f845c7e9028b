"""A survey's cracks against the simulator's."""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import combinations

import cv2
import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.spatial import cKDTree

from crack_inspect_ros.frames.geometry import Array, project
from crack_inspect_ros.pipeline import Pipeline, Result
from crack_inspect_ros.simulation.cracks import STEP_PX, Line, coverage
from crack_inspect_ros.simulation.flight import Flight
from crack_inspect_ros.survey.crack import Crack
from crack_inspect_ros.survey.surveyor import Surveyor

NEAR_PX = 6


@dataclass(frozen=True)
class Found:
    """A listed crack, and the truth in mm. `true` is None for a false one."""

    crack: Crack
    true: int | None
    length_mm: float = np.nan
    mean_mm: float = np.nan
    max_mm: float = np.nan
    by_mask_mm: float = np.nan
    """The mean width by a distance transform of the masks."""


def fly(flight: Flight, cycles: float = 1) -> tuple[list[Found], int]:
    """There and back, through the whole pipeline. The cracks, and how many segments there were."""
    with closing(Pipeline()) as pipeline, closing(Surveyor()) as surveyor:
        judge = Judge(flight, surveyor)
        for pair, time_s, _ in flight.pairs(
            round(cycles * flight.cycle_s * flight.scenario.rgb_hz)
        ):
            result = pipeline.process(replace(pair, range_m=flight.range_m(time_s)))
            surveyor.add(result.pair, result.registration, result.mask)
            if surveyor.segment and surveyor.segment.look is surveyor.look:
                judge.watch(result, time_s)
        return judge.found(), len(surveyor.journal.segments())


class Judge:
    """Notes where on the wall each crack was seen."""

    def __init__(self, flight: Flight, surveyor: Surveyor) -> None:
        self.flight, self.surveyor = flight, surveyor
        lines = [
            (number, line) for number, crack in enumerate(flight.surface.cracks) for line in crack
        ]
        self._owner = np.concatenate([np.full(len(line.points), number) for number, line in lines])
        widths_px = [as_drawn(line) for _, line in lines]
        self._widths_px = np.concatenate(widths_px)
        self._stretch_px = np.concatenate([uniform_filter1d(each, 52) for each in widths_px])
        self._tree = cKDTree(np.vstack([line.points for _, line in lines]))
        self._seen: dict[int, dict[int, tuple[bool, float]]] = {}
        self._off: Counter[int] = Counter()

    def watch(self, result: Result, time_s: float) -> None:
        """Call it now and then, after the surveyor has been given that result."""
        wall_from_rgb = np.linalg.inv(self.flight.rgb_from_wall(time_s))
        inside = cv2.dilate(cv2.distanceTransform(result.mask, cv2.DIST_L2, 5), np.ones((3, 3)))
        for seen in self.surveyor.view().cracks:
            for is_branch, points, _ in seen.lines:
                on_wall = project(wall_from_rgb, points)
                zoom = np.hypot(*(project(wall_from_rgb, points + np.array([0, 1])) - on_wall).T)
                by_mask = (2 * inside[tuple(np.rint(points).astype(int).T[::-1])] - 1) * zoom
                distance, nearest = self._tree.query(on_wall)
                near = distance < NEAR_PX
                self._off[seen.crack.crack_id] += (~near).sum() - near.sum()
                self._seen.setdefault(seen.crack.crack_id, {}).update(
                    (point, (is_branch, width))
                    for point, width in zip(nearest[near], by_mask[near], strict=True)
                )

    def found(self) -> list[Found]:
        return [self._judged(crack) for crack in self.surveyor.cracks()]

    def _judged(self, crack: Crack) -> Found:
        seen = self._seen.get(crack.crack_id)
        if not seen or self._off[crack.crack_id] > 0:
            return Found(crack, None)
        true = int(np.bincount(self._owner[list(seen)]).argmax())
        main = {point: width for point, (is_branch, width) in seen.items() if not is_branch} or {
            0: np.nan
        }
        truth = (
            tip_to_tip_px(self.flight.surface.cracks[true]),
            self._widths_px[list(main)].mean(),
            self._stretch_px[self._owner == true].max(),
            np.mean([width for width in main.values() if not width < 0]),
        )
        return Found(crack, true, *(self.flight.mm_per_px * each for each in truth))


def as_drawn(line: Line) -> Array:
    """Its widths, scaled to the area that it covers. A wide zigzag covers up to 3% more."""
    moved = Line(line.points - line.points.min(0) + 30, line.widths_px)
    area = coverage([moved], tuple(moved.points.max(0).astype(int) + 30)).sum()
    return line.widths_px * area / (STEP_PX * line.widths_px.sum())


def tip_to_tip_px(crack: list[Line]) -> float:
    """Of the path with the most area, which may run out along a branch or two."""
    trunk = crack[0]
    areas = np.cumsum(trunk.widths_px)
    arms = [(0, 0, 0.0), (len(areas) - 1, 0, 0.0)] + [
        (
            np.hypot(*(trunk.points - line.points[0]).T).argmin(),
            len(line.points),
            line.widths_px.sum(),
        )
        for line in crack[1:]
    ]
    paths = [
        (abs(areas[a[0]] - areas[b[0]]) + a[2] + b[2], abs(a[0] - b[0]) + a[1] + b[1])
        for a, b in combinations(arms, 2)
    ]
    return STEP_PX * max(paths)[1]
