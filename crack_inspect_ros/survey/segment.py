"""A stretch of surface that was followed without a break, and the cracks on it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d

from crack_inspect_ros.frames.geometry import Array, centre_of
from crack_inspect_ros.frames.visibility import Cause
from crack_inspect_ros.inference.second_look import SecondLook
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.survey.atlas import Atlas, Place, travel
from crack_inspect_ros.survey.crack import Crack
from crack_inspect_ros.survey.journal import Journal, SegmentFacts
from crack_inspect_ros.survey.ledger import Ledger
from crack_inspect_ros.survey.look import Look
from crack_inspect_ros.survey.portrait import Portrait, crops_of
from crack_inspect_ros.survey.scaling import Scaling
from crack_inspect_ros.survey.sighting import Sighting, agreed, denied, sight
from crack_inspect_ros.survey.summary import SWELLING, Summary, summarise
from crack_inspect_ros.survey.trace import SHORTEST_PX, Trace

MEASURE_EVERY, MEASURE_EVERY_FRAMES = 0.2, 20
"""A frame is measured once the view has moved by this share, or after so many frames."""


@dataclass(frozen=True)
class Office:
    """What all of a survey's segments share."""

    settings: Settings
    journal: Journal
    ids: Iterator[int]
    measured: Callable[[Look], str]
    second_look: SecondLook | None
    scaling: Scaling


@dataclass(frozen=True)
class Seen:
    """A crack in a frame."""

    crack: Crack
    lines: list[tuple[bool, Array, Array]]
    """Each part in view: whether it is a branch, N×2 flat pixels, and N widths in its unit."""


class Segment:
    def __init__(self, office: Office, number: int, began: str, first: Look) -> None:
        self.atlas, self._office = Atlas(first), office
        self._ledger = Ledger(office.second_look, office.ids)
        stamp_ns = first.pair.rgb.stamp_ns
        self.facts = SegmentFacts(number, began, first.pair.name, stamp_ns, stamp_ns, 1)
        self.look, self.place = first, Place(0, np.eye(3))
        self.step = np.eye(3)
        """From the view that was followed before the last one to the last."""
        self.step_frames = 1
        self.pace = 0.0
        """In views a frame. It falls slowly, since a camera that has just stopped may turn back."""
        self._before: Look | None = None
        self._last_measured: Look | None = None
        self._fixed = first.visibility.causes == Cause.FIXED_TO_THE_CAMERA
        """The cells that have been so in any frame."""
        self._since, self._waited, self._measures = np.eye(3), 0, 0
        self._summaries: dict[int, tuple[int, Summary | None]] = {}
        self._keep_picture(first)
        self._measure()

    def _guess(self, frames: int) -> Place:
        """So many frames after the last that was followed, if the motion has carried on."""
        share = min(frames / self.step_frames, 3)
        step = self.step / self.step[2, 2]
        return replace(
            self.place,
            view_from_key=(np.eye(3) + share * (step - np.eye(3))) @ self.place.view_from_key,
        )

    def follow(self, look: Look, frames: int) -> bool:
        """Whether the look was found on this surface, so many frames after the last."""
        if look.size != self.atlas.size:
            return False
        found = self.atlas.locate(look, self._guess(frames))
        if found is None and not np.array_equal(self.place.view_from_key, np.eye(3)):
            # The last frame is closer than its key, in the view and in the light.
            self.place = self.atlas.extend(self.look, self.place)
            self._keep_picture(self.look)
            found = self.atlas.locate(look, self._guess(frames))
        if found is None:
            return False
        step = found.view_from_key @ np.linalg.inv(self.place.view_from_key)
        moved = travel(step @ self._since, look.size)
        if moved > 2 * MEASURE_EVERY or (self.look.is_clear and not look.is_clear):
            self.catch_up()
        self.step, self.step_frames, self._since = step, frames, step @ self._since
        self.pace = max(travel(step, look.size) / frames, self.pace / 2)
        keys = len(self.atlas.keys)
        clearer = look.is_clear and not self.look.is_clear
        self._before = None if clearer else self.look.bare()  # a poor frame has no say
        self.look, self.place = look, self.atlas.settle(look, found)
        if len(self.atlas.keys) > keys:
            self._keep_picture(look)
        self.facts = replace(
            self.facts, last_stamp_ns=look.pair.rgb.stamp_ns, frames=self.facts.frames + frames
        )
        self._waited += frames
        if (
            travel(self._since, look.size) > MEASURE_EVERY
            or self._waited >= MEASURE_EVERY_FRAMES
            or self.facts.frames <= 3
            or clearer
        ):
            self._measure()
        return True

    def catch_up(self) -> None:
        """Measure the last frame that was followed, unless it has been."""
        if self._waited:
            self._measure()

    def in_view(self, look: Look, frames: int) -> list[Seen]:
        """The cracks in a look that comes so many frames after the last that was followed.

        It changes nothing that is measured, so the results are the same whether or not anyone asks.
        """
        found = self._seen_from(look, guess := self._guess(frames))
        if not frames or all(each.crack.doubtful or _is_marked(each, look) for each in found):
            return found
        place = self.atlas.glance(look, guess)
        return self._seen_from(look, place) if place else []

    def _seen_from(self, look: Look, place: Place) -> list[Seen]:
        found = []
        for number, trace, index, points, _ in self._ledger.near(
            self.atlas.around(place), peek=True
        ):
            at = np.full((len(trace.points), 2), -1.0)
            at[index] = points
            held = look.holds(at)
            if held.any() and (summary := self._summary(number, trace, lately=True)):
                parts = [
                    (rank > 0, at[run], summary.widths[run])
                    for rank, line in enumerate(summary.lines)
                    for run in np.split(line, np.flatnonzero(np.diff(held[line])) + 1)
                    if held[run[0]] and len(run) > 1
                ]
                found += [Seen(summary.crack, parts)] if parts else []
        return found

    def write(self) -> None:
        """Bring the journal up to date."""
        journal, ledger = self._office.journal, self._ledger
        journal.put_segment(self.facts)
        for crack_id in ledger.absorbed:
            journal.drop_crack(crack_id)
        for number in sorted(ledger.changed):
            trace = ledger.traces[number]
            if trace.portrait and (summary := self._summary(number, trace)):
                journal.put_crack(summary.crack, trace.portrait.crops)
            elif trace.crack_id:
                journal.drop_crack(trace.crack_id)
        self._summaries = {
            key: value for key, value in self._summaries.items() if key in ledger.changed
        }
        ledger.changed, ledger.absorbed = set(), []

    def close(self) -> None:
        self.atlas.close()
        self._ledger.traces.close()

    def _summary(self, number: int, trace: Trace, lately: bool = False) -> Summary | None:
        """`lately` lets a very long crack's be a little old, so that its cost stays in step."""
        made_at, summary = self._summaries.get(number, (-1, None))
        now = self._measures + len(self.atlas.keys)
        if made_at < 0 or now - made_at > lately * (len(trace.points) // 1000):
            summary = summarise(trace, self.facts.number, self.atlas, self._office.settings)
            if summary and (factor := self.look.reduction) > 1:
                widths = summary.widths * (1 if summary.crack.mm else factor)
                summary = Summary(summary.crack.enlarged(factor), summary.lines, widths)
            self._summaries[number] = now, summary
        return summary

    def _measure(self) -> None:
        look, office, mask = self.look, self._office, self.look.mask
        last, last_from_look = self._last_measured, np.linalg.inv(self._since)
        self._last_measured = look.bare() if look.is_clear else None
        self._since, self._waited, self._measures = np.eye(3), 0, self._measures + 1
        fixed = look.visibility.causes == Cause.FIXED_TO_THE_CAMERA
        if (fixed & ~self._fixed).any():
            self._fixed = self._fixed | fixed
            self._ledger.forget_fixed(look)
        if self._before:
            mask = agreed(look, self._before, np.linalg.inv(self.step))
        scale, name = office.scaling.scale(look), office.measured(look)
        sighting = sight(look, mask, scale)

        def shown(trace: Trace, points: Array) -> None:
            assert sighting
            trace.bases |= {scale.basis} if scale else set()
            trace.disputed += office.scaling.disputed and not scale
            if not trace.crack_id and trace.lengths[:, 0].sum() >= SHORTEST_PX:
                trace.crack_id = next(office.ids)
            if trace.crack_id:
                self._portray(trace, name, sighting, points)

        def is_sudden(points: Array) -> Array:
            return denied(points, last, last_from_look) if last else np.zeros(len(points), bool)

        around = self.atlas.around(self.place)
        self._ledger.enter(look, self.place, around, sighting, shown, is_sudden)

    def _portray(self, trace: Trace, name: str, sighting: Sighting, points: Array) -> None:
        """The best frame shows much of the crack's opening, near its middle, in good light."""
        look, flat, half_px = self.look, sighting.points[points], sighting.half_px[points]
        central = 1.5 - np.abs(flat / centre_of(look.size) - 1).max(1)
        width_px = np.nan_to_num(sighting.width_px[points])
        score = float(((width_px + half_px) * central).sum())
        score /= look.quality.narrowest_px if look.quality and look.is_clear else 100
        score *= 1.3 if "thermal" in look.cameras else 1  # so that there is a thermal crop
        if trace.portrait and score < 1.25 * trace.portrait.score:
            return
        raw = look.raw(flat)
        # As for the greatest width, a pore or a stain that the crack crosses does not count.
        sustained = median_filter(width_px + 0.1 * half_px * central, SWELLING, mode="mirror")
        widest = raw[uniform_filter1d(sustained, 6, mode="constant").argmax()]
        crops = crops_of(look, raw, widest, half_px) if self._office.journal.path else {}
        pair, (x, y) = look.pair, widest.round(1).tolist()
        trace.portrait = Portrait(
            score, name, pair.rgb.stamp_ns, (x, y), pair.pose, pair.fix, crops
        )

    def _keep_picture(self, look: Look) -> None:
        if not self._office.journal.path:
            return
        size = look.size[0] * look.reduction, look.size[1] * look.reduction
        self._office.journal.put_patch(
            self.facts.number, size, self.atlas.keys[-1].mosaic_from_key, look.picture()
        )


def _is_marked(seen: Seen, look: Look) -> bool:
    flat = np.vstack([points for _, points, _ in seen.lines])
    points = look.raw(flat[look.shows(flat)])
    x, y = np.clip(np.rint(points), 0, np.array(look.size) - 1).astype(int).T
    return bool(np.count_nonzero(look.mask[y, x]) >= 0.7 * len(points))
