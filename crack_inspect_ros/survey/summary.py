"""From a trace to the crack that is reported."""

import math
from bisect import bisect_right
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.ndimage import median_filter

from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.survey.atlas import Atlas
from crack_inspect_ros.survey.centrelines import BLOCK
from crack_inspect_ros.survey.crack import Crack, Size
from crack_inspect_ros.survey.map_cracking import cracked_area
from crack_inspect_ros.survey.scale import Basis
from crack_inspect_ros.survey.strands import Strand, strands
from crack_inspect_ros.survey.trace import (
    DOUBT,
    FLOOR,
    HALF,
    IF_LINEAR,
    KEY,
    MM,
    MM_PER_PX,
    MM_WEIGHT,
    PX,
    SHORTEST_PX,
    WEIGHT,
    WITHIN,
    Trace,
    X,
    Y,
)
from crack_inspect_ros.survey.verdicts import confidence_of

LEAST_SCALED = 0.8
"""A crack gets millimetres if this share of it had a scale, which is carried to the rest."""
SHORTEST_BRANCH_PX = 20
SWELLING = 31
"""The points of a median filter that takes out what is under 30 px long."""
_STRETCH = 2 * BLOCK + 1
"""The points over which the greatest width holds."""
_PROFILE_POINTS = 120
GAMMA_MARGIN = 1.25
"""The fit's own error adds to that of a wrong gamma."""


@dataclass(frozen=True)
class Summary:
    crack: Crack
    lines: list[Array]
    """The trace's points along the main path, then along each branch."""
    widths: Array
    """At each of the trace's points, in the crack's unit. NaN where it is not resolved."""


@dataclass(frozen=True)
class _Gauge:
    """A trace's points in one unit."""

    width: Array
    per_px: Array
    doubt_px: Array
    floor_px: Array
    if_linear_px: Array
    scale_doubt: float = 0

    def over(self, points: Array) -> tuple[float | None, float, float]:
        """The mean width if it is resolved, its 95% uncertainty, and a bound on it."""
        width, per_px, doubt_px, floor_px = (
            float(each[points].mean())
            for each in (self.width, self.per_px, self.doubt_px, self.floor_px)
        )
        uncertainty = float(self.uncertainty(width, per_px, doubt_px, len(points) / BLOCK))
        bound = max(width + uncertainty, floor_px * per_px)
        places = 1 - math.floor(math.log10(bound))
        bound = math.ceil(bound * 10**places) / 10**places
        return width if width >= floor_px * per_px else None, uncertainty, bound

    def uncertainty(
        self, width: Array | float, per_px: Array | float, doubt_px: Array | float, stretches: float
    ) -> Array:
        """Errors of contrast and blur are common to a crack's stretches, and do not average out."""
        variance_px = 0.12**2 + doubt_px**2 * (0.1 + 1 / stretches)
        return np.sqrt(4 * variance_px * per_px**2 + (0.05**2 + self.scale_doubt**2) * width**2)

    def with_gamma(self, uncertainty: float, points: Array) -> float:
        """An unknown gamma can only make a crack narrower, so it has no part in the bounds."""
        narrower = float((self.if_linear_px[points] * self.per_px[points]).mean())
        return math.hypot(uncertainty, GAMMA_MARGIN * narrower)


def summarise(trace: Trace, segment: int, atlas: Atlas, settings: Settings) -> Summary | None:
    """None for a trace that is too short, or that the frames do not uphold."""
    lines = _lines(trace)
    if not lines or not trace.portrait or not trace.crack_id:
        return None
    sums = trace.points.astype(float)
    with np.errstate(invalid="ignore"):
        width_px, doubt_px, floor_px, if_linear_px = (
            sums[:, each] / sums[:, WEIGHT] for each in (PX, DOUBT, FLOOR, IF_LINEAR)
        )
        width_mm, mm_per_px = (sums[:, each] / sums[:, MM_WEIGHT] for each in (MM, MM_PER_PX))
    for line in lines:  # a pore or a joint that a crack crosses, under 30 px long, is not its width
        told = line.points[np.isfinite(width_px[line.points])]
        usual = median_filter(width_px[told], SWELLING, mode="mirror")
        share = np.minimum((1.25 * usual + 0.3) / width_px[told], 1)
        width_px[told] *= share
        width_mm[told] *= share
    gauge = _Gauge(width_px, np.ones(len(sums)), doubt_px, floor_px, if_linear_px)
    along = [line.along for line in lines]
    keys = np.array(trace.keys)
    on_mosaic = trace.placed(keys, np.array([atlas.keys[key].mosaic_from_key for key in keys]))[1]
    area_px2 = cracked_area(
        [on_mosaic[line.points] for line in lines], sum(each[-1] for each in along)
    )
    px, mm = _size(lines, along, gauge, bool(area_px2)), None
    if (along_ratio := _mm_along(trace, lines, mm_per_px)) is not None:
        along = [
            np.cumsum(np.diff(line.along, prepend=0) * along_ratio[line.points]) for line in lines
        ]
        carried = np.isnan(mm_per_px)
        mm_per_px = _carried(lines, mm_per_px, along_ratio)
        width_mm[carried] = (width_px * mm_per_px)[carried]
        scale_doubt = max(basis.doubt for basis in trace.bases)
        gauge = replace(gauge, width=width_mm, per_px=mm_per_px, scale_doubt=scale_doubt)
        mm = _size(lines, along, gauge, bool(area_px2))

    x, y = np.linalg.eigh(np.cov(on_mosaic[lines[0].points].T))[1][:, 1]
    portrait, odds = trace.portrait, trace.mean_odds
    confidence = None if odds is None else confidence_of(odds, px.total_length, max(atlas.size))
    crack = Crack(
        crack_id=trace.crack_id,
        segment=segment,
        px=px,
        mm=mm,
        scale=" ".join(each.value for each in Basis if mm and each in trace.bases),
        width_class=class_of(mm, settings.classes_mm) if mm else None,
        branches=len(lines) - 1,
        orientation_deg=round(math.degrees(math.atan2(-y, x))) % 180,
        frames=trace.frames,
        first_stamp_ns=trace.first_ns,
        frame=portrait.frame,
        stamp_ns=portrait.stamp_ns,
        at_px=portrait.at_px,
        pose=portrait.pose,
        fix=portrait.fix,
        cut_off=any(
            not (tip[WITHIN] or atlas.has_seen(int(tip[KEY]), tip[X : Y + 1]))
            for tip in trace.points[lines[0].points[[0, -1]]]
        ),
        on_mosaic=tuple(on_mosaic[lines[0].points[len(lines[0].points) // 2]].round(1).tolist()),
        lines=[_simplified(on_mosaic[line.points]) for line in lines],
        profile=_profile(lines[0].points, along[0], gauge),
        confidence=confidence,
        doubtful=confidence is not None and confidence < settings.min_confidence,
        area_px2=area_px2,
        area_mm2=area_px2
        and (round(area_px2 * (mm.total_length / px.total_length) ** 2) if mm else None),
    )
    resolved = np.where(gauge.width >= gauge.floor_px * gauge.per_px, gauge.width, np.nan)
    return Summary(crack, [line.points for line in lines], resolved)


def _lines(trace: Trace) -> list[Strand]:
    upheld = trace.upheld
    if upheld.sum() < BLOCK:
        return []
    weight, half_px = trace.points[:, WEIGHT], trace.points[:, HALF]
    width_px = np.divide(trace.points[:, PX], weight, out=1.3 * half_px, where=weight > 0)
    lines = [
        line
        for line in strands(trace.links, trace.lengths[:, 0], width_px, SHORTEST_BRANCH_PX, upheld)
        if not line.is_branch
        or (upheld[line.points].mean() > 0.5 and line.along[-1] > 4 * half_px[line.points[-1]])
    ]
    is_crack = lines and lines[0].along[-1] * upheld[lines[0].points].mean() >= SHORTEST_PX
    return lines if is_crack else []


def _mm_along(trace: Trace, lines: list[Strand], mm_per_px: Array) -> Array | None:
    """At each point, the mm in a pixel of length. None if too little of the crack has a scale."""
    px, mm = trace.lengths.T.astype(float)
    ratio = mm_per_px.copy()
    scaled = np.isfinite(mm) & (px > 0)
    for end in trace.links[scaled].T:
        ratio[end] = mm[scaled] / px[scaled]
    points = np.concatenate([line.points for line in lines])
    if np.isfinite(ratio[points]).mean() < LEAST_SCALED or 2 * trace.disputed > trace.frames:
        return None
    return _carried(lines, ratio, np.full_like(ratio, np.nanmedian(ratio)))


def _carried(lines: list[Strand], values: Array, otherwise: Array) -> Array:
    """With the gaps filled along each line, or from `otherwise` on a line that has no value."""
    filled = np.where(np.isfinite(values), values, otherwise)
    for line in lines[::-1]:
        if (known := np.isfinite(own := values[line.points])).any():
            filled[line.points] = np.interp(line.along, line.along[known], own[known])
    return filled


def _size(lines: list[Strand], along: list[Array], gauge: _Gauge, is_net: bool) -> Size:
    lengths = float(along[0][-1]), float(sum(each[-1] for each in along))
    told = [line.points[np.isfinite(gauge.width[line.points])] for line in lines]
    # A few readable spots say nothing of the rest. In a net, though, forks leave only such spots.
    if len(told[0]) < 0.3 * len(path := lines[0].points):
        if not is_net or sum(map(len, told)) < 10 * BLOCK:
            return Size(*lengths)
        path = told[0] = np.concatenate(told)
    # Where it cannot be read, as at a fork or a faint tip, it is most like the nearest that can.
    known = np.flatnonzero(np.isfinite(gauge.width[path]))
    nearest = ((known[1:] + known[:-1]) / 2).searchsorted(np.arange(len(path)))
    mean, mean_uncertainty, below = gauge.over(told[0][nearest])
    # The stretch that is most surely wide: the widest reading is often just the worst.
    widest, surely = told[0], gauge.width - gauge.doubt_px * gauge.per_px
    span = _STRETCH * (3 if is_net else 1)  # of a net's many short sides, some overlap at a fork
    for points in told:
        if len(points) >= span:
            start = np.convolve(surely[points], np.ones(span), "valid").argmax()
            stretch = points[start : start + span]
            widest = max(widest, stretch, key=lambda each: surely[each].mean())
    most, most_uncertainty, most_below = gauge.over(widest)
    if mean is not None and mean_uncertainty > max(0.6 * mean, float(np.nanmean(gauge.per_px))):
        return Size(*lengths)  # a ragged hollow, or a line that is lost in the grain
    # Noise alone lifts the widest of many stretches just over the limit.
    if mean is None and (most is None or most - most_uncertainty < below):
        mostly_read = is_net or sum(map(len, told)) > 0.6 * sum(len(line.points) for line in lines)
        return Size(*lengths, width_below=most_below if mostly_read else None)
    mean_uncertainty = gauge.with_gamma(mean_uncertainty, told[0])
    most_uncertainty = gauge.with_gamma(most_uncertainty, widest)
    if most is None or most < (mean or 0):
        most, most_uncertainty = mean, mean_uncertainty
    if mean is None:
        return Size(*lengths, None, None, most, most_uncertainty, below)
    return Size(*lengths, mean, mean_uncertainty, most, most_uncertainty)


def class_of(mm: Size, classes_mm: str) -> int | None:
    edges = [float(edge) for edge in classes_mm.split()]
    if mm.width_max is not None:
        return bisect_right(edges, mm.width_max)
    return 0 if mm.width_below is not None and mm.width_below <= edges[0] else None


def _simplified(points: Array) -> list[list[float]]:
    kept = cv2.approxPolyDP((points - points[0]).astype(np.float32), 0.7, False)[:, 0]
    return (kept + points[0]).round(1).tolist()


def _profile(points: Array, along: Array, gauge: _Gauge) -> list[list[float | None]]:
    starts = np.arange(0, len(points), max(BLOCK, len(points) // _PROFILE_POINTS))
    told = np.isfinite(gauge.width[points])
    with np.errstate(invalid="ignore"):
        width, per_px, doubt_px, floor_px, if_linear_px = (
            np.add.reduceat(np.where(told, each[points], 0), starts)
            / np.add.reduceat(told, starts, dtype=int)
            for each in (
                gauge.width,
                gauge.per_px,
                gauge.doubt_px,
                gauge.floor_px,
                gauge.if_linear_px,
            )
        )
    uncertainty, resolved = (
        gauge.uncertainty(width, per_px, doubt_px, 1),
        width >= floor_px * per_px,
    )
    middles = (along[starts] + np.append(along[starts[1:]], along[-1])) / 2
    bound = np.maximum(width + uncertainty, floor_px * per_px)
    uncertainty = np.hypot(uncertainty, GAMMA_MARGIN * if_linear_px * per_px)
    rows = np.column_stack(
        [middles, np.where(resolved, width, np.nan), np.where(resolved, uncertainty, bound)]
    )
    return [[None if math.isnan(cell) else cell for cell in row] for row in rows.round(3).tolist()]
