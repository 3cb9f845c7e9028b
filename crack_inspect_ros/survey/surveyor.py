"""Frames in; cracks, each counted once, and coverage out."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np

from crack_inspect_ros.errors import Notes
from crack_inspect_ros.frames.frame import Missed, Pair, shrunk
from crack_inspect_ros.frames.geometry import Array, cell_centres, size_of
from crack_inspect_ros.inference.second_look import SecondLook, second_look_model
from crack_inspect_ros.registration.result import Registration
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.survey.account import FROZEN, INSPECTED, Account
from crack_inspect_ros.survey.coverage import Coverage, state_of
from crack_inspect_ros.survey.crack import Crack
from crack_inspect_ros.survey.journal import Journal
from crack_inspect_ros.survey.look import Look
from crack_inspect_ros.survey.matching import Landmark, match
from crack_inspect_ros.survey.scale import Scale
from crack_inspect_ros.survey.scaling import Scaling
from crack_inspect_ros.survey.segment import Office, Seen, Segment
from crack_inspect_ros.visibility.assessor import Assessor

log = logging.getLogger(__name__)

FOLLOW_EVERY, FOLLOW_EVERY_NS = 0.07, 250_000_000
"""A frame is followed once the view may have moved by this share of itself, or after so long."""
MOST_KEYS = 20_000
SAVE_EVERY_S = 1.5


@dataclass(frozen=True)
class View:
    """What the survey knows of one frame."""

    look: Look
    coverage: str
    narrowest_px: float | None
    narrowest_mm: float | None
    segment: int
    """0 if it has no place on one."""
    cracks: list[Seen]
    doubtful: list[Seen]
    scale: Callable[[], Scale | None]


class Surveyor:
    """Give it one rig's frames in order or, with `sequence=False`, unrelated stills.

    `measured` is told of each frame that is, and gives the name by which to cite it. `noted` is
    told once of each reason for which a scale is not used.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        sequence: bool = True,
        journal: Journal | None = None,
        measured: Callable[[Look], str] = lambda look: look.pair.name,
        noted: Callable[[str], None] = log.warning,
        first_id: int = 1,
    ) -> None:
        self.settings, self.journal = settings or Settings(), journal or Journal()
        self.segment: Segment | None = None
        self.look: Look | None = None
        self.state = INSPECTED
        self.basis: str | None = None
        """What the scale last rested on."""
        self.following = False
        """Whether the last frame has a place in `segment`."""
        self._sequence, self._coverage = sequence, Coverage(sequence)
        model = second_look_model(self.settings)
        self.second_look = SecondLook(model, self.settings) if model else None
        self.notes = Notes(noted)
        self._assessor = Assessor(self.settings, sequence)
        self._scaling = Scaling(self.settings, self.notes.add)
        self._office = Office(
            self.settings, self.journal, count(first_id), measured, self.second_look, self._scaling
        )
        self._numbers = count(1)
        self._former: Segment | None = None
        self._stray: Look | None = None
        self._skipped = self._unplaced = 0
        self._mm_per_px: float | None = None
        """The coarsest in the last frame that was followed."""
        self._save_at_s = time.monotonic() + SAVE_EVERY_S

    def add(self, pair: Pair, registration: Registration | None, mask: Array) -> None:
        look = self._look_at(pair, registration, mask)
        self.miss(*pair.missed)
        # If the frame that it repeats was dropped on the way, a repeat is new to the survey.
        dropped = sum(each.frames for each in pair.missed)
        if self.look and look.is_clear and look.visibility.repeats > dropped:
            self.state = FROZEN
        else:
            self.state = state_of(look)
            with self.journal.guarded():
                if self._may_skip(look):
                    self._skipped, self._unplaced = self._skipped + 1, self._unplaced + 1
                else:
                    self._take(look)
            self.look = look
        self._coverage.add(look, self.state, *self._limit(look))

    def miss(self, *missed: Missed) -> None:
        """Count frames that came in after the last one, but that will never be added."""
        for each in missed:
            self._coverage.miss(each)

    def view(self) -> View:
        """Of the last frame."""
        look, segment = self.look, self.segment
        assert look
        cracks = segment.in_view(look, self._unplaced) if segment and self.following else []
        listed = [seen for seen in cracks if not seen.crack.doubtful]
        doubtful = [seen for seen in cracks if seen.crack.doubtful]
        limit, scale = self._limit(look), partial(self._scaling.scale, look)
        return View(look, self.state, *limit, self.segment_number, listed, doubtful, scale)

    @property
    def account(self) -> Account:
        """Of all frames so far."""
        return self._coverage.account

    @property
    def segment_number(self) -> int:
        """The last frame's, or 0 if it has no place on one."""
        return self.segment.facts.number if self.segment and self.following else 0

    def save(self, whole: bool = False) -> bool:
        """Commit to the journal if that is due. `whole` does so now, with every frame measured."""
        if (started_s := time.monotonic()) < self._save_at_s and not whole:
            return False
        with self.journal.guarded():
            if whole:
                self._catch_up()
            for segment in filter(None, (self._former, self.segment)):
                segment.write()
            for stretch in self._coverage.changed.values():
                self.journal.put_stretch(stretch)
            self._coverage.changed.clear()
            self.journal.commit()
        self._save_at_s = started_s + max(SAVE_EVERY_S, 20 * (time.monotonic() - started_s))
        return True

    def cracks(self, doubtful: bool = False) -> list[Crack]:
        """All that are listed so far or, in their place, all that the second look doubts."""
        self.save(whole=True)
        return [crack for crack in self.journal.cracks() if crack.doubtful == doubtful]

    def close(self) -> None:
        for segment in filter(None, (self._former, self.segment)):
            segment.close()
        self.journal.close()
        if self.second_look:
            self.second_look.close()

    def _look_at(self, pair: Pair, registration: Registration | None, mask: Array) -> Look:
        pair = pair if pair.visibility else self._assessor.assess(pair, registration)
        assert pair.visibility
        mask, pair = pair.visibility.cleared(mask), pair.reduced()
        if size_of(mask) != pair.rgb.size:
            mask = (shrunk(mask, pair.rgb.size) > 127) * np.uint8(255)
        return Look(pair, registration, mask, self.settings.gamma)

    def _limit(self, look: Look) -> tuple[float | None, float | None]:
        """The narrowest crack that it could have shown, in px and in mm."""
        if not (look.quality and look.is_clear) or self.state == FROZEN:
            return None, None
        px = look.quality.narrowest_px
        return px * look.reduction, self._mm_per_px and px * self._mm_per_px

    def _may_skip(self, look: Look) -> bool:
        segment = self.segment
        if not (self._sequence and self.following and segment and segment.facts.frames > 3):
            return False
        return (
            (look.size, look.cameras[:1]) == (segment.look.size, segment.look.cameras[:1])
            and look.is_clear == segment.look.is_clear
            and 0 < look.pair.rgb.stamp_ns - segment.look.pair.rgb.stamp_ns < FOLLOW_EVERY_NS
            and segment.pace * (self._unplaced + 1.5) < FOLLOW_EVERY
        )

    def _take(self, look: Look) -> None:
        self._scaling.check(look)
        if look.is_clear:
            scale = self._scaling.scale(look)
            self.basis = scale.basis.value if scale else None
            self._mm_per_px = scale.coarsest(cell_centres(look.size, 3)) if scale else None
        if self._place(look):
            self.following, self._skipped, self._unplaced, self._stray = True, 0, 0, None
        else:
            self._catch_up()
            self.following, self._unplaced = False, self._unplaced + 1

    def _place(self, look: Look) -> bool:
        if not look.cameras:
            return False
        if not (self._sequence and self.segment):
            return self._begin(look, "start" if self._sequence else "still")
        if len(self.segment.atlas.keys) >= MOST_KEYS:
            self._catch_up()
            return self._begin(look, "full")
        if self.segment.follow(look, self._unplaced + 1):
            return True
        had_skipped = self._skipped
        self._catch_up()
        if had_skipped and self.segment.follow(look, self._unplaced + 1):  # the pace has changed
            return True
        if self._former and self._former.follow(look, 1):
            self._former, self.segment = self.segment, self._former
            return True
        # A poor frame starts a segment only if the next can be found on it, or each would.
        stray, self._stray = self._stray, look
        if look.is_clear or (stray and match(Landmark.of(stray), look, np.eye(3)) is not None):
            return self._begin(look, "lost" if look.size == self.segment.atlas.size else "resized")
        return False

    def _begin(self, look: Look, why: str) -> bool:
        """The last segment of any length stays open, in case the view is lost only briefly."""
        ended = self.segment
        if ended and why == "lost" and (ended.facts.frames > 5 or not self._former):
            ended, self._former = self._former, ended
        if ended:
            ended.write()
            ended.close()
        self.segment = Segment(self._office, next(self._numbers), why, look)
        return True

    def _catch_up(self) -> None:
        """Follow and measure the frame before this one, which nothing later will cover."""
        if self.segment:
            if self._skipped and self.look and self.segment.follow(self.look, self._skipped):
                self._unplaced -= self._skipped
            self._skipped = 0
            self.segment.catch_up()
