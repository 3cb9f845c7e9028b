"""Which topics feed the pipeline's inputs."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.messages import is_deep_grey

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
FFMPEG_PACKET = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
FOXGLOVE_VIDEO = "foxglove_msgs/msg/CompressedVideo"
OWN_OUTPUT = re.compile(r"/(fused|mask|overlay|preview/compressed)$")
_TRANSPORT = re.compile(r"/(compressed|compressedDepth|ffmpeg|foxglove|theora|zstd)$")
_DERIVED = re.compile(r"/image_(color|mono|rect\w*|visual)$")
"""What drivers and image_proc publish beside image_raw."""
_RECTIFIED = re.compile(r"(^|_)(rect|rectified|undistorted)(_|$)", re.I)
_THERMAL_NAME = re.compile(
    r"therm|lwir|boson|lepton|optris|infrared|(^|[/_])(t?ir|tau2?)([/_]|$)", re.I
)

READINGS = {
    "range": ("sensor_msgs/msg/Range",),
    "depth/image": IMAGE_TYPES,
    "pose": ("nav_msgs/msg/Odometry", "geometry_msgs/msg/PoseStamped"),
    "gps": ("sensor_msgs/msg/NavSatFix",),
}
"""The inputs beside the cameras, and their types."""
# A drone's altimeter does not measure the distance to a wall, nor is a goal where it has been.
_NOT_A_READING = re.compile("alti|height|down|bottom|ground|terrain|goal|setpoint|target", re.I)
_DIRECTIONS = {
    "front": "front|forward|fwd",
    "rear": "rear|back|aft",
    "left": "left",
    "right": "right",
    "up": "up|upward|top|ceiling",
    "down": "down|downward|bottom|ground",
}


@dataclass(frozen=True)
class Topics:
    """Those that the user named. Empty for "find it"."""

    rgb: str = ""
    thermal: str = ""
    range: str = ""
    depth: str = ""
    pose: str = ""
    gps: str = ""


def camera_inputs(image_topics: Mapping[str, str]) -> dict[str, str]:
    """Each camera's image topic and the camera_info that drivers put beside it, by input name.

    There is none if it could be either's. A rectified image's distortion is gone, so its
    camera_info serves for the scale alone.
    """
    inputs = {f"{camera}/image": topic for camera, topic in image_topics.items()}
    parts = [_base(topic).rpartition("/") for topic in image_topics.values()]
    homes = [home for home, _, _ in parts]
    for camera, (home, _, image) in zip(image_topics, parts, strict=True):
        kind = "rectified_info" if _RECTIFIED.search(image) else "camera_info"
        if homes.count(home) == 1 and (camera, kind) != ("thermal", "rectified_info"):
            inputs[f"{camera}/{kind}"] = f"{home}/camera_info"
    return inputs


def choose_inputs(
    types: Mapping[str, str], first: Callable[[str], Any], asked: Topics
) -> dict[str, str]:
    """The topic for each input: those asked for, and the others where there is no doubt.

    `first` gives a message from a topic, or None.
    """
    images = [
        topic
        for topic, kind in types.items()
        if kind in (*IMAGE_TYPES, FFMPEG_PACKET, FOXGLOVE_VIDEO)
    ]
    inputs = {
        name: topic
        for name, topic in camera_inputs(_cameras(images, first, asked)).items()
        if name.endswith("image") or types.get(topic) == CAMERA_INFO
    }
    for name, kinds in READINGS.items():
        option = name.removesuffix("/image")
        offered = [topic for topic, kind in types.items() if kind in kinds]
        found = _named(getattr(asked, option), offered, option) or _likely(option, offered)
        if option == "range" and not asked.range:
            camera = inputs.get("rgb/image", "")
            found = [each for each in found if _looks_with(camera, each, first(each))]
        if len(found) == 1 and _base(found[0]) not in map(_base, inputs.values()):
            inputs[name] = found[0]
    return inputs


def passed_over(types: Mapping[str, str], inputs: Mapping[str, str]) -> list[str]:
    """Why a range or a depth image that is on offer is not among the inputs."""
    ranges = [topic for topic, kind in types.items() if kind in READINGS["range"]]
    depths = _likely("depth", [topic for topic, kind in types.items() if kind in IMAGE_TYPES])
    return [
        f"No {option} is taken from {', '.join(sorted(offered))}: {cause}. To use one, name it "
        f"with --{option} (in a launch command, {option}:=)."
        for name, option, offered, cause in (
            ("range", "range", ranges, "nothing shows which looks where the camera does"),
            ("depth/image", "depth", depths, "there is more than one"),
        )
        if offered and name not in inputs
    ]


def _looks_with(camera: str, topic: str, reading: Any) -> bool:
    """Whether a Range topic's name shows that its sensor looks where that camera does."""
    facing, own = _directions(camera) or {"front"}, _directions(topic)
    frame_id = reading.header.frame_id if reading else ""
    if (own | _directions(frame_id)) - facing or _NOT_A_READING.search(frame_id):
        return False
    home = _base(camera).split("/")[1:-1][:1]
    beside = bool(home) and topic.split("/")[1:-1][:1] == home and "cam" in home[0].lower()
    plain = re.fullmatch(r"/?(crack_inspect/)?range", topic) or re.search("wall|standoff", topic)
    return bool(own or _directions(frame_id) or beside or plain)


def _directions(name: str) -> set[str]:
    words = set(re.findall("[a-z]+", name.lower()))
    return {direction for direction, said in _DIRECTIONS.items() if words & set(said.split("|"))}


def _likely(reading: str, topics: list[str]) -> list[str]:
    topics = [topic for topic in topics if not _NOT_A_READING.search(topic)]
    if reading != "depth":
        return topics
    # image_transport gives every 16-bit camera a compressedDepth twin, a thermal one too.
    topics = [topic for topic in _without_twins(topics) if "depth" in _base(topic).lower()]
    return [topic for topic in topics if re.search("aligned|registered", topic)] or topics


def _cameras(images: list[str], first: Callable[[str], Any], asked: Topics) -> dict[str, str]:
    rgb, thermal = _named(asked.rgb, images, "image"), _named(asked.thermal, images, "image")
    if rgb and rgb == thermal:
        raise InspectError(f"{rgb[0]} is named as both cameras. {_listing(images, 'image')}")
    others = [
        topic
        for topic in _without_twins(images)
        if _raw(topic) not in [_raw(each) for each in rgb + thermal]
        and topic.strip("/") != asked.depth.strip("/")
        and not (OWN_OUTPUT.search(topic) or re.search("depth|disparity", _base(topic), re.I))
        and not _is_derived(topic, images, first)
    ]
    warm = [topic for topic in others if _THERMAL_NAME.search(topic)]
    if not warm and not thermal and len(others + rgb) == 2:
        warm = [topic for topic in others if is_deep_grey(first(topic))]
    rgb, thermal = rgb or [topic for topic in others if topic not in warm], thermal or warm
    if len(rgb) > 1 or len(thermal) > 1 or not rgb + thermal:
        raise InspectError(
            f"Cannot tell which cameras to use. {_listing(images, 'image')} "
            "Name them with --rgb and --thermal (in a launch command, rgb:= and thermal:=)."
        )
    return {camera: found[0] for camera, found in (("rgb", rgb), ("thermal", thermal)) if found}


def _base(topic: str) -> str:
    return _TRANSPORT.sub("", topic)


def _is_derived(topic: str, images: list[str], first: Callable[[str], Any]) -> bool:
    """From an image_raw beside it. Colour cannot come from a raw image that is deep grey."""
    raws = [each for each in images if _base(each) == _raw(topic) != _base(topic)]
    return bool(raws) and not ("/image_color" in topic and is_deep_grey(first(raws[0])))


def _raw(topic: str) -> str:
    return _DERIVED.sub("/image_raw", _base(topic))


def _without_twins(topics: list[str]) -> list[str]:
    """One topic for each stream: the plain one if it is there, or else one that can be read."""

    def rank(topic: str) -> tuple[bool, ...]:
        unwanted = "compressed" if "depth" in _base(topic).lower() else "compressedDepth"
        return topic.endswith((unwanted, "/theora", "/zstd")), topic != _base(topic)

    best = {_base(topic): topic for topic in sorted(topics, key=rank, reverse=True)}
    return [topic for topic in topics if best[_base(topic)] == topic]


def _named(asked: str, topics: list[str], kind: str) -> list[str]:
    found = [topic for topic in topics if asked and topic.strip("/") == asked.strip("/")]
    if asked and not found:
        raise InspectError(f"There is no {kind} topic {asked}. {_listing(topics, kind)}")
    return found


def _listing(topics: list[str], kind: str) -> str:
    return f"The {kind} topics are: {', '.join(sorted(topics)) or 'none'}."
