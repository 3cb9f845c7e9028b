"""The surface of one segment, as key frames that know how they overlap.

There is no one map: a chain of homographies blows up within a few dozen frames of a slightly tilted
camera. Points belong to a key frame, and reach the present view through the few keys around it.
The mosaic's coordinates serve only for drawing, and to suspect that a place has been seen before.
"""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from crack_inspect_ros.frames.geometry import (
    Array,
    Size,
    centre_of,
    corners,
    project,
    similarity,
    size_of,
)
from crack_inspect_ros.frames.visibility import cells_at, grown
from crack_inspect_ros.survey.look import Look
from crack_inspect_ros.survey.matching import Landmark, match
from crack_inspect_ros.survey.shelf import Shelf

KEY_SPACING, NEAR = 0.25, 1.3
"""In frames."""


@dataclass
class Key:
    mosaic_from_key: Array
    unseen: Array | None
    """A coarse grid over the frame, true where it did not show the surface."""
    neighbours: dict[int, Array] = field(default_factory=dict)
    """From each one's pixels to this one's."""


@dataclass(frozen=True)
class Place:
    """Where a frame lies."""

    key: int
    view_from_key: Array


def travel(homography: Array, size: Size) -> float:
    """How far a view has moved, in frames. Turning and zooming count for half."""
    points = corners(size)
    moves = (project(homography, points) - points) / size
    return float(max(np.abs(moves.mean(0)).max(), np.abs(moves - moves.mean(0)).max()))


class Atlas:
    def __init__(self, first: Look) -> None:
        self.size = first.size
        self.keys: list[Key] = []
        self._centres = np.empty((0, 2))
        self._landmarks: Shelf[Landmark] = Shelf()
        self._add(first, np.eye(3))

    def locate(self, look: Look, guess: Place, search: bool = True) -> Place | None:
        found = match(self._landmarks[guess.key], look, guess.view_from_key, search)
        return None if found is None else Place(guess.key, found)

    def glance(self, look: Look, guess: Place) -> Place | None:
        """As `locate`, but it leaves no trace, not even in what waits on disk."""
        found = match(self._landmarks.peek(guess.key), look, guess.view_from_key)
        return None if found is None else Place(guess.key, found)

    def settle(self, look: Look, place: Place) -> Place:
        """The same place by a key that is close: an old one, or else this look as a new one."""
        if travel(place.view_from_key, self.size) < KEY_SPACING:
            return place
        around = self.around(place)
        nearest = min(around, key=lambda key: travel(around[key], self.size))
        if travel(around[nearest], self.size) < 0.8 * KEY_SPACING and (
            found := self.locate(look, Place(nearest, around[nearest]), search=False)
        ):
            return found
        return self.extend(look, place)

    def extend(self, look: Look, place: Place) -> Place:
        """Make a key of the look, and tie it to any earlier pass that it overlaps."""
        ties, mosaic_from_view = [place], self._on_mosaic(place)
        off = np.abs(self._centres - project(mosaic_from_view, centre_of(self.size)[None]))
        off = (off / self.size).max(1)
        off[list(self.around(place))] = np.inf
        for key in np.argsort(off)[:2].tolist():
            guess = Place(key, np.linalg.solve(mosaic_from_view, self.keys[key].mosaic_from_key))
            if off[key] < 0.9 and (found := self.locate(look, guess)):
                ties.append(found)
                break
        new = self._add(look, self._on_mosaic(ties[-1]))
        for tie in ties:
            self.keys[new].neighbours[tie.key] = tie.view_from_key
            self.keys[tie.key].neighbours[new] = np.linalg.inv(tie.view_from_key)
        return Place(new, np.eye(3))

    def around(self, place: Place) -> dict[int, Array]:
        """From each key that may hold points in view to the view, by the fewest steps."""
        found, seen = {place.key: place.view_from_key}, {place.key}
        waiting, (x, y) = deque(found), centre_of(self.size)
        while waiting:
            key = waiting.popleft()
            for other, key_from_other in self.keys[key].neighbours.items():
                if other not in seen:
                    seen.add(other)
                    view_from_other = found[key] @ key_from_other
                    u, v, w = (view_from_other @ (x, y, 1)).tolist()
                    if abs(u - x * w) < 2 * NEAR * x * w and abs(v - y * w) < 2 * NEAR * y * w:
                        found[other] = view_from_other
                        waiting.append(other)
        return found

    def has_seen(self, key: int, point: Array) -> bool:
        """Whether a key's point lies well inside what any key frame showed."""
        for other, key_from_other in self.around(Place(key, np.eye(3))).items():
            there, unseen = (
                project(np.linalg.inv(key_from_other), point[None]),
                self.keys[other].unseen,
            )
            hidden = (
                unseen is not None and unseen[cells_at(there, self.size, size_of(unseen))].any()
            )
            if (np.abs(there / self.size - 0.5) < 0.45).all() and not hidden:
                return True
        return False

    def close(self) -> None:
        self._landmarks.close()

    def _add(self, look: Look, mosaic_from_key: Array) -> int:
        self._landmarks.at_hand[len(self.keys)] = Landmark.of(look)
        self._landmarks.put_away(but=48)
        unseen = look.visibility.causes > 0
        coarse = grown(unseen, 8)[::6, ::6].copy() if look.is_clear and unseen.any() else None
        self.keys.append(Key(mosaic_from_key, coarse))
        centre = project(mosaic_from_key, centre_of(self.size)[None])
        self._centres = np.vstack([self._centres, centre])
        return len(self.keys) - 1

    def _on_mosaic(self, place: Place) -> Array:
        """A similarity that fits halfway to the key. Its scale is drawn back towards 1."""
        centre = centre_of(self.size)
        way = project(place.view_from_key, centre[None])[0] - centre
        way = way / length if (length := float(np.hypot(*way))) > 20 else np.array([1.0, 0])
        halfway = centre + way * length / 2
        chained = self.keys[place.key].mosaic_from_key @ np.linalg.inv(place.view_from_key)
        start, end = project(chained, np.array([halfway, halfway + way]))
        turn = complex(*(end - start)) / complex(*way)
        scale = float(np.clip(abs(turn) ** 0.9, 0.5, 2))
        return similarity(halfway, start, scale, -float(np.angle(turn, deg=True)))
