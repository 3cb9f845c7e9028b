import struct
from types import SimpleNamespace as Message

import cv2
import numpy as np
import pytest

from crack_inspect_ros.errors import BadFrameError
from crack_inspect_ros.frames.bearings import Fix, Pose
from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.frames.readings import Readings
from crack_inspect_ros.frames.topics import Topics, choose_inputs


def header(ms, frame_id="camera"):
    return Message(stamp=Message(sec=ms // 1000, nanosec=ms % 1000 * 10**6), frame_id=frame_id)


def read(name, *messages):
    readings = Readings(lambda *_: None)
    for message in messages:
        readings.receive(name, message)
    return readings.onto(Pair(Frame(np.zeros((4, 4)))), header(5000))


def test_the_nearest_pose_is_taken_from_either_type_unless_stale():
    def stamped(ms):
        turn = Message(x=0, y=0, z=0, w=1)
        return Message(
            header=header(ms, "odom"),
            pose=Message(position=Message(x=ms, y=0, z=0), orientation=turn),
        )

    expected = Pose("odom", (5010, 0, 0), (0, 0, 0, 1))
    assert read("pose", *map(stamped, (4900, 5010, 5200))).pose == expected
    assert read("pose", Message(header=header(5010, "odom"), pose=stamped(5010))).pose == expected
    assert read("pose", stamped(4000)).pose is None


@pytest.mark.parametrize(
    ("status", "place", "expected"),
    [
        (0, (46.5, 7.9, 600), Fix(46.5, 7.9, 600)),
        (0, (46.5, 7.9, np.nan), Fix(46.5, 7.9, None)),
        (-1, (46.5, 7.9, 600), None),
        (0, (np.nan, np.nan, 0), None),
        (0, (0, 0, 0), None),
    ],
)
def test_only_a_real_fix_is_used(status, place, expected):
    fields = dict(zip(("latitude", "longitude", "altitude"), place, strict=True))
    assert (
        read("gps", Message(header=header(5000), status=Message(status=status), **fields)).fix
        == expected
    )


@pytest.mark.parametrize(("kind", "expected"), [("16UC1", 1500), ("32FC1", 2)])
def test_compressed_depth_is_read_unless_stale(kind, expected):
    data = (
        struct.pack("<iff", 0, 5000, -1000)
        + cv2.imencode(".png", np.full((4, 4), 1500, "u2"))[1].tobytes()
    )

    def depth(*stamp):
        return read(
            "depth/image",
            Message(header=header(*stamp), format=f"{kind}; compressedDepth png", data=data),
        ).depth

    assert depth(5000).read() == pytest.approx(expected)
    assert (depth(5000).aligned, depth(5000, "depth").aligned, depth(4700)) == (True, False, None)


def test_a_rectified_image_takes_its_scale_from_the_projection(messages):
    info = messages.info(d=[0.1] * 5)
    info.p[0] = info.p[5] = 700
    camera = read("rgb/rectified_info", info).camera
    assert (camera.k[0], camera.distorts) == (700, False)


def test_an_altimeter_or_a_goal_is_not_taken_unasked():
    image = "sensor_msgs/msg/Image"
    types = dict.fromkeys(
        ("/c/color/image", "/c/depth/image_raw", "/c/aligned_depth_to_color/image"), image
    ) | {
        "/lidar_down": "sensor_msgs/msg/Range",
        "/goal_pose": "geometry_msgs/msg/PoseStamped",
        "/odom": "nav_msgs/msg/Odometry",
    }
    assert choose_inputs(types, lambda _: None, Topics()) == {
        "rgb/image": "/c/color/image",
        "depth/image": "/c/aligned_depth_to_color/image",
        "pose": "/odom",
    }
    assert (
        choose_inputs(types, lambda _: None, Topics(range="lidar_down"))["range"] == "/lidar_down"
    )


def test_rvl_depth_is_refused_by_name():
    message = Message(header=header(5000), format="16UC1; compressedDepth rvl", data=bytes(99))
    with pytest.raises(BadFrameError, match="RVL"):
        read("depth/image", message).depth.read()
