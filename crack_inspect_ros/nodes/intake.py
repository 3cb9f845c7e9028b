"""How the survey node learns of the frames that never reach it."""

from crack_inspect_ros.frames.frame import DROPPED, UNREADABLE, Missed


class Tally:
    """Compares the registration node's running counts with what the survey has been given.

    `from_start` is false for a survey node that has started again on its own. An earlier part of
    the results has counted the frames before its first.
    """

    def __init__(self, from_start: bool) -> None:
        self._received: int | None = 0 if from_start else None
        self._unreadable = 0
        self._last_frame = -1

    def before(self, received: int, unreadable: int) -> tuple[Missed, ...]:
        """Those that were missed just before a frame with these counts, which has now come."""
        if received <= self._last_frame:  # the registration node has started again
            self._received = self._unreadable = 0
        missed, self._last_frame = self.up_to(received, unreadable), received
        self._received = max(self._received or 0, received + 1)
        return missed

    def up_to(self, received: int, unreadable: int) -> tuple[Missed, ...]:
        """All that are not yet counted. No frame may still be on its way."""
        if self._received is None:
            self._received, self._unreadable = received, unreadable
        missing = max(received - self._received, 0)
        bad = min(max(unreadable - self._unreadable, 0), missing)
        self._received, self._unreadable = self._received + missing, self._unreadable + bad
        counts = ((UNREADABLE, bad), (DROPPED, missing - bad))
        return tuple(Missed(state, frames) for state, frames in counts if frames)
