from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crack_inspect_ros.frames.pairing import Pairer


def message(ms, **fields):
    header = SimpleNamespace(stamp=SimpleNamespace(sec=ms // 1000, nanosec=ms % 1000 * 10**6))
    pixel = {
        "width": 1,
        "height": 1,
        "step": 1,
        "encoding": "mono8",
        "is_bigendian": 0,
        "data": b"x",
    }
    return SimpleNamespace(header=header, **pixel | fields)


def fed(thermal_ms, skipped=print):
    pairer = Pairer(100, skipped)
    for ms in thermal_ms:
        pairer.receive("thermal/image", message(ms))
    return pairer


@given(st.lists(st.integers(0, 2000), max_size=30), st.integers(0, 2000), st.integers(-900, 900))
def test_the_nearest_is_taken_in_any_order_of_arrival(thermal_ms, rgb_ms, lag_ms):
    pairer = fed(thermal_ms)
    pairer.lag_ms = lag_ms
    found = pairer.nearest(pairer.receive("rgb/image", message(rgb_ms)))
    least = min((abs(ms - lag_ms - rgb_ms) for ms in thermal_ms), default=101)
    assert (found and abs(found.stamp_ns // 10**6 - lag_ms - rgb_ms)) == (
        least if least <= 100 else None
    )


def test_equal_stamps_pair_by_arrival():
    pairer = fed([0, 0])
    pairer.receive("thermal/image", newest := message(0))
    assert pairer.nearest(pairer.receive("rgb/image", message(0))).message is newest


def test_a_bad_thermal_frame_is_left_out_and_a_bad_rgb_frame_skipped():
    pairer = fed([], (causes := []).append)
    good, bad = pairer.image("rgb", message(0)), pairer.image("rgb", message(0, data=b""))
    assert pairer.decode(good, bad).thermal is None
    assert pairer.decode(bad, good) is None
    assert [cause.split(":")[0] for cause in causes] == [
        "A thermal frame was left out",
        "An RGB frame was skipped",
    ]


@pytest.mark.parametrize(
    ("ms", "reading", "expected"),
    [(900, 1.5, 1.5), (100, 1.5, None), (900, 9, None), (900, float("nan"), None)],
)
def test_a_stale_or_impossible_range_is_not_used(ms, reading, expected):
    pairer = fed([])
    pairer.receive("range", message(ms, range=reading, min_range=0.1, max_range=8))
    assert pairer.decode(pairer.image("rgb", message(1000)), None).range_m == expected
