"""Millimetres on the surface for pixels in a frame."""

import logging
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache

import numpy as np

from crack_inspect_ros.errors import BadFrameError
from crack_inspect_ros.frames.geometry import (
    Array,
    centre_of,
    project,
    resizing,
    same_shape,
    size_of,
)
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.survey.look import Look

log = logging.getLogger(__name__)

STEEPEST_DEG = 65
_GRID = np.array([(x, y) for y in range(-3, 4) for x in range(-3, 4)], float)
_PLANE = np.column_stack([_GRID, np.ones(len(_GRID))])


class Basis(Enum):
    GIVEN = "mm_per_px"
    DEPTH = "depth"
    RANGE = "range"
    STANDOFF = "standoff"

    @property
    def doubt(self) -> float:
        """What the scale adds to a width's uncertainty, as a share."""
        return 0 if self is Basis.GIVEN else 0.05


@dataclass(frozen=True)
class Scale:
    """Points are flat pixels. Results are NaN wherever the depth image does not tell."""

    basis: Basis
    look: Look
    matrix: Array
    distance_mm: float
    depth: Array | None = None

    def surface(self, points: Array) -> tuple[Array, Array]:
        """N×3 mm in the camera's frame, and N×3×2: how that changes with each of x and y."""
        unproject = np.linalg.inv(self.matrix)
        rays = np.column_stack([project(unproject, points), np.ones(len(points))])
        nearness, slope = np.full((len(points), 1), 1 / self.distance_mm), np.zeros_like(points)
        if self.depth is not None:
            nearness, slope = self._planes(points, self.depth)
        at = rays / nearness
        change = (unproject[:, :2] - at[..., None] * slope[:, None]) / nearness[..., None]
        normal = np.cross(change[..., 0], change[..., 1])
        facing = (
            np.abs((normal * rays).sum(1))
            / np.linalg.norm(normal, axis=1)
            / np.linalg.norm(rays, axis=1)
        )
        if self.depth is not None:
            change[facing < np.cos(np.radians(STEEPEST_DEG))] = np.nan
        return at, change

    def along_and_across(self, points: Array, tangents: Array) -> tuple[Array, Array]:
        """mm for a pixel of a crack's length, and for one of its width."""
        change = self.surface(points)[1]
        along = np.linalg.norm(np.einsum("nij,nj->ni", change, tangents), axis=1)
        area = np.linalg.norm(np.cross(change[..., 0], change[..., 1]), axis=1)
        return along, area / along

    def coarsest(self, points: Array) -> float:
        """The most mm that a pixel spans at any of them, in any direction."""
        if self.depth is not None:
            change = self.surface(points)[1]
            if len(known := change[np.isfinite(change).all((1, 2))]):
                return float(np.linalg.norm(known, 2, (1, 2)).max())
        return self.distance_mm / float(min(self.matrix[0, 0], self.matrix[1, 1]))

    def _planes(self, points: Array, depth: Array) -> tuple[Array, Array]:
        """One over the depth, which is linear in the pixels of a plane, and its slope."""
        spacing = max(self.look.size) / 64
        flat = (points[:, None] + spacing * _GRID).reshape(-1, 2)
        at = np.rint(project(resizing(self.look.size, size_of(depth)), self.look.raw(flat)))
        x, y = np.clip(at, 0, np.array(size_of(depth)) - 1).astype(int).T
        read_mm = _millimetres(depth[y, x]).reshape(len(points), -1)
        known = np.isfinite(read_mm) & (at == np.column_stack([x, y])).all(1).reshape(read_mm.shape)
        nearness = np.where(known, 1 / read_mm, 0)
        normal = (known @ (_PLANE[:, None] * _PLANE[..., None]).reshape(-1, 9)).reshape(-1, 3, 3)
        fit = np.linalg.solve(normal + 1e-9 * np.eye(3), (nearness @ _PLANE)[..., None])[..., 0]
        miss = np.sqrt((known * (fit @ _PLANE.T - nearness) ** 2).sum(1) / (known.sum(1) + 1e-9))
        # Across a step or a cable, no plane is the surface.
        fit[(known.mean(1) < 0.4) | ~(miss < 0.02 * fit[:, 2])] = np.nan
        return fit[:, 2:], fit[:, :2] / spacing


def scale_of(look: Look, settings: Settings) -> Scale | None:
    """By the best that the frame has. A given mm_per_px overrules the sensors."""
    pair, size = look.pair, look.size
    matrix = look.camera.matrix(size) if look.camera else None
    if settings.mm_per_px:
        return square_on(look, settings.mm_per_px, matrix[0, 0] if matrix is not None else size[0])
    if matrix is None:
        return None
    range_m = pair.range_m
    if pair.depth and (depth := _read(look)) is not None:
        height, width = depth.shape
        middle_mm = _millimetres(
            depth[height // 4 : -height // 4 : 8, width // 4 : -width // 4 : 8]
        )
        if len(known := middle_mm[np.isfinite(middle_mm)]):
            if pair.depth.aligned and same_shape(size_of(depth), size):
                return Scale(Basis.DEPTH, look, matrix, float(np.median(known)), depth)
            range_m = range_m or float(np.median(known)) / 1000
    if range_m:
        return Scale(Basis.RANGE, look, matrix, 1000 * range_m)
    return (
        Scale(Basis.STANDOFF, look, matrix, 1000 * settings.standoff_m)
        if settings.standoff_m
        else None
    )


def square_on(look: Look, mm_per_px: float, focal_px: float) -> Scale:
    x, y = centre_of(look.size)
    matrix = np.array([[focal_px, 0, x], [0, focal_px, y], [0, 0, 1]])
    return Scale(Basis.GIVEN, look, matrix, mm_per_px * focal_px)


def _read(look: Look) -> Array | None:
    assert look.pair.depth
    try:
        depth = look.pair.depth.read()
    except BadFrameError as error:
        _warn_once(str(error).rstrip("."))
        return None
    if depth.ndim == 2 and depth.itemsize > 1:
        return depth
    _warn_once("it has colours or 8 bits, not distances")
    return None


@lru_cache(64)
def _warn_once(cause: str) -> None:
    log.warning("A depth image is not used: %s.", cause)


def _millimetres(depth: Array) -> Array:
    read_mm = depth * (1000.0 if depth.dtype.kind == "f" else 1.0)
    return np.where((read_mm > 20) & (read_mm < 65_000), read_mm, np.nan)
