import time
from dataclasses import replace

import cv2
import numpy as np
import pytest

from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.frames.geometry import distance_px, resizing
from crack_inspect_ros.registration.registrar import Registrar
from crack_inspect_ros.registration.rig import Rig
from crack_inspect_ros.registration.rig_file import save_rig
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.simulation.flight import Flight
from crack_inspect_ros.simulation.noise import fractal_noise
from crack_inspect_ros.simulation.scenario import Scenario

SAME_VIEW = resizing((320, 256), (640, 512))


def flown(count, ranged=False, **scenario):
    flight = Flight(Scenario(**{"seed": 7} | scenario))
    for pair, *times in flight.pairs(count):
        yield (
            replace(pair, range_m=flight.range_m(times[0]) if ranged else None),
            flight.rgb_from_thermal(*times),
        )


def track(cases, registrar=None):
    """The statuses' initials, and the errors."""
    registrar, statuses, errors = registrar or Registrar(Settings()), "", []
    for pair, truth in cases:
        found = registrar.register(pair)
        statuses += found.status.value[0]
        errors.append(distance_px(found.rgb_from_thermal, truth, pair.thermal.size))
    return statuses, np.array(errors)


def knowing(rig, tmp_path):
    save_rig(rig, tmp_path / "rig.yaml")
    return Registrar(Settings(rig=str(tmp_path / "rig.yaml")))


@pytest.mark.parametrize("k1", [0, -0.45])
def test_a_night_flight_is_within_a_pixel(k1):
    statuses, errors = track(flown(45, thermal_k1=k1))
    assert set(statuses[10:]) == {"m"}
    assert errors[29:].max() < 1


def test_frames_too_plain_to_register_alone_add_up():
    rng, size = np.random.default_rng(0), (320, 256)
    cases, truth = [], np.array([[1, 0, 9], [0, 1, -6], [0, 0, 1.0]])
    for _ in range(17):
        shared, first, second = (fractal_noise(rng, size, 4, 32) for _ in range(3))
        rgb = cv2.warpPerspective(shared, truth, size, borderMode=cv2.BORDER_REFLECT) + 2 * first
        cases.append((Pair(Frame(rgb), Frame(shared + 2 * second)), truth))
    assert set(track(cases[:4], Registrar(Settings(), sequence=False))[0]) == {"u"}
    statuses, errors = track(cases)
    assert statuses[-1] != "u"
    assert errors[-1] < 1


@pytest.mark.parametrize("angle", [0, 0.5, 1.2])
def test_one_straight_crack_does_not_drag_the_rig_along_itself(tmp_path, angle):
    rng, reach = np.random.default_rng(1), 900 * np.array([np.cos(angle), np.sin(angle)])
    ends = (np.rint((300, 240) + sign * reach).astype(int).tolist() for sign in (1, -1))
    crack = cv2.GaussianBlur(cv2.line(np.zeros((512, 640), np.float32), *ends, (1,), 4), (0, 0), 1)
    visible = 40 * (1 - 0.8 * crack) * np.exp(0.03 * fractal_noise(rng, (640, 512), 2, 100))
    warm = cv2.resize(
        cv2.GaussianBlur(crack, (0, 0), 3) + 0.02 * fractal_noise(rng, (640, 512), 20, 200),
        (320, 256),
    )
    cases = [
        (Pair(Frame(rng.normal(visible, 1)), Frame(rng.normal(warm, 0.01))), SAME_VIEW)
        for _ in range(20)
    ]
    assert track(cases, knowing(Rig(SAME_VIEW, (640, 512), (320, 256)), tmp_path))[1].max() < 1
    assert track(cases[:1], Registrar(Settings(), sequence=False))[0] == "u"


def test_range_carries_the_parallax_through_the_dark():
    cases = list(flown(110, ranged=True, sway=0.3, thermal_hz=15, seed=9))
    cases[70:] = [
        (replace(pair, rgb=replace(pair.rgb, pixels=0 * pair.rgb.pixels)), truth)
        for pair, truth in cases[70:]
    ]
    statuses, errors = track(cases)
    assert set(statuses[70:]) == {"h"}
    assert errors[30:].max() < 1.5
    assert track((replace(pair, range_m=None), truth) for pair, truth in cases)[1].max() > 3


@pytest.mark.parametrize("roll_deg", [1, 6])
def test_a_bumped_camera_is_relearnt(roll_deg):
    statuses, errors = track([*flown(30), *list(flown(55, thermal_roll_deg=roll_deg))[30:]])
    assert errors[45:].max() < 1
    assert all(error < 5 for status, error in zip(statuses, errors, strict=True) if status == "m")


def test_a_rig_that_clear_views_contradict_is_given_up():
    strangers = zip(flown(60), flown(60, seed=21), strict=True)
    cases = [
        (replace(pair, thermal=other.thermal), truth) for (pair, truth), (other, _) in strangers
    ]
    statuses, _ = track([*flown(20), *cases[20:]])
    assert "m" not in statuses[22:]
    assert statuses[-1] == "u"


@pytest.mark.parametrize("lag_ms", [0, 300, -250, 850])
def test_the_lag_is_learnt_from_motion(lag_ms):
    registrar = Registrar(Settings())
    statuses, errors = track(flown(80, thermal_lag_ms=lag_ms), registrar)
    assert registrar.tracker.lag_ms == pytest.approx(lag_ms, abs=20)
    assert statuses[-1] == "m"
    assert errors[-5:].max() < 1 + abs(lag_ms) / 250  # an old frame is carried further


def test_a_change_of_size_keeps_the_rig():
    *before, (pair, _) = flown(10)
    large = replace(
        pair, rgb=replace(pair.rgb, pixels=cv2.resize(0 * pair.rgb.pixels, (1280, 1024)))
    )
    large = replace(large, thermal=replace(pair.thermal, stamp_ns=pair.rgb.stamp_ns))
    registrar = Registrar(Settings())
    track(before, registrar)
    found = registrar.register(large)
    expected = resizing((640, 512), (1280, 1024)) @ Flight(Scenario(seed=7)).rgb_from_thermal(
        0.6, 0.6
    )
    assert found.status.value == "held"
    assert distance_px(found.rgb_from_thermal, expected, (320, 256)) < 3


def test_live_a_search_does_not_hold_up_a_frame():
    registrar = Registrar(Settings(), background=True)
    case = next(flown(1, thermal_zoom=2, thermal_roll_deg=180))
    assert track([case], registrar)[0] == "u"
    deadline = time.monotonic() + 60
    while track([case], registrar)[0] == "u" and time.monotonic() < deadline:
        time.sleep(0.05)
    assert track([case], registrar)[1] < 1
