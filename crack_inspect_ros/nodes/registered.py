"""A registered pair, and how a node in a process of its own puts one together again."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from crack_inspect_ros.frames.frame import Pair
from crack_inspect_ros.frames.messages import Incoming
from crack_inspect_ros.msg import Visibility
from crack_inspect_ros.nodes.conversions import registration_of, visibility_of
from crack_inspect_ros.nodes.inputs import FrameCache, Input
from crack_inspect_ros.nodes.stage import MissingFrameError, Stage
from crack_inspect_ros.registration.result import Registration


@dataclass(frozen=True)
class Registered:
    header: Any
    pair: Pair
    registration: Registration | None
    counts: tuple[int, int] | None = None
    """The RGB frames that came before it, and how many of those could not be read."""


class VisibilityCache:
    """The last frames' Visibility messages."""

    def __init__(self, node: Stage[Any]) -> None:
        self._node, self._messages = node, FrameCache(64)
        self._topic = node.create_subscription(
            Visibility, "visibility", self._messages.add, 20
        ).topic_name

    def get(self, header: Any) -> Any:
        """None if nothing publishes them, as when the frames come from a node of the user's own."""
        if not self._node.count_publishers(self._topic):
            return None
        if found := self._messages.get(header):
            return found.message
        raise MissingFrameError(
            "A frame's visibility never came here. If that lasts, run composed."
        )


class PairCache:
    """Subscribes to both cameras, and finds the frames that a Homography names."""

    def __init__(self, node: Stage[Any], rgb_frames: int) -> None:
        self._rgb, self._thermal = FrameCache(rgb_frames), FrameCache(72)
        self._visibilities = VisibilityCache(node)
        self._skipped = node.diagnostics.skipped
        self._decode_thermal = lru_cache(1)(Incoming.thermal)  # several RGB frames share one
        node.inputs += [
            Input(node, "rgb/image", self._rgb.add),
            Input(node, "thermal/image", self._thermal.add),
        ]

    def look_up(self, message: Any) -> Registered:
        rgb, registration = self._rgb.get(message.header), registration_of(message)
        lacking = "A homography names {} frame that never came here. If that lasts, run composed."
        if rgb is None:
            raise MissingFrameError(lacking.format("an RGB"))
        thermal = self._thermal.get(message.thermal_header) if registration else None
        if registration and not thermal:
            self._skipped(lacking.format("a thermal"))
        pair = Pair(rgb.decoded(), self._decode_thermal(thermal) if thermal else None)
        if not (seen := self._visibilities.get(message.header)):
            return Registered(message.header, pair, registration)
        pair = replace(pair, visibility=visibility_of(seen))
        counts = seen.received_before, seen.unreadable_before
        return Registered(message.header, pair, registration, counts)
