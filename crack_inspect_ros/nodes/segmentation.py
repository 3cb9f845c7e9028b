"""The node that runs the network, and publishes masks and overlays."""

import time
from functools import cache, partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import CompressedImage, Image

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.fusion.fused import is_usable
from crack_inspect_ros.inference.model import load_model
from crack_inspect_ros.inference.segmenter import Segmenter
from crack_inspect_ros.nodes.conversions import fused_of, image_message, preview_message
from crack_inspect_ros.nodes.fusion import Fused
from crack_inspect_ros.nodes.inputs import FrameCache, Input
from crack_inspect_ros.nodes.stage import Health, Stage
from crack_inspect_ros.overlay import draw_overlay


class SegmentationNode(Stage[Fused | Any]):
    def __init__(self, composed: bool) -> None:
        super().__init__("segmentation", ("model", "inference.", "overlay.", "preview."))
        self._mask = self.output(Image, "mask")
        self._overlay = self.output(Image, "overlay")
        self._preview = self.output(CompressedImage, "preview/compressed")
        self._next_preview_s = 0.0
        self._unusable = self._unusable_reported = 0
        if not composed:
            self._rgb = FrameCache(12)
            self.inputs.append(Input(self, "rgb/image", self._rgb.add))
            self.create_subscription(Image, "fused", self.worker.put, 5)

    def load(self) -> None:
        model = load_model(self.settings.model)
        self._channels = model.fusion.channels
        self._segmenter = Segmenter(model, self.settings)

    def unload(self) -> None:
        self._segmenter.close()

    def process(self, item: Fused | Any) -> None:
        fused = (
            item
            if isinstance(item, Fused)
            else Fused(item.header, fused_of(item), partial(self._look_up, item.header))
        )
        if fused.pixels.shape[2] != self._channels:
            raise InspectError("the fusion node has another model. Give both nodes the same one.")
        mask, settings = self._segmenter.mask(fused.pixels), self.settings
        self._unusable += not is_usable(fused.pixels)

        @cache
        def overlay() -> Array:
            return draw_overlay(fused.rgb(), fused.pixels, mask, settings.overlay_opacity)

        self._mask.offer(partial(image_message, fused.header, mask))
        self._overlay.offer(lambda: image_message(fused.header, overlay()))
        if (now_s := time.monotonic()) >= self._next_preview_s:
            self._next_preview_s = now_s + 1 / settings.preview_hz
            self._preview.offer(
                lambda: preview_message(fused.header, overlay(), settings.preview_width_px)
            )

    def health(self) -> tuple[Health, dict[str, object]]:
        health, before, self._unusable_reported = Health(), self._unusable_reported, self._unusable
        if self._unusable > before:
            message = "No signal, so empty masks mean nothing. Check the lamp and the lens caps."
            health = Health(DiagnosticStatus.ERROR, message)
        return health, {"backend": self._segmenter.backend.name, "unusable": self._unusable}

    def _look_up(self, header: Any) -> Frame | None:
        rgb = self._rgb.get(header)
        return rgb.decoded() if rgb else None
