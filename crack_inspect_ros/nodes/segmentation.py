"""The node that runs the network, and publishes masks and overlays."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from sensor_msgs.msg import CompressedImage, Image

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.fusion.fused import is_usable
from crack_inspect_ros.inference.model import load_model
from crack_inspect_ros.inference.segmenter import Segmenter
from crack_inspect_ros.nodes.conversions import (
    fused_of,
    image_message,
    preview_message,
    visibility_of,
)
from crack_inspect_ros.nodes.diagnostics import ERROR, WARN, Health
from crack_inspect_ros.nodes.fusion import Fused
from crack_inspect_ros.nodes.inputs import FrameCache, Input
from crack_inspect_ros.nodes.registered import Registered, VisibilityCache
from crack_inspect_ros.nodes.stage import Stage
from crack_inspect_ros.overlay import draw_overlay


@dataclass(frozen=True)
class Masked:
    registered: Registered
    mask: Array


class SegmentationNode(Stage[Fused | Any]):
    def __init__(self, hand_on: Callable[[Masked, float], None] | None) -> None:
        super().__init__("segmentation", ("model", "inference.", "overlay.", "preview."))
        self._hand_on = hand_on
        self._mask = self.output(Image, "mask")
        self._overlay = self.output(Image, "overlay")
        self._preview = self.output(CompressedImage, "preview/compressed")
        self._previewed_s = -math.inf
        self._usable, self._unusable, self._reported = False, 0, (0, 0)
        self._segmenter: Segmenter | None = None
        if hand_on is None:
            self._rgb, self._visibilities = FrameCache(12), VisibilityCache(self)
            self.inputs.append(Input(self, "rgb/image", self._rgb.add))
            self.create_subscription(Image, "fused", self.put, 5)

    def load(self) -> None:
        model = load_model(self.settings.model)
        self._channels = model.fusion.channels
        self._segmenter = Segmenter(model, self.settings)

    def unload(self) -> None:
        if self._segmenter:
            self._segmenter.close()
        self._segmenter = None

    def process(self, item: Fused | Any) -> None:
        if isinstance(item, Fused):
            header, fused, rgb = item.registered.header, item.pixels, item.registered.pair.rgb
            visibility = item.registered.pair.visibility
        else:
            header, fused, rgb = item.header, fused_of(item), None
            visibility = (seen := self._visibilities.get(header)) and visibility_of(seen)
        if fused.shape[2] != self._channels:
            raise InspectError("The fusion node has another model. Give both nodes the same one.")
        assert self._segmenter
        settings = self.settings
        self._segmenter.set_threshold(settings.threshold)
        mask, self._usable = self._segmenter.mask(fused), is_usable(fused)
        mask = visibility.cleared(mask) if visibility else mask
        self._unusable += not self._usable

        @cache
        def overlay() -> Array:
            return draw_overlay(
                rgb or self._look_up(header),
                fused,
                mask,
                settings.overlay_opacity,
                visibility,
            )

        self._mask.offer(partial(image_message, header, mask))
        if self._hand_on:
            self._hand_on(Masked(item.registered, mask), self.arrived_s)
        self._overlay.offer(lambda: image_message(header, overlay()))
        if (now_s := time.monotonic()) >= self._previewed_s + 1 / settings.preview_hz:
            self._previewed_s = now_s
            self._preview.offer(
                lambda: preview_message(header, overlay(), settings.preview_width_px)
            )

    def problems(self) -> Iterator[Health]:
        assert self._segmenter
        before, self._reported = self._reported, (self._unusable, self._segmenter.restarts)
        if self._unusable > before[0]:
            yield Health(
                ERROR, "No signal, so empty masks mean nothing. Check the lamp and the lens caps."
            )
        if self._segmenter.restarts > before[1]:
            yield Health(
                WARN,
                "The back end failed and was restarted. If that recurs, check the free memory and "
                "the GPU.",
            )

    def facts(self) -> dict[str, object]:
        facts: dict[str, object] = {
            "backend": "released",
            "usable": self._usable,
            "unusable": self._unusable,
        }
        if segmenter := self._segmenter:
            facts |= {
                "backend": segmenter.backend.name,
                "precision": segmenter.backend.precision,
                "backend_restarts": segmenter.restarts,
                "threshold": segmenter.threshold,
            }
        return facts

    def _look_up(self, header: Any) -> Frame | None:
        rgb = self._rgb.get(header)
        return rgb.decoded() if rgb else None
