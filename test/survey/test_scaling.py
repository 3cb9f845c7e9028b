"""A scale must earn its millimetres. A pixel is 1 mm, and the crack 4 px wide."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from crack_inspect_ros.frames.bearings import Depth
from crack_inspect_ros.frames.lens import Lens
from crack_inspect_ros.frames.messages import camera_of
from crack_inspect_ros.frames.yaml_files import calibration_of, write_yaml
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.survey.surveyor import Surveyor

pytestmark = pytest.mark.usefixtures("_no_second_look")
INFO, DEPTH = "/camera/camera_info", "/camera/aligned_depth_to_color/image_raw"
CAMERA = Lens.calibrated(640, 512, (600, 0, 319.5, 0, 600, 255.5, 0, 0, 1))


@pytest.fixture(scope="module")
def bag_with(wall_with, messages):
    pictures = wall_with([((100, 200), (540, 260), 4)], (700, 512), zigzag_px=2).pictures(
        range(0, 40, 10)
    )
    return lambda more: messages.bag(
        {INFO: messages.info()} | more | {"/camera/image_raw": messages.image(each)}
        for each in pictures
    )


def flat(messages, value, kind="u2"):
    return messages.image(np.full((256, 320), value, kind), "16UC1" if kind == "u2" else "32FC1")


SOUND = {
    "a region": lambda m: {INFO: m.info((1280, 1024), roi=(320, 256, 640, 512))},
    "a region in a corner": lambda m: {INFO: m.info((1920, 1200), roi=(0, 0, 640, 512))},
    "a binned region": lambda m: {
        INFO: m.info((2560, 2048), 1200, binning=2, roi=(0, 9, 1280, 1024))
    },
    "binning": lambda m: {INFO: m.info((2560, 2048), 2400, binning=4)},
    "a region of the whole": lambda m: {INFO: m.info(roi=(0, 0, 640, 512))},
    "depth that agrees": lambda m: {DEPTH: flat(m, 630)},
}
DOUBTED = {
    "principal point (1920, 1536)": lambda m: {INFO: m.info(focal=3600, centre=(1920, 1536))},
    "principal point (320, 256)": lambda m: {
        INFO: m.info((2560, 2048), centre=(320, 256), binning=4)
    },
    "for another size": lambda m: {INFO: m.info((1280, 1024), centre=(320, 256), binning=2)},
    "focal length of 4.5": lambda m: {INFO: m.info(focal=4.5)},
    "for 320×256 images": lambda m: {INFO: m.info(roi=(0, 0, 320, 256))},
    "outside its image": lambda m: {INFO: m.info(roi=(600, 0, 320, 256))},
    "depth says 6 m and the range 0.6 m": lambda m: {DEPTH: flat(m, 6000)},
    "allows only 0 to 0 m": lambda m: {"/range": m.range(0.6, (0, 0))},
    "publishes metres": lambda m: {"/range": m.range(600)},
    "Floats must be metres": lambda m: {DEPTH: flat(m, 600, "f4"), "/range": m.range(np.inf)},
}


@pytest.mark.parametrize("name", SOUND)
def test_sound_intrinsics_give_millimetres(bag_with, messages, run, name):
    _, (row,), _ = run(bag_with({"/range": messages.range(0.6)} | SOUND[name](messages)))
    assert float(row["width_mean_mm"]) == pytest.approx(4, abs=0.4)


@pytest.mark.parametrize("cause", DOUBTED)
def test_a_scale_in_doubt_gives_pixels_and_its_cause(
    bag_with, messages, run, command, monkeypatch, cause
):
    bag = bag_with({"/range": messages.range(0.6)} | DOUBTED[cause](messages))
    _, (row,), out = run(bag)
    assert (row["width_mean_mm"], float(row["width_mean_px"])) == ("", pytest.approx(4, abs=0.3))
    assert cause in (out / "report.html").read_text()
    for check in ("check_ros", "check_network"):
        monkeypatch.setattr(f"crack_inspect_ros.cli.doctor.{check}", lambda *_: [])
    assert cause in command("doctor", bag)


def test_depth_has_a_unit_and_an_altimeter_is_named(bag_with, messages, run):
    tenths = bag_with({DEPTH: flat(messages, 6000), "/range": messages.range(0.6)})
    _, (row,), _ = run(tenths, "--set", "survey.depth_unit_mm=0.1")
    assert (row["scale"], float(row["width_mean_mm"])) == ("depth", pytest.approx(4, abs=0.3))
    _, (row,), out = run(bag_with({"/mavros/rangefinder/rangefinder": messages.range(6)}))
    assert not row["scale"]
    assert "No range is taken from /mavros/rangefinder" in (out / "report.html").read_text()


def test_a_region_moves_the_principal_point_as_image_geometry_does(messages):
    info = messages.info((1280, 1024), 900, (650, 500), roi=(100, 60, 640, 512))
    assert camera_of(info).k == pytest.approx((900, 0, 550, 0, 900, 440, 0, 0, 1))


def surveyed(views, **settings):
    surveyor = Surveyor(Settings(**settings), noted=(notes := []).append)
    for view in views:
        surveyor.add(*view)
    return surveyor.cracks(), " ".join(notes)


def test_settings_that_cannot_serve_are_named(wall_with):
    wall = wall_with([((100, 200), (540, 260), 4)], (1200, 512))
    (crack,), notes = surveyed([wall.view()], standoff_m=0.6)
    assert (crack.mm, "only with the RGB camera's camera_info" in notes) == (None, True)
    measured = wall.view(camera=CAMERA, range_m=0.6)
    assert (
        "survey.mm_per_px is 0.1, and the sensors say 1" in surveyed([measured], mm_per_px=0.1)[1]
    )
    later = [wall.view(20 * index, 0, index, camera=CAMERA) for index in (1, 2)]
    (crack,), notes = surveyed([measured, *later], standoff_m=6)
    assert (crack.scale, "The standoff is not used" in notes) == ("range", True)


def test_depth_is_not_trusted_in_the_gaps_of_a_range_that_disputes_it(wall_with):
    wall, depth = (
        wall_with([((100, 200), (540, 260), 4)]),
        Depth(lambda: np.full((64, 80), 6000, "u2")),
    )
    ranges = (None, 0.6, None, None)
    views = [
        wall.view(index=at, camera=CAMERA, depth=depth, range_m=each)
        for at, each in enumerate(ranges)
    ]
    assert surveyed(views)[0][0].mm is None


@pytest.mark.parametrize("hole_from", [500, 400])
def test_the_scale_is_carried_across_a_hole_in_the_depth(wall_with, hole_from):
    wall = wall_with([((20, 250), (620, 250), 2), ((510, 250), (620, 250), 9)])
    depth = np.where(np.arange(640) < hole_from, 240, 0).astype("u2")[None].repeat(512, 0)
    (crack,), _ = surveyed([wall.view(camera=CAMERA, depth=Depth(lambda: depth))])
    assert crack.mm.width_max == pytest.approx(3.6, abs=0.2)


@pytest.mark.parametrize("last_ranged", [3, 15])
def test_a_range_that_stops_never_leaves_out_the_wide_end(wall_with, last_ranged):
    wall = wall_with([((20, 250), (1380, 250), 2), ((1260, 250), (1380, 250), 9)], (1400, 512))
    views = [
        wall.view(
            40 * index, 0, index, camera=CAMERA, range_m=0.24 if index <= last_ranged else None
        )
        for index in range(20)
    ]
    (crack,), _ = surveyed(views)
    unit, width = ("px", 9) if last_ranged == 3 else ("mm", 3.6)
    assert (crack.unit, crack.size.width_max) == (unit, pytest.approx(width, rel=0.06))


def test_pixels_are_never_ranked_against_millimetres(wall_with, run, folder_of):
    scaled, plain = (
        wall_with([((100, 200), (500, 260), width)], zigzag_px=3).pictures([0])[0]
        for width in (9, 4)
    )
    source = folder_of(scaled, plain[:400])
    with (source / "rgb/camera_info.yaml").open("w") as file:
        write_yaml(calibration_of(CAMERA), file)
    printed, _, out = run(source, "--set", "survey.standoff_m=0.15")
    assert "The widest with a scale is 2." in printed
    assert "The widest without a scale is 4." in printed
    page = (out / "report.html").read_text()
    assert "3 mm or more: <b>not known" in page
    assert "it is for 640×512 images, not 640×400" in page


@pytest.mark.parametrize("orientation", [3, 6, 8])
def test_a_turned_photograph_keeps_its_lens(wall_with, run, folder_of, orientation):
    source, exif = folder_of(), Image.Exif()
    exif[274] = orientation
    picture = wall_with([((100, 200), (540, 260), 4)], zigzag_px=3).pictures([0])[0]
    Image.fromarray(picture).save(source / "rgb/a.jpg", exif=exif, quality=95)
    with (source / "rgb/camera_info.yaml").open("w") as file:
        write_yaml(calibration_of(CAMERA), file)
    _, (row,), _ = run(source, "--set", "survey.standoff_m=0.3")
    assert float(row["width_mean_mm"]) == pytest.approx(2, abs=0.15)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_turned_lens_distorts_the_same_points(orientation):
    lens = replace(CAMERA, k=(600, 0, 300, 0, 620, 270, 0, 0, 1), d=(-0.2, 0.05, 0.01, -0.02, 0))
    y, x = np.indices((512, 640), np.float32)
    stored = np.dstack([x, y, 0 * x])
    flips = {2: [1], 3: [0, 1], 4: [0], 6: [1], 7: [0, 1], 8: [0]}.get(orientation, [])
    shown = np.flip(stored.swapaxes(0, 1) if orientation > 4 else stored, flips).copy()
    turned, point = lens.oriented(orientation), np.array([[100.0, 120]])

    def as_stored(at):
        return cv2.remap(shown, np.float32(at[None]), None, cv2.INTER_LINEAR)[0, :, :2].astype(
            float
        )

    expected = lens.distorted(as_stored(point), lens.size)
    assert as_stored(turned.distorted(point, turned.size)) == pytest.approx(expected, abs=0.05)
