import cv2
import numpy as np
import pytest

from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.frames.geometry import project, similarity, translation
from crack_inspect_ros.frames.lens import Lens
from crack_inspect_ros.frames.levels import stretched
from crack_inspect_ros.fusion.channels import (
    NEUTRAL,
    fuse_channels,
    thermal_contrast,
    visible_contrast,
)
from crack_inspect_ros.fusion.methods import FUSIONS
from crack_inspect_ros.fusion.paper import fuse_paper
from crack_inspect_ros.fusion.warp import Warp


def differ(first, second):
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize("name", FUSIONS)
def test_the_homography_goes_from_thermal_to_rgb(name):
    thermal = cv2.circle(np.zeros((60, 80), np.float32), (20, 30), 4, (1,), -1)
    rgb_from_thermal = similarity(np.array([20, 30]), np.array([150, 50]), scale=2)
    fused = FUSIONS[name].fuse(None, thermal, Warp(rgb_from_thermal, (200, 120)))
    assert (fused.shape, fused.dtype) == ((120, 200, FUSIONS[name].channels), np.uint8)
    assert np.argwhere(fused[..., -1] > 0.9 * fused.max()).mean(0) == pytest.approx(
        (50, 150), abs=0.6
    )


def test_both_lenses_are_undone():
    lens = Lens.of(320, 256, (300, 0, 160, 0, 300, 128, 0, 0, 1), (-0.4, 0.1, 0, 0, 0), "plumb_bob")

    def raw(point):
        ray = np.linalg.solve(lens.matrix(lens.size), (*point, 1))
        return cv2.projectPoints(
            ray, np.zeros(3), np.zeros(3), lens.matrix(lens.size), np.array(lens.d)
        )[0].ravel()

    shift, point = translation(np.array([-200, 150])), np.array([270.0, 50])
    y, x = np.indices((256, 320))
    spot = np.exp(-((x - raw(point)[0]) ** 2 + (y - raw(point)[1]) ** 2) / 20).astype(np.float32)
    moments = cv2.moments(Warp(shift, (320, 256), lens, lens)(spot, 0))
    found = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    assert found == pytest.approx(raw(project(shift, point[None])[0]), abs=0.3)


def test_the_published_fusion_is_its_formula(flight):
    visible, thermal = flight.rgb(0).grey.round(), cv2.resize(flight.thermal(0).grey, (640, 512))
    disk = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
    detail = cv2.erode(cv2.dilate(visible, disk), disk) - visible
    summed = np.clip(0.6 * stretched(thermal) + 2.5 * detail, 0, 255).round().astype(np.uint8)
    expected = cv2.createCLAHE(2.0, (8, 8)).apply(summed)
    assert differ(fuse_paper(visible, thermal, Warp(np.eye(3), (640, 512)))[..., 0], expected) < 0.3


def test_the_default_keeps_the_cameras_apart(flight):
    visible, thermal, warp = (
        flight.rgb(0).grey,
        flight.thermal(0).grey,
        Warp(flight.rgb_from_thermal(0, 0), (640, 512)),
    )
    both, alone = fuse_channels(visible, thermal, warp), fuse_channels(visible, None, warp)
    assert np.array_equal(both[..., 0], alone[..., 0])
    assert (alone[..., 1] == NEUTRAL).all()


def test_visible_contrast_ignores_exposure(flight):
    grey = flight.rgb(0).grey
    assert differ(visible_contrast(8 * grey), visible_contrast(400 * grey)) < 0.5


def test_thermal_contrast_ignores_units_and_bad_pixels(flight):
    centikelvin = flight.thermal(0).grey
    celsius = centikelvin / 100 - 273.15
    celsius[50, 60], celsius[90, 200], celsius[130, 30] = np.nan, 900, -np.inf
    assert differ(thermal_contrast(Frame(celsius).grey), thermal_contrast(centikelvin)) < 0.2
