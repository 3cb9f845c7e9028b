import pytest

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.topics import Topics, camera_inputs, choose_inputs


def chosen(topics, **asked):
    types = dict.fromkeys(topics.split(), "sensor_msgs/msg/Image")
    return " ".join(choose_inputs(types, lambda topic: "16" in topic, Topics(**asked)).values())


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
