import cv2
import numpy as np
import pytest

from crack_inspect_ros.frames.frame import Frame

rng = np.random.default_rng(0)


def noise(mean, deviation, shape=(512, 640)):
    return rng.normal(mean, deviation, shape).clip(0, 255).round().astype(np.uint8)


def jpeg(pixels):
    return cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 80])[1], -1)


BLIND = {
    "black": noise(0, 0),
    "saturated": noise(255, 0),
    "dark noise": noise(2, 2),
    "strong noise": noise(128, 60, (1080, 1920, 3)),
    "small sensor": noise(128, 5, (60, 80)),
    "demosaiced noise": cv2.cvtColor(noise(10, 4), cv2.COLOR_BayerBG2BGR),
    "denoised noise": cv2.GaussianBlur(noise(16, 8), (0, 0), 1.2),
    "compressed noise": jpeg(noise(8, 3, (512, 640, 3))),
    "banded noise": noise(16, 2) + noise(4, 1.5, (512, 1)),
    "hot pixels": 255 * (rng.random((512, 640)) < 1e-4).astype(np.uint8),
    "not a number": np.full((120, 160), np.nan, np.float32),
}


@pytest.mark.parametrize("name", BLIND)
def test_a_blind_camera_has_no_signal(name):
    assert not Frame(BLIND[name]).has_signal


def test_a_scene_has_signal_in_any_units(flight):
    thermal = flight.thermal(0).pixels
    scenes = [flight.rgb(0).pixels, flight.rgb(0).pixels // 4, thermal, thermal / 100 - 273.15]
    assert all(Frame(each).has_signal for each in scenes)


@pytest.mark.parametrize("end", [(600, 400), (639, 80)])
def test_one_crack_on_a_plain_wall_is_signal(end):
    wall = cv2.line(noise(150, 3), (0, 80), end, (90,), 2)
    assert Frame(wall).has_signal


def test_grey_keeps_the_fractions_of_a_dark_frame():
    assert Frame(np.uint8([[[0, 1, 0]]])).grey[0, 0] == pytest.approx(0.587)
