"""The evidence for one crack, gathered over frames."""

from dataclasses import dataclass, field, replace

import numpy as np

from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.survey.gaps import WIDEST_GAP_PX
from crack_inspect_ros.survey.portrait import Portrait
from crack_inspect_ros.survey.scale import Basis
from crack_inspect_ros.survey.strands import pieces

COLUMNS = 21
KEY, X, Y, HALF, FIRST_X, FIRST_Y, LAST_X, LAST_Y = range(8)
HITS, MISSES, WITHIN, ODDS_WEIGHT, ODDS = range(8, 13)
WEIGHT, PX, DOUBT, IF_LINEAR, FLOOR, MM_WEIGHT, MM, MM_PER_PX = range(13, COLUMNS)
"""The columns of `Trace.points`. X and Y are in the key frame's flat pixels, and FIRST and LAST
in those of the first and the last frame that showed the point. WITHIN counts the hits away from the
edge of what a frame shows. PX, DOUBT, IF_LINEAR and FLOOR are sums by WEIGHT: of the width, its
doubt, what a linear camera would take off it, and the frame's resolution. MM and MM_PER_PX are sums
by MM_WEIGHT, over the frames that had a scale. ODDS is the sum by ODDS_WEIGHT of the second look's
log odds."""
SHORTEST_PX = 40
"""Anything shorter is not listed: pores and the shadows of stones look the same."""


@dataclass(eq=False)
class Trace:
    points: Array = field(default_factory=lambda: np.empty((0, COLUMNS), np.float32))
    links: Array = field(default_factory=lambda: np.empty((0, 2), np.int32))
    lengths: Array = field(default_factory=lambda: np.empty((0, 2), np.float32))
    """Each link's, in px and in mm, as the frame that first showed it had them."""
    crack_id: int = 0
    """0 until it is long enough to be listed."""
    frames: int = 0
    first_ns: int = 0
    bases: set[Basis] = field(default_factory=set)
    disputed: int = 0
    """So many of its frames had sensors that disagreed on the scale."""
    portrait: Portrait | None = None

    @property
    def keys(self) -> list[int]:
        """The key frames that its points belong to, in rising order."""
        return np.unique(self.points[:, KEY]).astype(int).tolist()

    @property
    def is_tip(self) -> Array:
        return np.bincount(self.links.ravel(), minlength=len(self.points)) < 2

    @property
    def upheld(self) -> Array:
        """The points that the frames which could have shown them mostly did."""
        hits, misses = self.points[:, HITS], self.points[:, MISSES]
        return (
            (hits > 1.3 * misses)
            | ((hits > 2.5) & (hits > 0.7 * misses))
            | ((hits > 4) & (2 * hits > misses))
        )

    @property
    def mean_odds(self) -> float | None:
        """None if the second look has not judged most of it."""
        odds, weight = self.points[self.upheld][:, [ODDS, ODDS_WEIGHT]].T
        judged = weight > 0
        return (
            float(np.mean(odds[judged] / weight[judged])) if 2 * judged.sum() > len(odds) else None
        )

    def grow(self, points: Array, links: Array, lengths: Array) -> None:
        self.points = np.vstack([self.points, points]).astype(np.float32)
        self.links = np.vstack([self.links, links]).astype(np.int32)
        self.lengths = np.vstack([self.lengths, lengths]).astype(np.float32)

    def absorb(self, other: "Trace") -> None:
        """The other's points follow this one's."""
        self.grow(other.points, other.links + len(self.points), other.lengths)
        self.frames, self.first_ns = (
            max(self.frames, other.frames),
            min(self.first_ns, other.first_ns),
        )
        self.bases |= other.bases
        self.disputed = max(self.disputed, other.disputed)
        if other.portrait and (not self.portrait or other.portrait.score > self.portrait.score):
            self.portrait = other.portrait

    def parted(self) -> list["Trace"]:
        """If only a line that later frames refute holds it together: its parts, longest first."""
        count, hits, misses = len(self.points), self.points[:, HITS], self.points[:, MISSES]
        refuted = misses > np.maximum(2 * hits, 1.5)
        on_refuted, px = refuted[self.links], self.lengths[:, 0]
        if px[touching := on_refuted.any(1)].sum() <= WIDEST_GAP_PX:
            return []
        run = pieces(count, self.links[on_refuted.all(1)])
        own_end = np.where(on_refuted[:, 0], self.links[:, 0], self.links[:, 1])[touching]
        gone = np.bincount(run[own_end], px[touching], count)[run] > WIDEST_GAP_PX
        kept = ~gone[self.links].any(1)
        piece = pieces(count, self.links[kept])
        owner = piece[self.links[:, 0]]
        upheld_px = np.bincount(owner, px * kept * self.upheld[self.links].all(1))
        labels = np.argsort(-upheld_px)[: np.count_nonzero(upheld_px >= SHORTEST_PX)]
        return [
            replace(
                self,
                points=self.points[piece == label],
                links=(np.cumsum(piece == label) - 1)[self.links[kept & (owner == label)]],
                lengths=self.lengths[kept & (owner == label)],
                bases=set(self.bases),
                portrait=self.portrait and replace(self.portrait, score=0),
            )
            for label in (labels if len(labels) > 1 else ())
        ]

    def placed(self, keys: Array, homographies: Array) -> tuple[Array, Array, Array]:
        """The points that belong to those rising keys, where each key's homography puts them,
        and how it enlarges areas there."""
        slot = np.minimum(keys.searchsorted(self.points[:, KEY]), len(keys) - 1)
        chosen = np.flatnonzero(keys[slot] == self.points[:, KEY])
        own = homographies[slot[chosen]]
        mapped = np.einsum("nij,nj->ni", own[..., :2], self.points[chosen, X : Y + 1]) + own[..., 2]
        depth = np.maximum(mapped[:, 2], 1e-9)
        zoom = np.linalg.det(homographies)[slot[chosen]] / depth**3
        return chosen, mapped[:, :2] / depth[:, None], np.clip(zoom, 0.05, 20)
