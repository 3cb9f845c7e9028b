"""What a few seconds of two cameras' messages say about them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from crack_inspect_ros.checkup.finding import Finding
from crack_inspect_ros.checkup.scale import ScaleCheck
from crack_inspect_ros.errors import BadFrameError
from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.frames.messages import Incoming
from crack_inspect_ros.frames.pairing import Pairer
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.visibility.signal import shows_a_surface

LOOK_EVERY_NS = 200_000_000
"""Decoding every frame would lose live ones, and the camera would be blamed."""
SCALE_EVERY = 15
"""RGB frames."""


class _Camera:
    def __init__(self, name: str) -> None:
        self.name = name
        self.times_ns: list[int] = []
        self._looked_ns: int | None = None
        self._seen: Counter[str] = Counter()
        self._formats: dict[str, None] = {}
        self._last: Frame | None = None
        self._fault = ""

    def add(self, incoming: Incoming) -> None:
        self.times_ns.append(incoming.time_ns)
        if (
            self._looked_ns is not None
            and abs(incoming.arrival_ns - self._looked_ns) < LOOK_EVERY_NS
        ):
            return
        self._looked_ns = incoming.arrival_ns
        try:
            frame = incoming.decoded() if self.name == "rgb" else incoming.thermal()
        except BadFrameError as error:
            self._seen.update(all=1, bad=1)
            self._fault = str(error)
            return
        encoding = getattr(incoming.message, "encoding", None) or incoming.message.format
        self._formats[f"{frame.size[0]}×{frame.size[1]} {encoding}"] = None
        repeat = self._last is not None and np.array_equal(self._last.pixels, frame.pixels)
        has_signal = shows_a_surface(frame) if self.name == "rgb" else frame.has_signal
        self._seen.update(all=1, blind=not has_signal, frozen=repeat and has_signal)
        self._last = frame

    def findings(self, topic: str) -> Iterator[Finding]:
        steps_ns = np.diff(np.unique(self.times_ns))
        period_ns = float(np.median(steps_ns)) if steps_ns.size else np.inf
        rate = f" at {1e9 / period_ns:.1f} Hz" if steps_ns.size else ""
        if self._formats:
            yield Finding(
                "OK", self.name, f"{topic}: {', then '.join(list(self._formats)[:3])}{rate}"
            )
        lost = int(np.maximum(np.floor(steps_ns / period_ns - 0.7), 0).sum())
        if lost > 0.02 * len(self.times_ns):
            yield Finding(
                "WARN",
                self.name,
                f"Gaps in its stamps show about {lost} of {lost + len(self.times_ns)} frames lost. "
                "Check the link, the recorder's disk, and the DDS profile.",
            )
        for kind, text in (
            ("bad", f"cannot be decoded: {self._fault}."),
            ("blind", "show nothing. Check the lens cap, the lamp and the exposure."),
            ("frozen", "repeat the one before. Unless a shutter was shut, restart the driver."),
        ):
            if count := self._seen[kind]:
                fatal = self.name == "rgb" and count == self._seen["all"]
                yield Finding(
                    "ERROR" if fatal else "WARN",
                    self.name,
                    f"{count} of the {self._seen['all']} frames looked at {text}",
                )


def check_cameras(
    inputs: dict[str, str], messages: Iterable[tuple[str, int, Any]], settings: Settings
) -> list[Finding]:
    """`messages` are an input's name, when it came, and the message."""
    pairer = Pairer(settings.max_skew_ms, lambda _: None)
    cameras = {name: _Camera(name) for name in ("rgb", "thermal") if f"{name}/image" in inputs}
    paired, offsets_ns, scales = 0, [], ScaleCheck(settings)
    for name, arrival_ns, message in messages:
        rgb, (camera, _, kind) = pairer.receive(name, message, arrival_ns), name.partition("/")
        if kind == "image" and camera in cameras:
            cameras[camera].add(pairer.image(camera, message, arrival_ns))
        if rgb and pairer.nearest(rgb):
            paired += 1
        if rgb and len(cameras["rgb"].times_ns) % SCALE_EVERY == 3:
            with suppress(BadFrameError):  # the camera's own findings name it
                scales.add(pairer.decode(rgb, None))
        if (offset_ns := pairer.clocks.measured_ns) is not None:
            offsets_ns.append(offset_ns)
    causes = [Finding("WARN", subject, text) for subject, text in pairer.notes.items()]
    findings = [
        each
        for name, camera in cameras.items()
        for each in camera.findings(inputs[f"{name}/image"])
    ]
    if len(cameras) < 2:
        alone = "RGB" if "rgb" in cameras else "thermal"
        findings.append(
            Finding(
                "WARN",
                "cameras",
                f"Only the {alone} camera was found. If there is another, name it with --rgb or "
                "--thermal.",
            )
        )
    elif offsets_ns and "clocks" not in pairer.notes:
        text = f"By arrival, thermal stamps are {np.median(offsets_ns) / 1e6:+.0f} ms off. "
        text += f"{paired} of {len(cameras['rgb'].times_ns)} RGB frames pair."
        findings.append(Finding("OK" if paired else "WARN", "clocks", text))
    return findings + causes + scales.findings()
