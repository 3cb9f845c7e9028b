"""Where one view of the surface lies on another."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from crack_inspect_ros.frames.files import decode_file, jpeg
from crack_inspect_ros.frames.geometry import Array, Size, corners, project, resizing, size_of
from crack_inspect_ros.survey.look import Look

_ENOUGH = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.02)
_WINDOW_PX = 16
_CELLS = (9, 7)
_FEWEST = 10


@dataclass(frozen=True, eq=False)
class Landmark:
    """A frame's textures by camera, kept to match later frames with."""

    size: Size
    textures: dict[str, Array]

    @classmethod
    def of(cls, look: Look) -> "Landmark":
        cameras = look.cameras[:1] if look.is_clear else look.cameras
        return cls(look.size, {camera: look.texture(camera) for camera in cameras})

    @cached_property
    def corners(self) -> dict[str, Array]:
        return {camera: _corners(image) for camera, image in self.textures.items()}

    def __reduce__(self) -> tuple[object, ...]:
        return _unpacked, (
            self.size,
            {name: jpeg(each, 75) for name, each in self.textures.items()},
        )


def _unpacked(size: Size, packed: dict[str, bytes]) -> Landmark:
    return Landmark(size, {name: decode_file(data) for name, data in packed.items()})


def match(landmark: Landmark, look: Look, guess: Array | None, search: bool = True) -> Array | None:
    """From the landmark's flat pixels to the look's: near the guess, or else by a search."""
    for camera in look.cameras if look.is_clear else look.cameras[::-1]:
        if camera in landmark.textures:
            before, after = landmark.textures[camera], look.texture(camera)
            enlarge = resizing(size_of(after), look.size)
            shrink = resizing(landmark.size, size_of(before))
            found, points = None, landmark.corners[camera]
            if guess is not None:
                found = _refine(
                    before, after, points, np.linalg.solve(enlarge, guess) @ np.linalg.inv(shrink)
                )
            if found is None and search and (rough := _search(before, after)) is not None:
                found = _refine(before, after, points, rough)
            if found is not None:
                return enlarge @ found @ shrink
    return None


def _corners(image: Array) -> Array:
    """The best in each cell of a grid, so that a few pores serve on a smooth wall."""
    strength = cv2.cornerMinEigenVal(cv2.pyrDown(image), 5)[4:-4, 4:-4]
    (columns, rows), (width, height) = _CELLS, np.floor_divide(size_of(strength), _CELLS)
    if not width * height:
        return np.empty((0, 2))
    cells = strength[: rows * height, : columns * width].reshape(rows, height, columns, width)
    y, x = np.divmod(cells.swapaxes(1, 2).reshape(rows, columns, -1).argmax(2), width)
    x, y = x + width * np.arange(columns), y + height * np.arange(rows)[:, None]
    points = 2 * (np.column_stack([x.ravel(), y.ravel()]) + 4)
    # Hidden parts are plain, and their outline does not move with the surface.
    plain = cv2.erode((image == 128).astype(np.uint8), np.ones((5, 5), np.uint8))
    if plain.any():
        beside = cv2.dilate(plain, np.ones((13, 13), np.uint8))
        points = points[beside[points[:, 1], points[:, 0]] == 0]
    return points.astype(float)


def _refine(before: Array, after: Array, points: Array, guess: Array) -> Array | None:
    ahead = project(guess, points)
    points = points[((ahead > 6) & (ahead < np.array(size_of(after)) - 7)).all(1)].astype(
        np.float32
    )
    if len(points) < _FEWEST:
        return None
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    brought = cv2.warpPerspective(after, guess, size_of(before), None, flags, borderValue=(128,))
    ends, found, _ = cv2.calcOpticalFlowPyrLK(
        before,
        brought,
        points,
        None,
        winSize=(_WINDOW_PX, _WINDOW_PX),
        maxLevel=2,
        criteria=_ENOUGH,
    )
    fewest, found = max(_FEWEST, 0.4 * len(points)), found[:, 0] > 0
    if found.sum() < fewest:
        return None
    points, ends = points[found], ends[found]
    affine, agreed = cv2.estimateAffine2D(points, ends, ransacReprojThreshold=1.0, maxIters=150)
    if affine is None or agreed.sum() < fewest:
        return None
    step = np.vstack([affine, (0, 0, 1)])
    # Perspective needs points all over: fitted to a narrow strip, it goes wild beyond it.
    near = np.hypot(*(project(step, points) - ends).T) < 1.5
    if near.sum() >= 24:
        step = cv2.findHomography(points[near], ends[near])[0]
    return (
        None if step is None or not _is_plausible(guess @ step, size_of(before)) else guess @ step
    )


def _search(before: Array, after: Array) -> Array | None:
    finder = cv2.ORB_create(500, nlevels=3, edgeThreshold=16, patchSize=21, fastThreshold=10)
    (first, ours), (second, theirs) = (
        finder.detectAndCompute(each, None) for each in (before, after)
    )
    if min(len(first), len(second)) < _FEWEST:
        return None
    pairs = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(ours, theirs)
    pairs = sorted(pairs, key=lambda each: each.distance)[:80]
    ends = np.array([(first[each.queryIdx].pt, second[each.trainIdx].pt) for each in pairs])
    if len(ends) < _FEWEST:
        return None
    matrix, agreed = cv2.estimateAffinePartial2D(
        *ends.swapaxes(0, 1).copy(), ransacReprojThreshold=3, maxIters=500
    )
    if matrix is None or agreed.sum() < 6:
        return None
    rough = np.vstack([matrix, (0, 0, 1)])
    return rough if _is_plausible(rough, size_of(before)) else None


def _is_plausible(homography: Array, size: Size) -> bool:
    """No part of the view is mirrored, or under half or over twice as large."""
    depths = corners(size) @ homography[2, :2] + homography[2, 2]
    areas = np.linalg.det(homography) / (depths**3 + 1e-30)
    return bool(((areas > 0.2) & (areas < 5)).all())
