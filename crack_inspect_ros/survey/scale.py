"""Millimetres on the surface for pixels in a frame."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from crack_inspect_ros.frames.geometry import Array, centre_of, project, resizing, size_of
from crack_inspect_ros.survey.look import Look

NEAREST_MM, FARTHEST_MM = 20, 65_000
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
        """What the scale adds to a width's uncertainty, as a share.

        One distance says nothing of the surface's tilt, and 15% covers a view 30° off square.
        """
        return {"mm_per_px": 0, "depth": 0.05, "range": 0.15, "standoff": 0.2}[self.value]


@dataclass(frozen=True)
class Scale:
    """Points are flat pixels. Results are NaN wherever the depth image does not tell."""

    basis: Basis
    look: Look
    matrix: Array
    distance_mm: float
    depth: Array | None = None
    depth_unit_mm: float = 1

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
        """One over the depth, which is linear in the pixels of a plane, and its slope.

        A hole in the depth image is bridged if the surface around it is one plane.
        """
        found, waiting = np.full((len(points), 3), np.nan), np.arange(len(points))
        for spacing in max(self.look.size) / np.array([64, 20, 8]):
            if len(waiting):
                fit, in_hole = self._fit(points[waiting], depth, spacing)
                found[waiting], waiting = fit / (spacing, spacing, 1), waiting[in_hole]
        return found[:, 2:], found[:, :2]

    def _fit(self, points: Array, depth: Array, spacing: float) -> tuple[Array, Array]:
        """A plane through 7×7 samples around each point, and whether too few of them are known."""
        flat = (points[:, None] + spacing * _GRID).reshape(-1, 2)
        at = np.rint(project(resizing(self.look.size, size_of(depth)), self.look.raw(flat)))
        x, y = np.clip(at, 0, np.array(size_of(depth)) - 1).astype(int).T
        read_mm = millimetres(depth[y, x], self.depth_unit_mm).reshape(len(points), -1)
        inside = (at == np.column_stack([x, y])).all(1).reshape(read_mm.shape)
        known = np.isfinite(read_mm) & inside
        in_hole = known.sum(1) < np.maximum(0.4 * inside.sum(1), 10)
        nearness = np.where(known, 1 / read_mm, 0)
        normal = (known @ (_PLANE[:, None] * _PLANE[..., None]).reshape(-1, 9)).reshape(-1, 3, 3)
        fit = np.linalg.solve(normal + 1e-9 * np.eye(3), (nearness @ _PLANE)[..., None])[..., 0]
        miss = np.sqrt((known * (fit @ _PLANE.T - nearness) ** 2).sum(1) / (known.sum(1) + 1e-9))
        # Across a step or a cable, no plane is the surface.
        fit[in_hole | ~(miss < 0.02 * fit[:, 2])] = np.nan
        return fit, in_hole


def square_on(look: Look, mm_per_px: float, focal_px: float) -> Scale:
    x, y = centre_of(look.size)
    matrix = np.array([[focal_px, 0, x], [0, focal_px, y], [0, 0, 1]])
    return Scale(Basis.GIVEN, look, matrix, mm_per_px * focal_px)


def millimetres(depth: Array, unit_mm: float) -> Array:
    """From metres as floats, or from whole numbers in that unit. NaN where there is no distance."""
    read_mm = depth * (1000.0 if depth.dtype.kind == "f" else unit_mm)
    saturated = depth == 65535
    return np.where((read_mm > NEAREST_MM) & (read_mm < FARTHEST_MM) & ~saturated, read_mm, np.nan)
