from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crack_inspect_ros.errors import BadFrameError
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


@given(st.lists(st.integers(1, 1000), max_size=30), st.integers(1, 1000), st.integers(-900, 900))
def test_the_nearest_is_taken_in_any_order_of_arrival(thermal_ms, rgb_ms, lag_ms):
    pairer = fed(thermal_ms)
    pairer.lag_ms = lag_ms
    found = pairer.nearest(pairer.receive("rgb/image", message(rgb_ms)))
    least = min((abs(ms - lag_ms - rgb_ms) for ms in thermal_ms), default=101)
    assert (found and abs(found.stamp_ns // 10**6 - lag_ms - rgb_ms)) == (
        least if least <= 100 else None
    )


def test_equal_stamps_pair_by_arrival():
    pairer = fed([7, 7])
    pairer.receive("thermal/image", newest := message(7))
    assert pairer.nearest(pairer.receive("rgb/image", message(7))).message is newest


def test_a_bad_thermal_frame_is_left_out_and_a_bad_rgb_frame_skipped():
    pairer = fed([], (causes := []).append)
    good, bad = pairer.image("rgb", message(0)), pairer.image("rgb", message(0, data=b""))
    assert pairer.decode(good, bad).thermal is None
    assert [cause.split(":")[0] for cause in causes] == ["A thermal frame was left out"]
    with pytest.raises(BadFrameError, match="An RGB frame was skipped"):
        pairer.decode(bad, good)


@pytest.mark.parametrize(
    ("ms", "reading", "expected"),
    [(900, 1.5, 1.5), (100, 1.5, None), (900, 9, None), (900, float("nan"), None)],
)
def test_a_stale_or_impossible_range_is_not_used(ms, reading, expected):
    pairer = fed([])
    pairer.receive("range", message(ms, range=reading, min_range=0.1, max_range=8))
    assert pairer.decode(pairer.image("rgb", message(1000)), None).range_m == expected


def flown(pairer, stamps_ms, seed=0, seconds=4):
    """30 Hz and 8.7 Hz, delayed by up to 40 ms. Each RGB frame's time, and its partner's age."""
    rng = np.random.default_rng(seed)
    taken = [
        (camera, ms)
        for camera, step in (("rgb", 33), ("thermal", 115))
        for ms in range(0, 1000 * seconds, step)
    ]
    ages = []
    for arrival_ms, camera, ms in sorted(
        (ms + rng.uniform(0, 40), camera, ms) for camera, ms in taken
    ):
        sent = message(stamps_ms(camera, ms), taken_ms=ms)
        if rgb := pairer.receive(f"{camera}/image", sent, round((5e6 + arrival_ms) * 1e6)):
            thermal = pairer.nearest(rgb)
            ages.append((ms, abs(ms - thermal.message.taken_ms) if thermal else np.inf))
    return np.array(ages)


@given(
    st.integers(0, 99),
    st.sampled_from([0, -2000, 37_000, 10**12]),
    st.sets(st.sampled_from(["rgb", "thermal"])),
)
def test_any_clocks_pair_through_jitter_and_say_so(seed, offset_ms, unstamped):
    def stamps_ms(camera, ms):
        return 0 if camera in unstamped else 10**6 + ms + offset_ms * (camera == "thermal")

    ages = flown(pairer := Pairer(1200, print), stamps_ms, seed)
    assert len(ages) == 122
    assert ages[ages[:, 0] > 400, 1].max() < 200
    said = pairer.clocks.trouble() or ""
    assert ("no stamps" in said, "s off" in said) == (
        bool(unstamped),
        bool(offset_ms and not unstamped),
    )


@pytest.mark.parametrize("jump_ms", [-2000, -(10**5), 10**5])
def test_a_loop_or_a_seek_never_pairs_across_the_jump(jump_ms):
    ages = flown(pairer := Pairer(1200, print), lambda _, ms: 10**6 + ms + jump_ms * (ms >= 2000))
    assert ages[ages[:, 0] > 2200, 1].max() < 200
    assert pairer.clocks.trouble() is None


def test_a_frozen_thermal_camera_is_left_out_but_a_replayed_still_is_not():
    def thermal_stamps(rgb_at):
        pairer, stamps = Pairer(1200, (causes := []).append), []
        for ms in range(100, 1000, 200):
            rgb = message(ms, width=64, height=64, step=64, data=rgb_at(ms).tobytes())
            thermal = message(ms, data=b"y" if ms > 800 else b"x")
            used = pairer.decode(pairer.image("rgb", rgb), pairer.image("thermal", thermal)).thermal
            stamps.append(used and used.stamp_ns // 10**6)
        return stamps, len(causes)

    scene = np.tri(64, dtype=np.uint8) * 99
    assert thermal_stamps(lambda ms: np.roll(scene, ms)) == ([100, 100, None, None, 900], 2)
    assert thermal_stamps(lambda _: 0 * scene) == ([100, 100, None, None, 900], 2)
    assert thermal_stamps(lambda _: scene) == ([100, 300, 500, 700, 900], 0)


@pytest.mark.parametrize(
    ("size", "focal", "note"),
    [
        ((64, 64), 0, "all zeros"),
        ((128, 64), 90, "for 128×64 images, not 64×64"),
        ((64, 64), 90, None),
    ],
)
def test_camera_info_that_cannot_serve_is_ignored_with_a_note(messages, size, focal, note):
    pairer = fed([])
    pairer.receive("rgb/camera_info", messages.info(size, focal, d=[0.1] * 5))
    rgb = message(5, width=64, height=64, step=64, data=bytes(64 * 64))
    lens = pairer.decode(pairer.image("rgb", rgb), None).rgb.lens
    assert (lens is None, [note in each for each in pairer.notes.values()]) == (
        bool(note),
        [True] * bool(note),
    )
