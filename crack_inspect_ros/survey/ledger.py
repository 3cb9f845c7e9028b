"""One segment's traces, and how a frame's sighting joins them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
from scipy.spatial import cKDTree

from crack_inspect_ros.frames.geometry import Array, project
from crack_inspect_ros.frames.visibility import Cause
from crack_inspect_ros.inference.second_look import SecondLook
from crack_inspect_ros.survey.atlas import Place
from crack_inspect_ros.survey.centrelines import STEP_PX
from crack_inspect_ros.survey.gaps import WIDEST_GAP_PX
from crack_inspect_ros.survey.judging import Earlier, judged
from crack_inspect_ros.survey.look import Look
from crack_inspect_ros.survey.shelf import Shelf
from crack_inspect_ros.survey.sighting import Sighting, slack_px
from crack_inspect_ros.survey.strands import pieces, runs
from crack_inspect_ros.survey.trace import (
    COLUMNS,
    FIRST_X,
    HALF,
    HITS,
    KEY,
    LAST_X,
    LAST_Y,
    MISSES,
    ODDS,
    ODDS_WEIGHT,
    WEIGHT,
    WITHIN,
    Trace,
    X,
    Y,
)

_PAST_A_TIP_PX = 2.0


@dataclass(frozen=True)
class Known:
    """The earlier points that are in view: whose each is, which of its points, and where."""

    owner: Array
    index: Array
    points: Array
    is_tip: Array
    zoom: Array
    """How much larger an area looks here than in its key frame. A closer look counts more."""


class Ledger:
    """`changed` has the traces that were touched, and `absorbed` the ids that are gone."""

    def __init__(self, second_look: SecondLook | None, ids: Iterator[int]) -> None:
        self._second_look, self._ids = second_look, ids
        self.traces: Shelf[Trace] = Shelf()
        self.changed: set[int] = set()
        self.absorbed: list[int] = []
        self._by_key: dict[int, set[int]] = defaultdict(set)
        self._numbers = count()

    def near(
        self, around: dict[int, Array], peek: bool = False
    ) -> Iterator[tuple[int, Trace, Array, Array, Array]]:
        """Each trace that has points on those keys, and `Trace.placed` in the view."""
        keys = sorted(around)
        stacked = np.array(keys), np.array([around[key] for key in keys])
        for number in sorted(set().union(*(self._by_key.get(key, ()) for key in keys))):
            trace = self.traces.peek(number) if peek else self.traces[number]
            yield number, trace, *trace.placed(*stacked)

    def enter(
        self,
        look: Look,
        place: Place,
        around: dict[int, Array],
        sighting: Sighting | None,
        shown: Callable[[Trace, Array], None],
        is_sudden: Callable[[Array], Array],
    ) -> None:
        """`shown` is given each trace that the look shows, and its points in the sighting.

        `is_sudden` says which points the last measured frame saw and did not mark.
        """
        known = self._known(look, around)
        self.traces.put_away(but=len(np.unique(known.owner)) + 200)
        partner = np.full(len(known.points), -1)
        if sighting:
            same, partner = _pair_up(look, sighting, known)
            if self._second_look:
                sighting = judged(self._second_look, look, sighting, self._earlier(known, same))
            evidence = _evidence(look, place, sighting)
        # Only a clear frame's silence counts against a crack, and not at its very edge.
        missed = look.is_clear & look.shows(known.points, 3 * slack_px(look)) & (partner < 0)
        for own in runs(known.owner, np.arange(len(partner))):
            points = self.traces[number := int(known.owner[own[0]])].points
            hit, miss = own[partner[own] >= 0], own[missed[own]]
            points[known.index[miss], MISSES] += known.zoom[miss]
            if sighting and len(hit):
                rows = evidence[partner[hit]] * known.zoom[hit, None]
                rows[:, WEIGHT:] *= known.zoom[hit, None]
                points[known.index[hit], HITS:] += rows[:, HITS:]
                points[known.index[hit], LAST_X : LAST_Y + 1] = sighting.points[partner[hit]]
            self.changed.add(number)
        if self._part(known) and sighting:
            known = self._known(look, around)
            same = _pair_up(look, sighting, known)[0]
        if sighting:
            for group, links, numbers in self._steady_groups(sighting, known, same, is_sudden):
                number = self._join(look, sighting, evidence, known, same, group, links, numbers)
                if (same[group] < 0).any():
                    self._by_key[place.key].add(number)
                self.changed.add(number)
                shown(self.traces[number], group)

    def forget_fixed(self, look: Look) -> None:
        """Take back the points that never left a part which has turned out to be the camera's."""
        for number, trace in self.traces.at_hand.items():
            first, last = np.hsplit(trace.points[:, FIRST_X : LAST_Y + 1].astype(float), 2)
            fixed = look.causes(first) == Cause.FIXED_TO_THE_CAMERA
            fixed &= np.hypot(*(first - last).T) < 4 * slack_px(look)
            if fixed.any():
                trace.points[fixed, HITS], trace.points[fixed, MISSES] = 0, 2
                self.changed.add(number)

    def _part(self, known: Known) -> bool:
        """Split the traces in view that a false line has joined. Whether there were any."""
        found = False
        for number in np.unique(known.owner).tolist():
            whole = self.traces[number]
            if parts := whole.parted():
                for key in whole.keys:
                    self._by_key[key].discard(number)
            for rank, part in enumerate(parts):
                own, found = next(self._numbers) if rank else number, True
                part.crack_id = next(self._ids) if rank else part.crack_id
                self.traces.at_hand[own] = part
                self.changed.add(own)
                for key in part.keys:
                    self._by_key[key].add(own)
        return found

    def _steady_groups(
        self, sighting: Sighting, known: Known, same: Array, is_sudden: Callable[[Array], Array]
    ) -> list[tuple[Array, Array, list[int]]]:
        """A line that appears between two cracks joins them only if the next frame has it too."""
        groups, waiting = list(_groups(sighting, known, same)), np.zeros(len(same), bool)
        for group, _, numbers in groups:
            if sum(self.traces[number].crack_id > 0 for number in numbers) > 1:
                new = group[same[group] < 0]
                sudden = new[is_sudden(sighting.points[new])]
                waiting[sudden] = STEP_PX * len(sudden) > WIDEST_GAP_PX
        if not waiting.any():
            return groups
        steady = replace(sighting, links=sighting.links[~waiting[sighting.links].any(1)])
        return [each for each in _groups(steady, known, same) if not waiting[each[0]].any()]

    def _earlier(self, known: Known, same: Array) -> Earlier:
        weight, odds = np.zeros((2, len(known.points) + 1))  # the last is for new points
        for own in runs(known.owner, np.arange(len(known.points))):
            trace = self.traces[int(known.owner[own[0]])]
            weight[own] = trace.points[known.index[own], ODDS_WEIGHT] / known.zoom[own]
            if trace.crack_id:
                odds[own] = trace.mean_odds or 0
        return Earlier(weight[same], odds[same])

    def _known(self, look: Look, around: dict[int, Array]) -> Known:
        parts = [
            (np.empty(0, int), np.empty(0, int), np.empty((0, 2)), np.empty(0, bool), np.empty(0))
        ]
        for number, trace, index, points, zoom in self.near(around):
            if (held := look.holds(points, -slack_px(look))).any():
                index = index[held]
                parts.append(
                    (
                        np.full(len(index), number),
                        index,
                        points[held],
                        trace.is_tip[index],
                        zoom[held],
                    )
                )
        return Known(*map(np.concatenate, zip(*parts, strict=True)))

    def _join(
        self,
        look: Look,
        sighting: Sighting,
        evidence: Array,
        known: Known,
        same: Array,
        group: Array,
        links: Array,
        numbers: list[int],
    ) -> int:
        """Make one trace of those numbers and the group's new points. It keeps the oldest id."""
        numbers.sort(key=lambda number: self.traces[number].crack_id or np.inf)
        if not numbers:
            numbers = [next(self._numbers)]
            self.traces.at_hand[numbers[0]] = Trace(first_ns=look.pair.rgb.stamp_ns)
        trace, is_old, at = self.traces[numbers[0]], same[group] >= 0, sighting.points[group]
        old, tangents = same[group[is_old]], sighting.tangents[group[is_old]]
        index, owner = np.full((2, len(group)), -1)
        index[is_old], owner[is_old] = known.index[old], known.owner[old]
        for number in numbers[1:]:
            index[owner == number] += len(trace.points)
            trace.absorb(self._remove(number, numbers[0]))
        index[~is_old] = len(trace.points) + np.arange((~is_old).sum())

        ends = group.searchsorted(links)
        ends = ends[(owner[ends[:, 0]] != owner[ends[:, 1]]) | (owner[ends[:, 0]] < 0)]
        if len(ends):
            # Two frames differ a little across a crack, and that step is no part of its length.
            at[is_old] += ((known.points[old] - at[is_old]) * tangents).sum(1)[:, None] * tangents
            px = np.hypot(*(at[ends[:, 0]] - at[ends[:, 1]]).T)
            lengths = np.column_stack([px, px * sighting.mm_along[group[ends[:, 0]]]])
            trace.grow(evidence[group[~is_old]], index[ends], lengths)
        trace.frames += 1
        return numbers[0]

    def _remove(self, number: int, heir: int) -> Trace:
        trace = self.traces[number]
        del self.traces.at_hand[number]
        self.changed.discard(number)
        self.absorbed += [trace.crack_id] if trace.crack_id else []
        for key in trace.keys:
            self._by_key[key] = self._by_key[key] - {number} | {heir}
        return trace


def _evidence(look: Look, place: Place, sighting: Sighting) -> Array:
    """The sighting as rows of `Trace.points`."""
    rows = np.zeros((len(sighting.points), COLUMNS), np.float32)
    rows[:, KEY], rows[:, HALF], rows[:, HITS] = place.key, sighting.half_px, 1
    rows[:, X : Y + 1] = project(np.linalg.inv(place.view_from_key), sighting.points)
    rows[:, FIRST_X : LAST_Y + 1] = np.tile(sighting.points, 2)
    rows[:, WITHIN] = look.shows(sighting.points, 2 * slack_px(look) + sighting.half_px[:, None])
    rows[:, ODDS], rows[:, ODDS_WEIGHT] = sighting.odds * sighting.odds_weight, sighting.odds_weight
    if look.quality:
        px, doubt, per_px = sighting.width_px, sighting.doubt_px, sighting.mm_across
        # By the frame's noise, not each fit's own doubt: that would favour the narrow readings.
        floor = look.quality.resolution_px
        weight = np.isfinite(px) / (floor**2 * (0.04 + look.quality.noise**2))
        sums = (px, doubt, sighting.if_linear_px, floor, np.isfinite(per_px), px * per_px, per_px)
        rows[:, WEIGHT:] = np.nan_to_num(
            np.column_stack([weight, *(weight * each for each in sums)])
        )
    return rows


def _pair_up(look: Look, sighting: Sighting, known: Known) -> tuple[Array, Array]:
    """For each new point the known one that it is, and the reverse. -1 for none."""
    if not len(known.points):
        return np.full(len(sighting.points), -1), np.empty(0, int)
    reach = slack_px(look) + sighting.half_px

    def is_one(new: Array, old: Array, at_tip: Array) -> Array:
        apart = sighting.points[new] - known.points[old]
        past = np.abs((apart * sighting.tangents[new]).sum(1)) > _PAST_A_TIP_PX
        return (np.hypot(*apart.T) < reach[new]) & ~(at_tip & past)

    same = cKDTree(known.points).query(sighting.points)[1]
    partner = cKDTree(sighting.points).query(known.points)[1]
    is_tip = np.bincount(sighting.links.ravel()) < 2
    return (
        np.where(is_one(np.arange(len(same)), same, known.is_tip[same]), same, -1),
        np.where(is_one(partner, np.arange(len(partner)), is_tip[partner]), partner, -1),
    )


def _groups(
    sighting: Sighting, known: Known, same: Array
) -> Iterator[tuple[Array, Array, list[int]]]:
    """The new points, their links and the traces that hang together."""
    total, old = len(same), np.flatnonzero(same >= 0)
    numbers, slot = np.unique(known.owner[same[old]], return_inverse=True)
    ties = np.vstack([sighting.links, np.column_stack([old, total + slot])])
    piece = pieces(total + len(numbers), ties)
    linked = piece[sighting.links[:, 0]]
    links_of = dict(zip(np.unique(linked).tolist(), runs(linked, sighting.links), strict=True))
    for label, members in enumerate(runs(piece, np.arange(len(piece)))):
        links = links_of.get(label, sighting.links[:0])
        yield members[members < total], links, numbers[members[members >= total] - total].tolist()
