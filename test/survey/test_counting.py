from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
import pytest

from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.registration.result import Registration, Status
from crack_inspect_ros.survey import shelf
from crack_inspect_ros.survey.surveyor import Surveyor

pytestmark = pytest.mark.usefixtures("_no_second_look")
CRACKS = [((200, 100), (1500, 160), 5), ((400, 300), (450, 480), 3), ((1300, 300), (1600, 420), 8)]
OUT = list(range(0, 1160, 40))


@pytest.fixture(scope="module")
def wall(wall_with):
    return wall_with(CRACKS, (1800, 1000))


def surveyed(views):
    surveyor = Surveyor()
    for view in views:
        surveyor.add(*view)
    surveyor.save(whole=True)
    return surveyor


def along(wall, lefts, **more):
    return [wall.view(left, 0, index, **more) for index, left in enumerate(lefts)]


def lengths(surveyor):
    return sorted(each.px.length for each in surveyor.cracks())


def states(surveyor):
    return [(each.state, each.frames) for each in surveyor.journal.stretches()]


def with_pixels(view, change):
    pair, _, mask = view
    return replace(pair, rgb=Frame(change(pair.rgb.pixels), pair.rgb.stamp_ns)), None, 0 * mask


TRUE_LENGTHS = pytest.approx([190, 330, 1306], rel=0.03)


@pytest.mark.parametrize("step", [8, 40, 280])
def test_there_and_back_each_crack_is_whole_and_keeps_its_id(wall, step):
    surveyor, ids, lefts = Surveyor(), set(), range(0, 1121, step)
    for view in along(wall, [*lefts, *lefts[:: -max(160 // step, 1)]], level=14):
        surveyor.add(*view)
        for seen in surveyor.view().cracks:
            ids.add(seen.crack.crack_id)
            x, y = np.rint(seen.lines[0][1]).astype(int).T
            assert cv2.dilate(view[2], np.ones((5, 5)))[y, x].mean() > 240
    assert ids == {1, 2, 3}
    assert lengths(surveyor) == TRUE_LENGTHS
    assert len(surveyor.journal.segments()) == 1


def test_what_was_put_away_on_disk_is_recognised(wall, monkeypatch):
    put_away = shelf.Shelf.put_away
    monkeypatch.setattr(
        shelf.Shelf, "put_away", lambda self, but: put_away(self, max(but - 200, 1))
    )
    assert lengths(surveyed(along(wall, OUT + OUT[::-1]))) == TRUE_LENGTHS


def test_a_loop_that_comes_back_by_another_way_closes(wall_with):
    wall = wall_with([((100, 100), (300, 250), 5)], (1800, 1400))
    legs = [(0, 0), (1100, 0), (1100, 850), (0, 850), (0, 0)]
    path = np.vstack([np.linspace(*leg, 12) for leg in pairwise(legs)]).astype(int)
    (crack,) = surveyed(wall.view(*at, index) for index, at in enumerate(path)).cracks()
    assert crack.px.length == pytest.approx(255, rel=0.03)


def test_two_cracks_that_turn_out_to_be_one_keep_the_lower_id(wall_with):
    wall = wall_with([((100, 100), (1200, 250), 5), ((100, 400), (1200, 250), 5)], (1800, 512))
    assert [each.crack_id for each in surveyed(along(wall, OUT[:5])).cracks()] == [1, 2]
    assert [each.crack_id for each in surveyed(along(wall, OUT)).cracks()] == [1]


@pytest.mark.parametrize("frame", [0, 1, 9, 28])
def test_a_mark_in_one_frame_is_dropped_and_joins_nothing(wall, frame):
    views = along(wall, OUT)
    cv2.line(views[frame][2], (100, 220), (300, 260), 255, 5)
    if frame:
        cv2.line(views[frame][2], (60, 90), (60, 400), 255, 5)
    assert lengths(surveyed(views)) == TRUE_LENGTHS


def test_frames_sharpen_a_dark_width(wall):
    def scatter(frames):
        cracks = surveyed(along(wall, [0] * frames, level=9)).cracks()
        widths = np.array(max(cracks, key=lambda each: each.px.length).profile, float)[:, 1]
        return np.sqrt(np.nanmean((widths - 5) ** 2))

    assert scatter(60) < 0.7 * scatter(1)


def test_another_surface_starts_a_segment_and_a_glance_at_one_does_not_end_this(wall, wall_with):
    other = wall_with([((100, 100), (300, 100), 5)], seed=1)
    views = along(wall, OUT)
    views[12] = other.view(index=12)
    surveyor = surveyed(views)
    assert [each.began for each in surveyor.journal.segments()] == ["start", "lost"]
    assert sorted(each.segment for each in surveyor.cracks()) == [1, 1, 1, 2]


def test_unrelated_walls_are_never_taken_for_one(wall_with):
    surveyor = surveyed(wall_with([], seed=seed).view(index=seed, level=14) for seed in range(25))
    assert len(surveyor.journal.segments()) == 25


@pytest.mark.parametrize(
    ("change", "state"),
    [
        (np.zeros_like, "too dark"),
        (lambda pixels: np.full_like(pixels, 255), "no signal"),
        (lambda pixels: cv2.blur(pixels, (41, 1)), "blurred"),
    ],
)
def test_poor_frames_are_not_inspected_and_the_surface_is_found_again(wall, change, state):
    views = along(wall, OUT)
    views[10:14] = [with_pixels(view, change) for view in views[10:14]]
    surveyor = surveyed(views)
    assert states(surveyor) == [("inspected", 10), (state, 4), ("inspected", 15)]
    assert lengths(surveyor) == TRUE_LENGTHS


def test_a_capped_lens_with_some_shading_is_not_inspected(wall):
    glow = np.linspace(20, 40, 640) + np.random.default_rng(0).normal(0, 1, (512, 640))
    assert states(surveyed([with_pixels(wall.view(), lambda _: glow.astype(np.uint8))])) == [
        ("blurred", 1)
    ]


def test_dropped_and_unregistered_stretches_are_named(wall):
    views = along(wall, OUT)
    pair, _, mask = with_pixels(views[-1], np.zeros_like)
    views[-1] = (
        replace(pair, thermal=views[0][0].rgb),
        Registration(np.eye(3), Status.UNCALIBRATED),
        mask,
    )
    expected = [("inspected", 10), ("dropped", 6), ("inspected", 12), ("unregistered", 1)]
    assert states(surveyed(views[:10] + views[16:])) == expected


def test_the_limit_grows_with_darkness_and_blur(wall_with):
    def limit(level, blur_px):
        return (
            surveyed([wall_with(CRACKS[1:2], blur_px=blur_px).view(level=level)])
            .view()
            .narrowest_px
        )

    assert 1.5 < limit(120, 0.8) < 2.2 < min(limit(10, 0.8), limit(120, 2.2))


def test_a_new_frame_size_starts_a_segment(wall):
    surveyor = surveyed([wall.view(), wall.view(index=1, size=(480, 320))])
    assert [each.began for each in surveyor.journal.segments()] == ["start", "resized"]


@pytest.mark.parametrize("frames", [(0, 1), (22, 23), (40, 41), (42, 43), (98, 99)])
def test_a_false_line_in_two_frames_does_not_join_two_cracks(wall_with, frames):
    wall = wall_with([((20, 250), (220, 250), 4), ((420, 250), (620, 250), 4)])
    views = along(wall, [0] * 100)
    for index in frames:
        cv2.line(views[index][2], (220, 250), (420, 250), 255, 5)
    assert lengths(surveyed(views)) == pytest.approx([204, 204], abs=12)


def test_a_line_that_stays_does_join_them(wall_with):
    wall = wall_with([((20, 250), (220, 250), 4), ((420, 250), (620, 250), 4)])
    views = along(wall, [0] * 100)
    for _, _, mask in views[30:]:
        cv2.line(mask, (220, 250), (420, 250), 255, 5)
    assert lengths(surveyed(views)) == pytest.approx([604], abs=12)


def test_asking_for_the_view_changes_no_measurement(wall):
    lefts = np.cumsum(np.tile([4, 4, 4, 4, 4, 30, 30, -20], 8))
    watched = Surveyor()
    for view in along(wall, lefts):
        watched.add(*view)
        watched.view()
    assert watched.cracks() == surveyed(along(wall, lefts)).cracks()


def test_every_frame_is_judged_however_slowly_the_view_moves(wall):
    views = along(wall, range(0, 96, 2))
    for index in range(8, len(views)):
        if index % 8:
            views[index] = with_pixels(views[index], lambda pixels: cv2.blur(pixels, (25, 25)))
    assert surveyed(views).account.frames == {"inspected": 13, "blurred": 35}
