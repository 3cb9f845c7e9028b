import math
from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from crack_inspect_ros.frames.bearings import Depth
from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.frames.lens import Lens, undistorted_of_raw
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.simulation.noise import photograph
from crack_inspect_ros.survey.strands import pieces
from crack_inspect_ros.survey.surveyor import Surveyor
from crack_inspect_ros.survey.thinning import thin

pytestmark = pytest.mark.usefixtures("_no_second_look")
K = (800, 0, 319.5, 0, 800, 255.5, 0, 0, 1)
CAMERA = Lens.calibrated(640, 512, K)
LEVEL = ((120, 250), (520, 262), 6)


def still(view, **settings):
    surveyor = Surveyor(Settings(**settings), sequence=False)
    surveyor.add(*view)
    return surveyor.cracks()


@pytest.mark.parametrize("angle", [0, 22, 45, 90, 160])
@pytest.mark.parametrize("width", [1.8, 4, 15])
def test_width_length_and_angle_come_from_the_picture_not_the_mask(wall_with, width, angle):
    half = 200 * np.array([math.cos(math.radians(angle)), -math.sin(math.radians(angle))])
    middle = np.array([320.3, 256.3])
    (crack,) = still(wall_with([(middle - half, middle + half, width)], seed=angle).view())
    assert crack.px.width_mean == pytest.approx(width, abs=0.3, rel=0.025)
    assert abs(crack.px.width_max - width) < crack.px.width_max_uncertainty
    assert crack.px.length == pytest.approx(400 + width, rel=0.02)
    assert abs((crack.orientation_deg - angle + 90) % 180 - 90) <= 1
    assert (crack.mm, crack.width_class, crack.branches, crack.cut_off) == (None, None, 0, False)


@pytest.mark.parametrize(("blur_px", "level"), [(2, 120), (0.8, 14), (0.8, 9)])
def test_in_blur_and_darkness_the_uncertainty_covers_the_truth(wall_with, blur_px, level):
    (crack,) = still(wall_with([LEVEL], blur_px=blur_px).view(level=level), gamma=2.2)
    assert abs(crack.px.width_mean - 6) < crack.px.width_mean_uncertainty < 1.5


@pytest.mark.parametrize(("width", "blur_px"), [(0.4, 0.8), (0.8, 0.8), (1, 2)])
def test_a_crack_too_narrow_for_the_pixels_gets_a_bound(wall_with, width, blur_px):
    (crack,) = still(wall_with([(*LEVEL[:2], width)], blur_px=blur_px).view(), mm_per_px=0.5)
    assert crack.mm.width_mean is crack.mm.width_max is crack.width_class is None
    assert width < crack.px.width_below < 3.5
    assert crack.width_text == f"below {crack.mm.width_below} mm"


def test_a_mark_with_no_dark_line_or_no_light_is_not_measurable(wall_with):
    wall = wall_with([LEVEL])
    for pair in (
        wall_with([]).view()[0],
        wall.view(level=5)[0],
        Pair(Frame(cv2.blur(wall.view()[0].rgb.pixels, (41, 1)))),
    ):
        (crack,) = still((pair, None, wall.mask))
        assert (crack.width_text, crack.px.width_mean, crack.px.width_below) == (
            "not measurable",
            None,
            None,
        )


def test_the_main_path_keeps_to_the_trunk(wall_with):
    (crack,) = still(wall_with([((100, 400), (400, 400), 8), ((300, 400), (380, 200), 2)]).view())
    assert crack.branches == 1
    assert (crack.px.length, crack.px.total_length) == pytest.approx((308, 525), rel=0.03)
    assert crack.px.width_mean == pytest.approx(8, abs=0.3)


def test_a_short_wide_stretch_sets_the_greatest_width_and_the_class(wall_with):
    (crack,) = still(
        wall_with([((100, 250), (500, 250), 3), ((300, 250), (350, 250), 8)]).view(), mm_per_px=0.2
    )
    assert crack.mm.width_max == pytest.approx(1.6, abs=0.1)
    assert (crack.width_class, crack.mm.width_mean < 1) == (2, True)


def test_a_gap_is_bridged_but_neighbours_and_specks_are_not(wall_with):
    broken = [((50, 100), (250, 100), 4), ((290, 102), (660, 104), 4)]
    others = [((50, 140), (400, 140), 4), ((300, 400), (315, 400), 4)]
    cracks = still(wall_with(broken + others).view())
    assert [(round(each.px.length, -1), each.cut_off) for each in cracks] == [
        (590, True),
        (350, False),
    ]


def test_16_bits_give_the_same_width_and_allow_for_a_linear_camera(wall_with):
    wall = wall_with([LEVEL])
    pair, _, mask = wall.view()
    (deep,), (usual,) = (
        still((Pair(Frame(each)), None, mask))
        for each in (pair.rgb.pixels.astype(np.uint16) * 257, pair.rgb.pixels)
    )
    assert deep.px.width_mean == pytest.approx(usual.px.width_mean, abs=0.01)
    linear = Pair(Frame((20_000 * wall.light).astype(np.uint16))), None, mask
    (doubted,), (told,) = still(linear), still(linear, gamma=1)
    assert 0 < doubted.px.width_mean - 6 < doubted.px.width_mean_uncertainty
    assert told.px.width_mean == pytest.approx(6, abs=0.3)


@pytest.mark.parametrize(
    ("settings", "known", "basis", "mm_per_px"),
    [
        ({"mm_per_px": 0.3}, {"range_m": 9.0, "camera": CAMERA}, "mm_per_px", 0.3),
        ({"standoff_m": 9}, {"range_m": 0.4, "camera": CAMERA}, "range", 0.5),
        ({"standoff_m": 1.6}, {"camera": CAMERA}, "standoff", 2),
        (
            {},
            {
                "range_m": 0.4,
                "camera": Lens.calibrated(1280, 1024, np.multiply(K, (2,) * 6 + (1,) * 3)),
            },
            "range",
            0.5,
        ),
        (
            {},
            {"camera": CAMERA, "depth": Depth(lambda: np.full((256, 320), 0.8, "f4"))},
            "depth",
            1,
        ),
        (
            {},
            {"camera": CAMERA, "depth": Depth(lambda: np.full((512, 640), 800, "u2"), False)},
            "range",
            1,
        ),
        ({}, {"camera": CAMERA, "depth": Depth(lambda: np.zeros((512, 640), "u2"))}, "", None),
        ({}, {"camera": CAMERA, "depth": Depth(lambda: np.full((512, 640), 99, "u1"))}, "", None),
        ({"standoff_m": 1}, {"range_m": 0.4}, "", None),
        ({}, {"range_m": 0.4, "camera": Lens.calibrated(640, 360, K)}, "", None),
    ],
)
def test_millimetres_come_from_the_best_scale_there_is(
    wall_with, settings, known, basis, mm_per_px
):
    (crack,) = still(wall_with([LEVEL]).view(**known), **settings)
    assert crack.scale == basis
    ratios = crack.mm and (
        crack.mm.length / crack.px.length,
        crack.mm.width_max / crack.px.width_max,
    )
    assert ratios == (mm_per_px and pytest.approx((mm_per_px,) * 2, rel=1e-3))


@pytest.mark.parametrize("surface", ["oblique", "curved"])
def test_depth_corrects_for_the_surface(wall_with, surface):
    wall = wall_with([((750, 300), (750, 600), 8), ((350, 420), (650, 420), 8)], (1200, 900))
    u, v = np.meshgrid((np.arange(640) - 319.5) / 800, (np.arange(512) - 255.5) / 800)
    if surface == "oblique":  # at 45°, a wall pixel being a millimetre
        depth = 700 / (1 - u)
        across = 2**0.5 * u * depth
    else:  # a pipe of 400 mm radius, whose far side is 700 mm away
        depth = (300 + np.sqrt(300**2 + (1 + u**2) * (400**2 - 300**2))) / (1 + u**2)
        across = 400 * np.arcsin(u * depth / 400)
    maps = (across + 570).astype("f4"), (v * depth + 450).astype("f4")
    rng = np.random.default_rng(0)
    noisy = np.where(rng.random(u.shape) < 0.1, 0, depth + rng.normal(0, 2, u.shape)).astype("u2")
    pair = Pair(
        Frame(photograph(rng, cv2.remap(wall.light, *maps, 1), 120)),
        camera=CAMERA,
        depth=Depth(lambda: noisy),
    )
    cracks = still((pair, None, cv2.remap(wall.mask, *maps, 0)))
    assert [each.mm.width_mean for each in cracks] == pytest.approx([8, 8], rel=0.06)
    assert [each.mm.length for each in cracks] == pytest.approx([308, 308], rel=0.03)


def test_a_wide_lens_does_not_shrink_cracks_at_the_edge(wall_with):
    lens = Lens.of(
        640, 512, (450, 0, 319.5, 0, 450, 255.5, 0, 0, 1), (-0.25, 0.05, 0, 0, 0), "plumb_bob"
    )
    wall = wall_with([((610, 100), (610, 400), 8)])
    light, mask = (
        cv2.remap(each, undistorted_of_raw(lens, (640, 512)), None, 1, None, cv2.BORDER_REPLICATE)
        for each in (wall.light, wall.mask)
    )
    pair = replace(
        Pair(Frame(photograph(np.random.default_rng(0), light, 120), 0, lens)), range_m=0.45
    )
    (crack,) = still((pair, None, mask))
    assert (crack.mm.width_mean, crack.mm.length) == pytest.approx((8, 308), rel=0.05)


@given(arrays(bool, st.tuples(st.integers(1, 12), st.integers(1, 12))), st.integers(1, 4))
def test_thinning_keeps_every_piece_in_one(blocks, zoom):
    mask = np.kron(blocks, np.full((zoom, zoom), 255)).astype(np.uint8)
    pixels, _, touching = thin(mask)
    assert mask[tuple(pixels.astype(int).T[::-1])].all()
    found = len(set(pieces(len(pixels), touching))) if len(pixels) else 0
    assert found == cv2.connectedComponents(mask)[0] - 1


@given(st.integers(0, 999), st.sampled_from([(32, 32), (33, 200), (150, 120)]), st.floats(-1, 2))
def test_any_mask_gives_finite_and_ordered_sizes(seed, shape, level):
    rng = np.random.default_rng(seed)
    blots = cv2.GaussianBlur(rng.standard_normal(shape), (0, 0), 2) / 0.14
    pixels = np.clip(150 - 40 * blots, 0, 255).astype(np.uint8)
    for crack in still(
        (Pair(Frame(pixels)), None, (blots > level).astype(np.uint8) * 255), mm_per_px=1
    ):
        assert all(each is None or 0 < each < 1e5 for each in vars(crack.mm).values())
        assert crack.mm.length <= crack.mm.total_length
        assert (crack.mm.width_mean or 0) <= (crack.mm.width_max or 0)


@pytest.mark.parametrize("width", [2.5, 6, 12])
def test_the_uncertainty_covers_a_linear_camera_of_8_bits(wall_with, width):
    wall = wall_with([(*LEVEL[:2], width)])
    linear = Pair(Frame(cv2.convertScaleAbs(wall.light, alpha=140))), None, wall.mask
    (doubted,), (told,) = still(linear), still(linear, gamma=1)
    assert 0.4 < doubted.px.width_mean - width < doubted.px.width_mean_uncertainty
    assert abs(told.px.width_mean - width) < told.px.width_mean_uncertainty < 1


def test_map_cracking_has_widths_and_an_area(wall_with):
    corners = np.mgrid[100:551:45, 100:416:45].transpose(1, 2, 0).astype(float)
    corners += np.random.default_rng(0).uniform(-6, 6, corners.shape)
    sides = (
        pair for rows in (corners, corners.swapaxes(0, 1)) for row in rows for pair in pairwise(row)
    )
    (crack,) = still(wall_with([(*side, 3) for side in sides]).view(), mm_per_px=0.5)
    assert crack.px.width_mean == pytest.approx(3, abs=0.3)
    assert abs(crack.px.width_max - 3) < crack.px.width_max_uncertainty
    assert (crack.area_px2, 4 * crack.area_mm2) == pytest.approx([450 * 315] * 2, rel=0.1)
    assert still(wall_with([LEVEL]).view())[0].area_px2 is None


@pytest.mark.parametrize("factor", [4, 6])
def test_an_enlarged_photograph_gives_the_cracks_of_the_original(wall_with, run, folder_of, factor):
    wall = wall_with(
        [((40, 100), (440, 130), 8), ((40, 300), (440, 260), 10)], (480, 400), zigzag_px=3
    )
    (photograph,) = wall.pictures([0], size=(480, 400))
    enlarged = cv2.resize(photograph, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC)
    printed, rows, out = run(folder_of(photograph, enlarged), "--mm-per-px", 1)
    assert "Frames inspected: 2 of 2." in printed
    assert [row["frame"] for row in rows] == ["0", "0", "1", "1"]
    for name in ("width_mean_px", "width_mean_mm", "length_px", "mosaic_y_px"):
        sizes = [float(row[name]) for row in rows]
        assert sorted(sizes[2:]) == pytest.approx(factor * np.sort(sizes[:2]), rel=0.06)
    mask = cv2.imread(str(out / "masks/1.png"), 0)
    assert all(
        mask[round(float(row["frame_y_px"])), round(float(row["frame_x_px"]))] for row in rows[2:]
    )
