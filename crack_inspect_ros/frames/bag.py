"""ROS 2 and ROS 1 bags, read without ROS."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_typestore

from crack_inspect_ros.errors import BadFrameError, Unreadable
from crack_inspect_ros.frames.frame import Pair
from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.frames.messages import Incoming, video_codec
from crack_inspect_ros.frames.pairing import WAIT_NS, Pairer
from crack_inspect_ros.frames.storage import Storage
from crack_inspect_ros.frames.topics import IMAGE_TYPES, Topics, choose_inputs, passed_over

Arrival = tuple[str, int, Any]
"""An input's name, when its message came, and the message."""


class Bag:
    """An open bag. `inputs` maps the pipeline's input names to the topics that feed them."""

    def __init__(self, path: Path, asked: Topics, skipped: Callable[[str], None]) -> None:
        self._storage, self._skipped = Storage(path, skipped), skipped
        self.inputs = choose_inputs(self._storage.types, self._first, asked)
        self.passed_over = passed_over(self._storage.types, self.inputs)
        """Why topics that might have given a scale are not used."""
        self._main = "rgb/image" if "rgb/image" in self.inputs else "thermal/image"
        self._decoders: dict[str, Any] = {}
        for name, topic in self.inputs.items():
            if name.endswith("image") and video_codec(first := self._first(topic)):
                from crack_inspect_ros.frames.video import PacketDecoder  # slow to import

                self._decoders[name] = PacketDecoder(first, partial(self._lose, name))

    def close(self) -> None:
        self._storage.close()

    def count(self, name: str) -> int:
        return self._storage.counts[self.inputs[name]]

    def type_of(self, name: str) -> str:
        return IMAGE_TYPES[0] if name in self._decoders else self._storage.types[self.inputs[name]]

    def messages(self) -> Iterator[Arrival]:
        """In recorded order, with video as Images."""
        return (each[:3] for each in self._read())

    def serialised(self) -> Iterator[tuple[str, int, bytes]]:
        """As `messages`, in ROS 2's CDR."""
        for name, time_ns, message, data in self._read():
            if data is None:
                data = _ros2().serialize_cdr(message, self.type_of(name))
            elif self._storage.ros1:
                data = self._storage.typestore.ros1_to_cdr(data, self.type_of(name))
            # Jazzy's Range ends in a variance that older bags lack. Spare bytes do no harm.
            yield name, time_ns, bytes(data) + bytes(4 * (name == "range"))

    def pairs(self, pairer: Pairer) -> Iterator[Pair]:
        """Every RGB frame, paired as it would have been live."""
        waiting: deque[tuple[int, Incoming]] = deque()

        def release(now_ns: float) -> Iterator[Pair]:
            # A few at most, even if the whole bag was recorded at one instant.
            while waiting and (
                pairer.settled(waiting[0][1])
                or now_ns > waiting[0][0] + WAIT_NS
                or len(waiting) > 8
            ):
                _, rgb = waiting.popleft()
                try:
                    yield pairer.decode(rgb, pairer.nearest(rgb))
                except BadFrameError as error:
                    self._skipped(Unreadable(error))

        for name, time_ns, message in self.messages():
            yield from release(time_ns)
            if rgb := pairer.receive(name, message, time_ns):
                waiting.append((time_ns, rgb))
        yield from release(float("inf"))

    def thermal_alone(self, pairer: Pairer) -> Iterator[Pair]:
        """For a bag with no RGB camera: each thermal frame, with a black one of its size."""
        for name, time_ns, message in self.messages():
            if name == "thermal/image":
                try:
                    yield pairer.decode_alone(Incoming(message, arrival_ns=time_ns))
                except BadFrameError as error:
                    self._lose(name, f"A thermal frame was skipped: {error}.")

    def _read(self) -> Iterator[tuple[str, int, Any, Any]]:
        names, time_ns = {topic: name for name, topic in self.inputs.items()}, 0
        for record in self._storage.records(names):
            name, time_ns, message = (
                names[record.topic],
                record.time_ns,
                self._storage.message(record),
            )
            if message is None:
                self._lose(name, f"A message on {record.topic} was skipped: it is damaged.")
            elif name in self._decoders:
                for frame in self._decoders[name].decode(_header(message), message.data):
                    yield name, time_ns, _image(*frame), None
            else:
                yield name, time_ns, message, record.data
        for name, decoder in self._decoders.items():
            yield from ((name, time_ns, _image(*frame), None) for frame in decoder.flush())

    def _lose(self, name: str, cause: str) -> None:
        self._skipped(Unreadable(cause) if name == self._main else cause)

    def _first(self, topic: str) -> Any:
        return next(filter(None, map(self._storage.message, self._storage.records([topic]))), None)


@cache
def _ros2() -> Any:
    return get_typestore(Stores.ROS2_HUMBLE)


def _header(packet: Any) -> Any:
    stamp, owner = (
        (packet.header.stamp, packet.header)
        if hasattr(packet, "header")
        else (packet.timestamp, packet)
    )
    return _ros2().types["std_msgs/msg/Header"](stamp, owner.frame_id)


def _image(header: Any, pixels: Array) -> Any:
    height, width = pixels.shape[:2]
    encoding, data = f"bgr{8 * pixels.itemsize}", pixels.view(np.uint8).ravel()
    return _ros2().types[IMAGE_TYPES[0]](
        header, height, width, encoding, 0, pixels.strides[0], data
    )
