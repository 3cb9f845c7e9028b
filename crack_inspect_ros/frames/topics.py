"""Which topics feed the pipeline's inputs."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from crack_inspect_ros.errors import InspectError

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
FFMPEG_PACKET = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
FOXGLOVE_VIDEO = "foxglove_msgs/msg/CompressedVideo"
OWN_OUTPUT = re.compile(r"/(fused|mask|overlay|preview/compressed)$")
_TRANSPORT = re.compile(r"/(compressed|ffmpeg|foxglove)$")
_THERMAL_NAME = re.compile(
    r"therm|lwir|boson|lepton|optris|infrared|(^|[/_])(t?ir|tau2?)([/_]|$)", re.I
)
_NOT_A_CAMERA = re.compile(f"depth|disparity|{OWN_OUTPUT.pattern}", re.I)

READINGS = {
    "range": ("sensor_msgs/msg/Range",),
    "depth/image": IMAGE_TYPES,
    "pose": ("nav_msgs/msg/Odometry", "geometry_msgs/msg/PoseStamped"),
    "gps": ("sensor_msgs/msg/NavSatFix",),
}
"""The inputs beside the cameras, and their types."""
# A drone's altimeter does not measure the distance to a wall, nor is a goal where it has been.
_NOT_A_READING = re.compile("alti|height|down|bottom|ground|terrain|goal|setpoint|target", re.I)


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
        kind = "rectified_info" if "rect" in image else "camera_info"
        if homes.count(home) == 1 and (camera, kind) != ("thermal", "rectified_info"):
            inputs[f"{camera}/{kind}"] = f"{home}/camera_info"
    return inputs


def choose_inputs(
    types: Mapping[str, str], is_deep_grey: Callable[[str], bool], asked: Topics
) -> dict[str, str]:
    """The topic for each input: those asked for, and the others where there is no doubt.

    `is_deep_grey` tells whether a topic has one channel of over 8 bits, as raw thermal does.
    """
    images = [
        topic
        for topic, kind in types.items()
        if kind in (*IMAGE_TYPES, FFMPEG_PACKET, FOXGLOVE_VIDEO)
    ]
    inputs = {
        name: topic
        for name, topic in camera_inputs(_cameras(images, is_deep_grey, asked)).items()
        if name.endswith("image") or types.get(topic) == CAMERA_INFO
    }
    for name, kinds in READINGS.items():
        option = name.removesuffix("/image")
        offered = [topic for topic, kind in types.items() if kind in kinds]
        found = _named(getattr(asked, option), offered, option) or _likely(option, offered)
        if len(found) == 1 and found[0] not in inputs.values():
            inputs[name] = found[0]
    return inputs


def _likely(reading: str, topics: list[str]) -> list[str]:
    topics = [topic for topic in topics if not _NOT_A_READING.search(topic)]
    if reading != "depth":
        return topics
    topics = [topic for topic in topics if "depth" in topic.lower()]
    return [topic for topic in topics if re.search("aligned|registered", topic)] or topics


def _cameras(
    images: list[str], is_deep_grey: Callable[[str], bool], asked: Topics
) -> dict[str, str]:
    rgb, thermal = _named(asked.rgb, images, "image"), _named(asked.thermal, images, "image")
    if rgb and rgb == thermal:
        raise InspectError(f"{rgb[0]} is named as both cameras. {_listing(images, 'image')}")
    others = [
        topic
        for topic in images
        if _base(topic) not in [_base(each) for each in rgb + thermal]
        and topic.strip("/") != asked.depth.strip("/")
        and not _NOT_A_CAMERA.search(topic)
        and not (_base(topic) != topic and _base(topic) in images)
    ]
    warm = [topic for topic in others if _THERMAL_NAME.search(topic)]
    if not warm and not thermal and len(others + rgb) == 2:
        warm = [topic for topic in others if is_deep_grey(topic)]
    rgb, thermal = rgb or [topic for topic in others if topic not in warm], thermal or warm
    if len(rgb) > 1 or len(thermal) > 1 or not rgb + thermal:
        raise InspectError(
            f"Cannot tell which cameras to use. {_listing(images, 'image')} "
            "Name them with --rgb and --thermal (in a launch command, rgb:= and thermal:=)."
        )
    return {camera: found[0] for camera, found in (("rgb", rgb), ("thermal", thermal)) if found}


def _base(topic: str) -> str:
    return _TRANSPORT.sub("", topic)


def _named(asked: str, topics: list[str], kind: str) -> list[str]:
    found = [topic for topic in topics if asked and topic.strip("/") == asked.strip("/")]
    if asked and not found:
        raise InspectError(f"There is no {kind} topic {asked}. {_listing(topics, kind)}")
    return found


def _listing(topics: list[str], kind: str) -> str:
    return f"The {kind} topics are: {', '.join(sorted(topics)) or 'none'}."
