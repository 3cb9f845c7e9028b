"""A registered pair, and how a node in a process of its own puts one together again."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from crack_inspect_ros.frames.frame import Pair
from crack_inspect_ros.frames.messages import Incoming
from crack_inspect_ros.nodes.conversions import registration_of
from crack_inspect_ros.nodes.inputs import FrameCache, Input
from crack_inspect_ros.nodes.stage import MissingFrameError, Stage
from crack_inspect_ros.registration.result import Registration


@dataclass(frozen=True)
class Registered:
    header: Any
    pair: Pair
    registration: Registration | None


class PairCache:
    """Subscribes to both cameras, and finds the frames that a Homography names."""

    def __init__(self, node: Stage[Any], rgb_frames: int) -> None:
        self._rgb, self._thermal = FrameCache(rgb_frames), FrameCache(72)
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
        return Registered(message.header, pair, registration)
