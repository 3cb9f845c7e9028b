"""Video: a file as an RGB sequence, and a bag's H.264 and H.265 messages as images."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np

from crack_inspect_ros.errors import InspectError, Loss
from crack_inspect_ros.frames.files import MAX_PIXELS
from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.frames.messages import video_codec

LIMITS = {"max_pixels": str(MAX_PIXELS)}
MOST_DELAYED = 64
"""Frames that a decoder may hold back to put them in order."""


class VideoFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._container = av.open(str(path.absolute()), options=LIMITS)
            self._stream = self._container.streams.video[0]
        except (av.FFmpegError, IndexError) as error:
            raise InspectError(
                f"Cannot read {path} as a video. If it was cut short, remux it with ffmpeg or "
                "untrunc."
            ) from error
        self._stream.codec_context.options = dict(LIMITS)
        self.length = self._stream.frames

    def pairs(self, skipped: Callable[[str], None]) -> Iterator[Pair]:
        """Named by their numbers, and stamped with their times in the video."""
        index = 0
        with self._container:
            for packet in self._packets(skipped):
                for frame in _decoded(self._stream.codec_context, packet, skipped):
                    pixels = np.ascontiguousarray(
                        np.rot90(_pixels(frame), round(frame.rotation / 90))
                    )
                    yield Pair(Frame(pixels, round((frame.time or 0) * 1e9)), name=f"{index:06d}")
                    index += 1

    def _packets(self, skipped: Callable[[str], None]) -> Iterator[Any]:
        try:
            yield from self._container.demux(self._stream)
        except av.FFmpegError as error:
            skipped(
                Loss(f"The video is damaged part-way ({error.strerror}), and the rest is lost.")
            )


class PacketDecoder:
    """One topic's packets, in recorded order, as headers and pixels in the order taken."""

    def __init__(self, first: Any, skipped: Callable[[str], None]) -> None:
        self._context: Any = av.CodecContext.create(video_codec(first) or "", "r")
        self._context.options = dict(LIMITS)
        self._skipped = skipped
        self._headers: dict[int, Any] = {}
        self._count = 0

    def decode(self, header: Any, data: Any) -> Iterator[tuple[Any, Array]]:
        packet = av.Packet(bytes(data))
        packet.pts = self._count = self._count + 1
        self._headers[self._count] = header
        self._headers.pop(self._count - MOST_DELAYED, None)
        return self._frames(packet) if packet.size else iter(())

    def flush(self) -> Iterator[tuple[Any, Array]]:
        return self._frames(None)

    def _frames(self, packet: Any) -> Iterator[tuple[Any, Array]]:
        for frame in _decoded(self._context, packet, self._skipped):
            if header := self._headers.get(frame.pts):
                yield header, _pixels(frame)


def _decoded(context: Any, packet: Any, skipped: Callable[[str], None]) -> Iterator[Any]:
    cause = (
        "A video frame was skipped: it is damaged, too large, or comes before the first key frame."
    )
    try:
        frames = context.decode(packet)
    except av.FFmpegError:
        frames = []
        skipped(cause)
    for frame in frames:
        if frame.is_corrupt:
            skipped(cause)
        else:
            yield frame


def _pixels(frame: Any) -> Array:
    deep = frame.format.components[0].bits > 8
    return np.ascontiguousarray(frame.to_ndarray(format="bgr48le" if deep else "bgr24"))
