from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.bag import Bag
from crack_inspect_ros.frames.messages import decode
from crack_inspect_ros.frames.source import Source
from crack_inspect_ros.frames.storage import _VIDEO_FIELDS
from crack_inspect_ros.frames.topics import FFMPEG_PACKET, FOXGLOVE_VIDEO, IMAGE_TYPES, Topics
from crack_inspect_ros.settings import Settings

PICTURES = [
    cv2.line(np.full((64, 96, 3), 150, np.uint8), (8 * i + 4, 0), (8 * i + 4, 63), (20,) * 3, 3)
    for i in range(10)
]


def frames():
    for index, picture in enumerate(PICTURES):
        frame = av.VideoFrame.from_ndarray(picture, "bgr24")
        frame.pts = index
        yield frame


def position(pixels):
    return int(pixels.mean((0, 2)).argmin()) // 8


def video_bag(path, kind, encoder, named, first=0):
    """With B frames, so that packets come out of order."""
    context = av.CodecContext.create(encoder, "w")
    context.width, context.height, context.pix_fmt = 96, 64, "yuv420p"
    context.time_base, context.gop_size = Fraction(1, 10), 5
    context.options = {"x265-params": "log-level=none:pools=none"}
    packets = [packet for frame in [*frames(), None] for packet in context.encode(frame)]
    store = get_typestore(Stores.ROS2_HUMBLE)
    for name, fields in _VIDEO_FIELDS.items():
        store.register(get_types_from_msg(fields, name))
    with Writer(path, version=8) as writer:
        connection = writer.add_connection("/camera/image_raw/ffmpeg", kind, typestore=store)
        for index, packet in enumerate(packets[first:]):
            stamp = store.types["builtin_interfaces/msg/Time"](100 + packet.pts, 0)
            header, data = (
                store.types["std_msgs/msg/Header"](stamp, "camera"),
                np.frombuffer(bytes(packet), np.uint8),
            )
            fields = {
                FFMPEG_PACKET: (header, 96, 64, named, packet.pts, 0, False, data),
                FOXGLOVE_VIDEO: (stamp, "camera", data, named),
            }.get(kind, (header, named, data))
            writer.write(
                connection, index + 1, store.serialize_cdr(store.types[kind](*fields), kind)
            )
    return path


@pytest.mark.parametrize(
    ("kind", "encoder", "named"),
    [
        (IMAGE_TYPES[1], "libx264", "h264"),
        (FFMPEG_PACKET, "libx265", "hevc_nvenc"),
        (FOXGLOVE_VIDEO, "libx265", "h265"),
    ],
)
def test_video_in_a_bag_gives_each_frame_under_its_own_stamp(tmp_path, kind, encoder, named):
    path = video_bag(tmp_path / "bag", kind, encoder, named)
    pairs = list(Source(path, Settings()))
    assert [(pair.rgb.stamp_ns // 10**9 - 100, position(pair.rgb.pixels)) for pair in pairs] == [
        (i, i) for i in range(10)
    ]
    played = [data for _, _, data in Bag(path, Topics(), print).serialised()]
    assert (
        position(
            decode(get_typestore(Stores.ROS2_HUMBLE).deserialize_cdr(played[3], IMAGE_TYPES[0]))
        )
        == 3
    )


def test_frames_before_the_first_key_frame_are_reported_not_made_up(command, tmp_path):
    path = video_bag(tmp_path / "bag", IMAGE_TYPES[1], "libx264", "h264", first=1)
    found = {
        pair.rgb.stamp_ns // 10**9 - 100: position(pair.rgb.pixels)
        for pair in Source(path, Settings())
    }
    assert found == {index: index for index in range(10 - len(found), 10)}
    assert f"{9 - len(found)} unreadable" in command("run", path, "--out", tmp_path / "out")


def test_an_mp4_is_an_rgb_sequence(tmp_path):
    with av.open(path := tmp_path / "walk 1.MP4", "w", "mp4") as container:
        stream = container.add_stream("libx264", 10, width=96, height=64)
        for frame in [*frames(), None]:
            container.mux(stream.encode(frame))
    source = Source(path, Settings())
    assert (source.sequence, source.length) == (True, 10)
    assert [(pair.name, position(pair.rgb.pixels)) for pair in source] == [
        (f"{i:06d}", i) for i in range(10)
    ]
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(InspectError, match="cut short"):
        Source(path, Settings())


def video_of(path, pictures, aspect=None, **options):
    with av.open(path, "w") as container:
        height, width = pictures[0].shape
        stream = container.add_stream(
            "libx264", 10, {"crf": "8", **options}, width=width, height=height
        )
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        for picture in [*pictures, None]:
            container.mux(
                stream.encode(
                    None if picture is None else av.VideoFrame.from_ndarray(picture, "gray")
                )
            )
    return path


@pytest.mark.parametrize("kind", ["interlaced", "interlaced at rest", "wide pixels", "tall pixels"])
def test_video_gives_true_widths_however_its_pixels_are_stored(wall_with, run, tmp_path, kind):
    wall = wall_with(
        [((300, 60), (330, 450), 6), ((400, 200), (620, 215), 6)], (800, 512), zigzag_px=3
    )
    fields = wall.pictures(range(0, 80, 10))
    pictures, options = fields[::2], {"flags": "+ildct+ilme"}
    if kind == "interlaced":
        for picture, later in zip(pictures, fields[1::2], strict=True):
            picture[1::2] = later[1::2]
    elif "pixels" in kind:
        size, aspect = (
            ((480, 512), Fraction(4, 3)) if "wide" in kind else ((640, 384), Fraction(3, 4))
        )
        pictures = [cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in pictures]
        options = {"aspect": aspect}
    _, rows, _ = run(video_of(tmp_path / "a.mp4", pictures, **options), "--second-look", "none")
    assert [float(row["width_mean_px"]) for row in rows] == pytest.approx([6, 6], abs=0.45)
