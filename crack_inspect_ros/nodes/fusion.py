"""The node that fuses each registered pair."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from sensor_msgs.msg import Image

from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.fusion.fused import cameras_used, fuse
from crack_inspect_ros.inference.model import load_model
from crack_inspect_ros.msg import Homography
from crack_inspect_ros.nodes.conversions import fused_message
from crack_inspect_ros.nodes.diagnostics import WARN, Health
from crack_inspect_ros.nodes.registered import PairCache, Registered
from crack_inspect_ros.nodes.stage import Stage


@dataclass(frozen=True)
class Fused:
    registered: Registered
    pixels: Array


class FusionNode(Stage[Registered | Any]):
    """Composed, it is handed pairs. Alone, it looks up those that each Homography names."""

    def __init__(self, hand_on: Callable[[Fused, float], None] | None) -> None:
        super().__init__("fusion", ("model",))
        self._hand_on = hand_on
        self._cameras: list[str] = []
        self._thermal_only = self._thermal_blind = False
        self._fused = self.output(Image, "fused")
        if hand_on is None:
            self._pairs = PairCache(self, rgb_frames=12)
            self.create_subscription(Homography, "homography", self.put, 5)

    def load(self) -> None:
        self._fusion = load_model(self.settings.model).fusion

    def process(self, item: Registered | Any) -> None:
        registered = item if isinstance(item, Registered) else self._pairs.look_up(item)
        pixels = fuse(self._fusion, registered.pair, registered.registration)
        self._cameras = cameras_used(registered.pair, registered.registration)
        self._thermal_only |= self._cameras == ["thermal"]
        self._thermal_blind = bool(
            registered.pair.thermal and not registered.pair.thermal.has_signal
        )
        if self._hand_on:
            self._hand_on(Fused(registered, pixels), self.arrived_s)
        self._fused.offer(partial(fused_message, registered.header, pixels))

    def problems(self) -> Iterator[Health]:
        thermal_only, self._thermal_only = self._thermal_only, False
        if thermal_only:
            yield Health(
                WARN,
                "The RGB camera is blind, and thermal alone misses many cracks. Check the lamp.",
            )
        thermal_blind, self._thermal_blind = self._thermal_blind, False
        if thermal_blind:
            yield Health(
                WARN,
                "The thermal camera shows nothing, so it is left out. Check its cap and its "
                "shutter.",
            )

    def facts(self) -> dict[str, object]:
        return {"cameras": " ".join(self._cameras)}
