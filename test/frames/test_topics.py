from types import SimpleNamespace

import pytest

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.topics import Topics, camera_inputs, choose_inputs, passed_over


def first_of(topic):
    depth = 2 if "16" in topic else 1
    size = {"width": 1, "height": 1, "step": depth, "is_bigendian": 0, "data": bytes(depth)}
    return SimpleNamespace(encoding=f"mono{8 * depth}", **size)


def chosen(topics, **asked):
    types = dict.fromkeys(topics.split(), "sensor_msgs/msg/Image")
    return " ".join(choose_inputs(types, first_of, Topics(**asked)).values())


@pytest.mark.parametrize(
    ("topics", "expected"),
    [
        ("/boson/image /front/image", "/front/image /boson/image"),
        ("/a16 /b", "/b /a16"),
        ("/only", "/only"),
        ("/c/color /c/color/compressed /c/depth /ir/image", "/c/color /ir/image /c/depth"),
        ("/mirror /crack_inspect/overlay /thermal", "/mirror /thermal"),
    ],
)
def test_cameras_are_found_unasked(topics, expected):
    assert chosen(topics) == expected


def test_doubt_is_never_guessed_away():
    with pytest.raises(InspectError, match=r"/left, /right.*--rgb"):
        chosen("/left /right")
    assert chosen("/left /right", rgb="right") == "/right"
    assert chosen("/left /right", thermal="/left") == "/right /left"


def test_an_unknown_topic_lists_those_present():
    with pytest.raises(
        InspectError, match=r"no image topic /cam\. The image topics are: /camera\."
    ):
        chosen("/camera", rgb="/cam")


def test_a_rectified_image_is_not_undistorted_again():
    inputs = camera_inputs({"rgb": "/c/image_rect_color", "thermal": "/t/image_raw/compressed"})
    assert "rgb/camera_info" not in inputs
    assert inputs["thermal/camera_info"] == "/t/camera_info"


@pytest.mark.parametrize(
    ("topics", "expected"),
    [
        ("/c/image_raw /c/image_raw/zstd /c/image_raw/theora", "/c/image_raw"),
        ("/c/image_raw/zstd /c/image_raw/compressed", "/c/image_raw/compressed"),
        ("/c/image_raw /boson/image_raw /boson/image_visual", "/c/image_raw /boson/image_raw"),
        ("/c/image_raw /c/image_rect /c/image_color", "/c/image_raw"),
        ("/c16/image_raw /c16/image_raw/compressedDepth /b", "/b /c16/image_raw"),
        ("/b /lepton/image /lepton/image/compressedDepth", "/b /lepton/image"),
        ("/b /depth/image /depth/image/compressedDepth /depth/image/compressed", "/b /depth/image"),
        ("/b /depth/a/compressed /depth/a/compressedDepth", "/b /depth/a/compressedDepth"),
    ],
)
def test_a_stream_that_is_recorded_in_several_forms_is_one_stream(topics, expected):
    assert chosen(topics) == expected


@pytest.mark.parametrize(
    ("camera", "sensor", "frame_id", "is_taken"),
    [
        ("/camera/image", "/range", "tof", True),
        ("/camera/image", "/sonar_front", "", True),
        ("/camera/image", "/camera/range", "", True),
        ("/left_cam/image", "/tof/range", "tof_left", True),
        ("/left_cam/image", "/sonar_front", "", False),
        ("/camera/image", "/mavros/rangefinder/rangefinder", "", False),
        ("/camera/image", "/sonar_rear", "", False),
        ("/camera/image", "/tfmini/range", "", False),
        ("/camera/image", "/range", "lidar_down", False),
    ],
)
def test_a_range_is_taken_unasked_only_if_it_looks_with_the_camera(
    camera, sensor, frame_id, is_taken
):
    types = {camera: "sensor_msgs/msg/Image", sensor: "sensor_msgs/msg/Range"}
    reading = SimpleNamespace(header=SimpleNamespace(frame_id=frame_id))
    inputs = choose_inputs(types, lambda _: reading, Topics())
    assert ("range" in inputs) == is_taken
    assert ["--range" in each for each in passed_over(types, inputs)] == [True] * (not is_taken)
    assert choose_inputs(types, lambda _: reading, Topics(range=sensor))["range"] == sensor


@pytest.mark.parametrize("name", ["image_corrected", "direct", "image_raw"])
def test_only_the_word_rect_means_rectified(name):
    assert "rgb/camera_info" in camera_inputs({"rgb": f"/c/{name}"})
