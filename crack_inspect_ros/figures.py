"""Pictures from which a person can judge a registration."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.frames.geometry import Array, Size, corners, project, resizing, size_of
from crack_inspect_ros.frames.levels import stretched
from crack_inspect_ros.fusion.channels import thermal_contrast
from crack_inspect_ros.overlay import caption
from crack_inspect_ros.registration import paper
from crack_inspect_ros.registration.quadtree import Estimate, agreement
from crack_inspect_ros.registration.rig import Rig
from crack_inspect_ros.registration.rig_file import describe
from crack_inspect_ros.registration.structure import Overlap, Pyramid, Sighting

PANEL_PX = 480
GREEN, ORANGE = (90, 255, 90), (0, 170, 255)


def rig_picture(rig: Rig, sightings: Sequence[Sighting]) -> Array:
    """Three pairs from across the recording, each aligned by the rig alone."""
    parts = [part for part in np.array_split(np.array(sightings, object), 3) if len(part)]
    clearest = [
        max(part, key=lambda each: agreement([each], rig.rgb_from_thermal)) for part in parts
    ]
    rows = [_alignment(each, each.offset @ rig.rgb_from_thermal) for each in clearest]
    return page(describe(rig), rows)


def explain_adaptive(rgb: Frame, sighting: Sighting, estimate: Estimate) -> Array:
    homography = estimate.rgb_from_thermal
    overlap = Overlap.of(sighting, homography, 288)
    maps = [_coloured(each) for each in overlap.maps(sighting, homography)]
    depths = [
        (
            f"depth {each.level.depth}, {each.level.side_px} px",
            each.in_rgb,
            each.in_thermal,
            each.weights,
        )
        for each in estimate.matches
    ]
    verdict = "measured" if estimate.trusted else "not trusted"
    title = f"Quadtree with correlation: {verdict}, {estimate.score:.1f} deviations above chance."
    return _explanation(title, rgb, sighting, homography, maps, depths)


def explain_paper(rgb: Frame, thermal: Frame) -> Array:
    maps = paper.foreground_maps(rgb, thermal)
    to_thermal = resizing(rgb.size, thermal.size)
    depths = []
    for depth in paper.DEPTHS:
        in_rgb, in_thermal = paper.control_points(*maps, depth)
        depths.append(
            (f"depth {depth}", in_rgb, project(to_thermal, in_thermal), np.ones(len(in_rgb)))
        )
    sighting, homography = (
        Sighting(Pyramid(rgb), Pyramid(thermal)),
        paper.paper_homography(rgb, thermal),
    )
    title = "The published method: centroids of quadtree cells, then RANSAC over depths 3 to 8."
    return _explanation(title, rgb, sighting, homography, [255 * each for each in maps], depths)


def _explanation(
    title: str,
    rgb: Frame,
    sighting: Sighting,
    homography: Array,
    maps: list[Array],
    depths: Iterable[tuple[str, Array, Array, Array]],
) -> Array:
    """Each depth's matches on the raw pair and on the brightened one, as the paper shows them."""
    size = panel_size(rgb.size)
    visible, thermal = (
        sighting.rgb.at_least(PANEL_PX),
        stretched(sighting.thermal.at_least(PANEL_PX)),
    )
    raw = cv2.convertScaleAbs(visible, alpha=255 / max(float(visible.max()), 255))
    bright = _gamma(visible)
    labelled = zip(
        (raw, thermal, *maps), ("RGB", "thermal", "RGB structure", "thermal structure"), strict=True
    )
    rows = [np.hstack([panel(image, size, label) for image, label in labelled])]
    for label, in_rgb, in_thermal, weights in depths:
        shown = np.flatnonzero(weights > 0.05 * weights.max(initial=0))
        label += f", matched: {len(shown)}"
        shown = shown[:: len(shown) // 80 + 1]
        starts = project(resizing(rgb.size, size), in_rgb[shown])
        ends = project(resizing(sighting.thermal.size, size), in_thermal[shown]) + np.array(
            [size[0], 0]
        )
        halves = []
        for image, text in ((raw, label), (bright, "brightened")):
            half = np.hstack([panel(image, size, text), panel(thermal, size, "")])
            for start, end in zip(
                starts.astype(int).tolist(), ends.astype(int).tolist(), strict=True
            ):
                cv2.line(half, start, end, GREEN, 1, cv2.LINE_AA)
                for point in (start, end):
                    cv2.circle(half, point, 3, ORANGE, -1, cv2.LINE_AA)
            halves.append(half)
        rows.append(np.hstack(halves))
    return page(title, [*rows, _alignment(sighting, homography)])


def _alignment(sighting: Sighting, homography: Array) -> Array:
    size = panel_size(sighting.rgb.size)
    panel_from_thermal = resizing(sighting.rgb.size, size) @ homography
    level = sighting.thermal.at_least(320)
    matrix = panel_from_thermal @ resizing(size_of(level), sighting.thermal.size)
    thermal = cv2.warpPerspective(thermal_contrast(level), matrix, size, borderValue=(128,))
    visible = panel(_gamma(sighting.rgb.at_least(PANEL_PX)), size, "")
    warm = panel(cv2.applyColorMap(thermal, cv2.COLORMAP_INFERNO), size, "")
    y, x = np.indices(size[::-1]) * 8 // size[0]
    squares = np.where(((x + y) % 2 == 0)[..., None], visible, warm)
    edged = visible.copy()
    smooth = cv2.GaussianBlur(thermal, (0, 0), 1.5)
    strong = float(np.percentile(np.abs(cv2.spatialGradient(smooth)).sum(0), 97))
    edged[cv2.Canny(smooth, 0.7 * strong, strong) > 0] = GREEN
    outline = project(panel_from_thermal, corners(sighting.thermal.size))
    cv2.polylines(edged, [outline.astype(np.int32)], True, ORANGE, 1, cv2.LINE_AA)
    labels = (
        "RGB, brightened",
        "thermal, aligned",
        "lines should run on across squares",
        "thermal edges should hug RGB features",
    )
    return np.hstack(
        [
            panel(each, size, text)
            for each, text in zip((visible, warm, squares, edged), labels, strict=True)
        ]
    )


def panel_size(size: Size) -> Size:
    return PANEL_PX, max(round(PANEL_PX * size[1] / size[0]), 32)


def panel(image: Array, size: Size, label: str) -> Array:
    small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    small = cv2.cvtColor(small, cv2.COLOR_GRAY2BGR) if small.ndim == 2 else small
    if label:
        caption(small, label)
    return small


def _gamma(grey: Array) -> Array:
    """The power that brings the median to mid-grey."""
    unit = stretched(grey) / 255
    power = np.log(0.5) / np.log(np.clip(np.median(unit), 0.01, 0.5))
    return (255 * unit**power).astype(np.uint8)


def _coloured(structure: Array) -> Array:
    """Hue is an edge's direction, and brightness its strength."""
    strength, angle = cv2.cartToPolar(*cv2.split(structure), angleInDegrees=True)
    hsv = np.dstack([angle / 2, np.full_like(angle, 200), np.minimum(400 * strength, 255)])
    return cv2.cvtColor(hsv.astype(np.uint8), cv2.COLOR_HSV2BGR)


def page(title: str, rows: list[Array]) -> Array:
    heading = np.zeros((44, 4 * PANEL_PX, 3), np.uint8)
    cv2.putText(
        heading, title, (10, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255, 255, 255), 1, cv2.LINE_AA
    )
    return np.vstack([heading, *(np.pad(row, ((0, 4), (0, 0), (0, 0))) for row in rows)])
