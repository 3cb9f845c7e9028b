"""What only the frames together can show: things fixed to the camera, and repeats."""

import cv2
import numpy as np
import pytest
from PIL import Image

from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.frames.visibility import Cause, spread
from crack_inspect_ros.pipeline import Pipeline
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.simulation.flight import stamp_ns
from crack_inspect_ros.survey.surveyor import Surveyor
from crack_inspect_ros.visibility.assessor import Assessor

CRACKS = [((x, 40), (x + 60, 500), 4) for x in (330, 700)]
LEFTS = range(0, 480, 30)
Y, X = np.mgrid[:512, :640]
PLAIN = ("--second-look", "none")


def guarded(picture, _=0):
    picture = cv2.circle(picture.copy(), (0, 0), 200, (25,), 8, cv2.LINE_AA)
    return cv2.line(picture, (640, 0), (500, 150), (25,), 4, cv2.LINE_AA)


def hairy(picture, _=0):
    """The network takes this for a crack."""
    x = np.arange(40, 260)
    hair = np.column_stack([x, 380 + 0.3 * x + 4 * np.sin(x / 9) + 7 * np.sin(x / 23)])
    return cv2.polylines(picture.copy(), [np.int32(hair)], False, (55,), 3, cv2.LINE_AA)


FIXED = {
    "guard": guarded,
    "lens corners": lambda each, _: np.uint8(
        each * cv2.blur(np.float32(np.hypot(X - 320, Y - 256) < 350), (15, 15))
    ),
    "text": lambda each, at: cv2.putText(
        each.copy(), f"12:00:{at // 5:02} ALT 3 m", (20, 490), 0, 1, (0,), 2
    ),
    "a hair": hairy,
}


@pytest.fixture(scope="module")
def pictures(wall_with):
    return wall_with(CRACKS, (1120, 512), zigzag_px=3).pictures(LEFTS)


def assessed(pictures, **settings):
    assessor = Assessor(Settings(**settings))
    return [assessor.assess(Pair(Frame(each)), None).visibility for each in pictures]


@pytest.mark.parametrize("name", FIXED)
def test_what_is_fixed_to_the_camera_is_no_crack_in_any_frame(pictures, run, folder_of, name):
    source = folder_of(*(FIXED[name](each, index) for index, each in enumerate(pictures)))
    printed, rows, out = run(source, "--sequence", *PLAIN)
    assert [float(row["width_mean_px"]) for row in rows] == pytest.approx([4, 4], abs=0.3)
    assert {row["segment"] for row in rows} == {"1"}
    assert "Frames inspected: 16 of 16. NOT INSPECTED: of the frames' area" in printed
    assert "% fixed to the camera" in printed
    on_it = cv2.absdiff(FIXED[name](pictures[0], 0), pictures[0]) > 30
    assert not cv2.imread(str(out / "masks/0.png"), 0)[on_it].any()


def test_a_hair_that_was_listed_before_the_robot_moved_is_taken_back(wall_with):
    pipeline, surveyor, counts = Pipeline(), Surveyor(Settings(second_look="none")), []
    for index, picture in enumerate(
        wall_with(CRACKS, (1120, 512), zigzag_px=3).pictures([0] * 8 + list(LEFTS))
    ):
        result = pipeline.process(Pair(Frame(hairy(picture), stamp_ns(index / 10))))
        surveyor.add(result.pair, None, result.mask)
        counts.append(len(surveyor.view().cracks))
    assert counts[7] > 1
    assert [each.px.width_mean for each in surveyor.cracks()] == pytest.approx([4, 4], abs=0.3)


def test_a_sharp_guard_does_not_vouch_for_a_defocused_wall(wall_with, run, folder_of):
    soft = wall_with(CRACKS, (1120, 512), blur_px=7).pictures(LEFTS)
    printed, rows, _ = run(folder_of(*map(guarded, soft)), "--sequence", *PLAIN)
    assert "No result. Frames inspected: 0 of 16. NOT INSPECTED: 16 blurred." in printed
    assert not rows


@pytest.mark.parametrize("zigzag_px", [0, 2])
def test_a_crack_along_the_motion_is_not_taken_for_a_part_of_the_camera(wall_with, zigzag_px):
    wall = wall_with([((0, 250), (1120, 250), 6)], (1120, 512), zigzag_px=zigzag_px)
    assert all(each.seen_share == 1 for each in assessed(wall.pictures(LEFTS)))


def test_a_wall_at_rest_is_not_fixed_when_something_moves_across_it(wall_with, pictures):
    frames = wall_with(CRACKS).pictures([0] * len(pictures))
    for frame, passing in zip(frames, pictures, strict=True):
        frame[300:] = passing[300:]
    assert all(each.seen_share == 1 for each in assessed(frames))


def test_a_part_is_inspected_again_once_the_dirt_has_gone(pictures):
    last = assessed(
        [*map(guarded, pictures[:10]), *pictures[10:], *pictures[-2::-1], *pictures[1:]]
    )
    assert (last[9].seen_share < 0.95, last[-1].seen_share) == (True, 1)


@pytest.mark.parametrize("kind", ["grey.png", "small.jpg", "bits.png", "ones.png", "layer.png"])
def test_a_camera_mask_serves_however_it_is_saved(pictures, tmp_path, kind):
    white = np.where(X < 200, 0, 255).astype(np.uint8)
    {
        "small.jpg": Image.fromarray(white[::2, ::2]).convert("RGB"),
        "bits.png": Image.fromarray(white).convert("1"),
        "ones.png": Image.fromarray(white // 255),
        "layer.png": Image.fromarray(np.dstack([0 * white, ~white])),
    }.get(kind, Image.fromarray(white)).save(tmp_path / kind)
    (visibility,) = assessed(pictures[:1], camera_mask=str(tmp_path / kind))
    fixed = spread(visibility.causes == Cause.FIXED_TO_THE_CAMERA, (640, 512))
    assert (fixed[:, :200].all(), fixed[:, 212:].any()) == (True, False)


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (None, "Cannot read the camera mask"),
        (np.full((512, 640), 120, np.uint8), "must be white"),
        (np.zeros((512, 640), np.uint8), "must be white"),
        (np.full((640, 512), 255, np.uint8), "is 512×640, and a frame is 640×512"),
    ],
)
def test_a_camera_mask_that_cannot_serve_is_named(command, folder, tmp_path, picture, cause):
    if picture is not None:
        cv2.imwrite(str(tmp_path / "mask.png"), picture)
    words = ("run", folder, "--out", tmp_path / "out", "--camera-mask", tmp_path / "mask.png")
    assert cause in command(*words, status=1)


def test_repeats_are_found_in_cycles_and_under_a_clock_but_not_at_rest(wall_with, pictures):
    def repeats(frames):
        return [each.repeats for each in assessed(frames)]

    a, b, c = pictures[:3]
    clocked = [cv2.putText(a.copy(), f"0:0{at}", (9, 30), 0, 1, (255,), 2) for at in range(3)]
    assert repeats([a, b, b, b, c]) == [0, 0, 1, 2, 0]
    assert repeats([a, b, a, b, a]) == [0, 0, 0, 1, 2]
    assert repeats(clocked) == [0, 1, 2]
    assert not any(repeats([a, b, c, b, a]) + repeats(wall_with([]).pictures([0] * 4)))


@pytest.mark.parametrize("with_thermal", [False, True])
def test_frozen_frames_are_not_inspected(pictures, messages, run, with_thermal):
    def frame(index):
        thermal = messages.image(pictures[index][::2, ::2] * np.uint16(9), "mono16")
        rgb = {"/camera/image": messages.image(pictures[min(index, 3)])}
        return {"/thermal/image": thermal} | rgb if with_thermal else rgb

    printed, _, _ = run(messages.bag(map(frame, range(10))))
    assert "Frames inspected: 4 of 10. NOT INSPECTED: 6 frozen." in printed
