"""Video: a file as an RGB sequence, and a bag's H.264 and H.265 messages as images."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from crack_inspect_ros.errors import InspectError, Loss, Unreadable
from crack_inspect_ros.frames.files import MAX_PIXELS
from crack_inspect_ros.frames.frame import USUAL_GAMMA, Frame, Pair
from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.frames.messages import video_codec

LIMITS = {"max_pixels": str(MAX_PIXELS)}
MOST_DELAYED = 64
"""Frames that a decoder may hold back to put them in order."""
_USUAL_TRANSFERS = (1, 4, 6, 13, 14, 15)
"""FFmpeg's numbers for BT.709, gamma 2.2, BT.601, sRGB and BT.2020."""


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
                context = self._stream.codec_context
                for frame in _decoded(context, packet, lambda cause: skipped(Unreadable(cause))):
                    pixels = _pixels(frame, self._stream.sample_aspect_ratio)
                    pixels = np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))
                    gamma = USUAL_GAMMA * (context.color_trc in _USUAL_TRANSFERS)
                    rgb = Frame(pixels, round((frame.time or 0) * 1e9), gamma=gamma)
                    yield Pair(rgb, name=f"{index:06d}")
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


def _pixels(frame: Any, aspect: Any = None) -> Array:
    """Square pixels, all taken at one moment. `aspect` is a stored pixel's width to height."""
    deep = frame.format.components[0].bits > 8
    pixels = np.ascontiguousarray(frame.to_ndarray(format="bgr48le" if deep else "bgr24"))
    if frame.interlaced_frame and _is_combed(pixels):
        pixels = cv2.resize(pixels[::2], (frame.width, frame.height), interpolation=cv2.INTER_CUBIC)
    if aspect and aspect != 1 and 0.25 <= aspect <= 4:  # stretched, so that no detail is lost
        size = round(frame.width * max(aspect, 1)), round(frame.height / min(aspect, 1))
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC)
    return pixels


def _is_combed(pixels: Array) -> bool:
    """Whether the view has moved between its two fields. At rest, they make one sharp frame."""
    grey = pixels[:, ::4, 1].astype(np.float32)
    beside, apart = (np.square(grey[rows:] - grey[:-rows]).mean() for rows in (1, 2))
    return bool(beside > apart)
