from dataclasses import replace

import cv2
import numpy as np
import pytest

from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.frames.geometry import centre_of, distance_px, project, resizing, similarity
from crack_inspect_ros.registration.paper import control_points, paper_homography
from crack_inspect_ros.registration.registrar import Registrar
from crack_inspect_ros.registration.result import Status
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.simulation.flight import Flight
from crack_inspect_ros.simulation.scenario import Scenario


def register(rgb, thermal, method="adaptive"):
    return Registrar(Settings(registration_method=method), sequence=False).register(
        Pair(rgb, thermal)
    )


@pytest.mark.parametrize("method", ["adaptive", "paper", "fixed"])
def test_every_method_maps_thermal_pixels_to_rgb_pixels(flight, method):
    lit = Flight(replace(flight.scenario, grey_level=150)).rgb(1)
    thermal = Frame(
        255 - cv2.resize(lit.grey, (320, 256), interpolation=cv2.INTER_AREA), lit.stamp_ns
    )
    found = register(lit, thermal, method)
    assert project(found.rgb_from_thermal, np.array([[100, 50]]))[0] == pytest.approx(
        (200.5, 100.5), abs=0.7
    )
    assert found.status is (Status.HELD if method == "fixed" else Status.MEASURED)


@pytest.mark.parametrize(
    ("zoom", "roll_deg", "mirrored"),
    [(1.08, 0, False), (2.5, 9, False), (0.4, -9, False), (1.5, 175, False), (0.7, 4, True)],
)
def test_alignment_is_found_from_nothing(zoom, roll_deg, mirrored):
    flight = Flight(
        Scenario(seed=7, thermal_zoom=zoom, thermal_roll_deg=roll_deg, thermal_size=(640, 512))
    )
    thermal, truth = flight.thermal(1), flight.rgb_from_thermal(1, 1)
    if mirrored:
        thermal, truth = (
            Frame(cv2.flip(thermal.pixels, 1)),
            truth @ [[-1, 0, 639], [0, 1, 0], [0, 0, 1]],
        )
    found = register(flight.rgb(1), thermal)
    assert found.status is Status.MEASURED
    over_rgb = distance_px(found.rgb_from_thermal @ np.linalg.inv(truth), np.eye(3), (640, 512))
    assert min(over_rgb, distance_px(found.rgb_from_thermal, truth, thermal.size)) < 2


@pytest.mark.parametrize("offset", [(160, 0), (-160, 128)])
def test_centres_may_be_a_quarter_of_the_frame_apart(flight, offset):
    truth = similarity(centre_of((320, 256)), centre_of((640, 512)) + offset, 1.7, 5)
    wall = np.linalg.inv(truth) @ flight.rgb_from_wall(1)
    thermal = cv2.warpPerspective(
        cv2.GaussianBlur(flight.surface.warmth_k, (0, 0), 2), wall, (320, 256)
    )
    assert (
        distance_px(register(flight.rgb(1), Frame(thermal)).rgb_from_thermal, truth, (320, 256)) < 2
    )


@pytest.mark.parametrize("seed", range(4))
def test_unrelated_images_noise_and_blank_walls_are_never_measured(flight, seed):
    noise = np.random.default_rng(seed).normal(100, 9, (2, 256, 320)).astype(np.float32)
    vignette = np.outer(np.hanning(300)[22:-22], np.hanning(400)[40:-40]).astype(np.float32)
    for rgb, thermal in [
        (flight.rgb(1), Flight(Scenario(seed=20 + seed)).thermal(1)),
        (Frame(noise[0]), Frame(noise[1])),
        (Frame(noise[0] * vignette), Frame(noise[1] + 50 * vignette)),
    ]:
        assert register(rgb, thermal).status is Status.UNCALIBRATED


def test_the_published_control_points_are_cell_centroids():
    visible, thermal = np.zeros((2, 64, 64), np.uint8)
    visible[1, 1] = visible[3, 5] = visible[40, 40] = thermal[6, 7] = thermal[20, 20] = 1
    assert [each.tolist() for each in control_points(visible, thermal, 3)] == [[[3, 2]], [[7, 6]]]


def test_the_published_method_is_not_trusted_when_it_is_wrong(flight):
    rgb, thermal = flight.rgb(1), flight.thermal(1)
    assert (
        distance_px(paper_homography(rgb, thermal), resizing(thermal.size, rgb.size), thermal.size)
        < 2
    )
    assert register(rgb, thermal, "paper").status is Status.UNCALIBRATED


@pytest.mark.parametrize(
    ("seed", "zoom", "roll_deg", "turn"), [(523, 1, 0, 0.18), (521, 0.4, 10, 0.257)]
)
def test_cameras_angled_apart_fit_over_the_whole_view(seed, zoom, roll_deg, turn):
    flight = Flight(Scenario(seed=seed, thermal_zoom=zoom, thermal_roll_deg=roll_deg))
    flight._thermal_turn = flight._thermal_turn @ cv2.Rodrigues(np.array([0, turn, 0]))[0]
    found, truth = register(flight.rgb(1), flight.thermal(1)), flight.rgb_from_thermal(1, 1)
    assert found.status is Status.MEASURED
    assert distance_px(found.rgb_from_thermal @ np.linalg.inv(truth), np.eye(3), (640, 512)) < 4
