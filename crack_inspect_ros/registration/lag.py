"""The lag between two cameras' stamps, from the motion that both see.

It needs no alignment: at the right lag, one camera's travel is a linear function of the other's.
"""

from collections.abc import Sequence

import numpy as np

from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.registration.motion import Step

LAGS_S = np.arange(-1.1, 1.1, 0.005)
SPAN_S = 0.3
"""Travel is compared over about this long."""
FEWEST_SPANS = 8


def estimate_lag_ms(rgb: Sequence[Step], thermal: Sequence[Step]) -> tuple[float, float] | None:
    """How late the thermal stamps are, and the doubt either way.

    None until the motion tells: at rest or at a steady speed, every lag fits.
    """
    if len(rgb) < 2 or len(thermal) <= FEWEST_SPANS:
        return None
    rgb_s, rgb_path = _path(rgb, rgb[0].start_ns)
    thermal_s, thermal_path = _path(thermal, rgb[0].start_ns)
    stride = max(round(SPAN_S / np.median(np.diff(thermal_s))), 1)
    starts = np.arange(0, len(thermal_s) - stride, max(stride // 3, 1))
    seen = thermal_path[starts + stride] - thermal_path[starts]

    def rgb_path_at(index: Array) -> Array:
        times = thermal_s[index] - LAGS_S[:, None]
        return np.stack([np.interp(times, rgb_s, each, np.nan, np.nan) for each in rgb_path.T], -1)

    expected = rgb_path_at(starts + stride) - rgb_path_at(starts)
    usable = (expected[..., 3] == 0) & (seen[:, 3] == 0)
    counts = usable.sum(1)
    if counts.min() < FEWEST_SPANS:
        return None
    x = np.where(usable[..., None], expected[..., :3], 0)
    y = np.where(usable[..., None], seen[:, :2], 0)
    mapping = np.linalg.solve(x.swapaxes(1, 2) @ x + 1e-10 * np.eye(3), x.swapaxes(1, 2) @ y)
    misfit = ((x @ mapping - y) ** 2).sum((1, 2)) / (counts - 3)

    best = int(misfit.argmin())
    travel = (y[best] ** 2).sum() / counts[best]
    # Tracking errors are not independent, so more spans narrow the doubt only so far.
    plausible = LAGS_S[misfit <= misfit[best] * (1.3 + 20 / counts[best]) + 1e-5 * travel + 1e-8]
    doubt_s = max(LAGS_S[best] - plausible[0], plausible[-1] - LAGS_S[best])
    if doubt_s > 0.06 or misfit[best] > 0.05 * travel:
        return None
    return round(1000 * float(LAGS_S[best]), 3), 1000 * float(doubt_s)


def _path(steps: Sequence[Step], origin_ns: int) -> tuple[Array, Array]:
    """Times, and at each the travel so far: x, y, roll, and how often the view was lost."""
    times_ns = [steps[0].start_ns - origin_ns, *(step.end_ns - origin_ns for step in steps)]
    moves = [(0, 0, 0, 0), *((*step.travel, step.end_from_start is None) for step in steps)]
    return np.array(times_ns) / 1e9, np.cumsum(np.array(moves, float), 0)
