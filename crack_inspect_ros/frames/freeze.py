"""Thermal frames that are repeats: a camera sends its last one while its shutter is shut."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from crack_inspect_ros.frames.frame import Frame, Pair

LONGEST_HOLD_NS = 400_000_000
"""Some drivers repeat every frame to fill a higher rate. That is no freeze."""
FROZEN = (
    "Thermal frames repeat and are left out. A shutter does that for up to 3 s; if it lasts, "
    "restart the driver."
)


class FreezeCheck:
    """Give it one rig's pairs in order. `left_out` is told of each thermal frame that is."""

    def __init__(self, left_out: Callable[[str], None]) -> None:
        self._left_out = left_out
        self._first: Pair | None = None

    def __call__(self, pair: Pair) -> Pair:
        """A repeat gives way to the frame that it repeats, with its true stamp, then to None."""
        first, thermal = self._first, pair.thermal
        if thermal is None or (first and thermal is first.thermal):
            return pair
        # If a picture that shows something repeats too, a still is being replayed.
        if not (first and first.thermal and _same(first.thermal, thermal)) or (
            _same(first.rgb, pair.rgb) and pair.rgb.has_signal
        ):
            self._first = pair
            return pair
        if 0 < thermal.stamp_ns - first.thermal.stamp_ns < LONGEST_HOLD_NS:
            return replace(pair, thermal=first.thermal)
        self._left_out(FROZEN)
        return replace(pair, thermal=None)


def _same(first: Frame, second: Frame) -> bool:
    return first.pixels.shape == second.pixels.shape and all(
        np.array_equal(first.pixels[::step], second.pixels[::step], equal_nan=True)
        for step in (64, 1)  # the first is quick, and nearly always enough
    )
