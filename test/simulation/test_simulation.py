import json

import cv2
import numpy as np
import pytest

from crack_inspect_ros.frames.files import read_image
from crack_inspect_ros.simulation.cracks import Line, coverage
from crack_inspect_ros.simulation.flight import Flight
from crack_inspect_ros.simulation.noise import expose
from crack_inspect_ros.simulation.scenario import Scenario
from crack_inspect_ros.simulation.surface import Surface


@pytest.mark.parametrize("width_px", [0.6, 1.5, 7.3])
@pytest.mark.parametrize("angle", [0, 0.3, np.pi / 4])
def test_a_crack_has_its_stated_width(width_px, angle):
    points = (20.3, 20.6) + np.arange(0, 200, 0.5)[:, None] * (np.cos(angle), np.sin(angle))
    area = coverage([Line(points, np.full(400, width_px))], (240, 240)).sum()
    assert (area - np.pi * width_px**2 / 4) / 200 == pytest.approx(width_px, abs=0.06)


def test_noise_is_shot_and_read_noise():
    picture = expose(np.random.default_rng(0), np.ones((300, 300), np.float32), 100, 400, gamma=1)
    assert picture.mean() == pytest.approx(100, abs=0.1)
    assert picture.std() == pytest.approx(100 * (400 + 2**2) ** 0.5 / 400, rel=0.02)


def test_a_seed_gives_one_flight(flight):
    assert np.array_equal(Flight(flight.scenario).rgb(2).pixels, flight.rgb(2).pixels)
    assert not np.array_equal(Flight(Scenario(seed=8)).mask(2), flight.mask(2))


def test_the_written_truth_fits_the_written_images(folder):
    truth = json.loads((folder / "truth.jsonl").read_text("utf-8").splitlines()[2])
    rgb, thermal, mask = (
        read_image(folder / each / f"{truth['name']}.png") for each in ("rgb", "thermal", "mask")
    )
    assert rgb[mask > 0].mean() < 0.75 * rgb[mask == 0].mean() < 15

    def crack_contrast(shift_px):
        moved = np.array(truth["homography"]) + np.outer((*shift_px, 0), truth["homography"][2])
        warm = cv2.warpPerspective(
            thermal.astype(np.float32), moved, (640, 512), borderMode=cv2.BORDER_REPLICATE
        )
        return abs((warm - cv2.blur(warm, (21, 21)))[mask > 0].mean())

    assert all(
        crack_contrast((0, 0)) > crack_contrast(off)
        for off in ((1.5, 0), (-1.5, 0), (0, 1.5), (0, -1.5))
    )


@pytest.mark.parametrize("surface", ["weathered", "masonry", "cluttered"])
def test_on_every_surface_the_label_lies_on_dark_cracks(surface):
    wall = Surface(np.random.default_rng(3), (900, 600), Scenario(surface=surface))
    cracked = wall.label > 0.5
    assert 0.001 < cracked.mean() < 0.1
    assert np.median((wall.albedo / cv2.blur(wall.albedo, (61, 61)))[cracked]) < 0.6
