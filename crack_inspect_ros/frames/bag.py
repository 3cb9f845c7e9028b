"""ROS 2 and ROS 1 bags, read without ROS."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from crack_inspect_ros.errors import BadFrameError, InspectError
from crack_inspect_ros.frames.frame import Pair
from crack_inspect_ros.frames.messages import Incoming, decode
from crack_inspect_ros.frames.pairing import WAIT_NS, Pairer
from crack_inspect_ros.frames.topics import Topics, choose_inputs


class Bag:
    """An open bag. `inputs` maps the pipeline's input names to the topics that feed them."""

    def __init__(self, path: Path, asked: Topics) -> None:
        if not path.exists():
            raise InspectError(f"{path} does not exist. Check the path.")
        self._path = path
        with self._reading():
            # Humble's bags hold no message definitions.
            self._reader = AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE))
            self._reader.open()
        self._topics = {name: info for name, info in self._reader.topics.items() if info.msgcount}
        types = {name: str(info.msgtype) for name, info in self._topics.items()}
        self.inputs = choose_inputs(types, self._is_deep_grey, asked)

    def close(self) -> None:
        self._reader.close()

    def count(self, name: str) -> int:
        return self._topics[self.inputs[name]].msgcount

    def type_of(self, name: str) -> str:
        return str(self._topics[self.inputs[name]].msgtype)

    def serialised(self) -> Iterator[tuple[str, int, bytes]]:
        """Each input message's name, time of recording and CDR bytes, in recorded order."""
        for name, time_ns, data in self._records(self.inputs):
            if not self._reader.is2:
                data = self._reader.typestore.ros1_to_cdr(data, self.type_of(name))
            yield name, time_ns, bytes(data)

    def pairs(self, pairer: Pairer) -> Iterator[Pair]:
        """Every RGB frame, paired as it would have been live."""
        waiting: deque[tuple[int, Incoming]] = deque()

        def release(now_ns: float) -> Iterator[Pair]:
            while waiting and (pairer.settled(waiting[0][1]) or now_ns > waiting[0][0] + WAIT_NS):
                _, rgb = waiting.popleft()
                if pair := pairer.decode(rgb, pairer.nearest(rgb)):
                    yield pair

        for name, time_ns, data in self._records(self.inputs):
            yield from release(time_ns)
            if rgb := pairer.receive(name, self._message(data, self.inputs[name])):
                waiting.append((time_ns, rgb))
        yield from release(float("inf"))

    def _records(self, inputs: dict[str, str]) -> Iterator[tuple[str, int, Any]]:
        names = {topic: name for name, topic in inputs.items()}
        connections = [each for topic in names for each in self._topics[topic].connections]
        with self._reading():
            for connection, time_ns, data in self._reader.messages(connections):
                yield names[connection.topic], time_ns, data

    def _message(self, data: bytes, topic: str) -> Any:
        with self._reading():
            return self._reader.deserialize(data, str(self._topics[topic].msgtype))

    def _is_deep_grey(self, topic: str) -> bool:
        _, _, data = next(self._records({topic: topic}))
        try:
            pixels = decode(self._message(data, topic))
        except BadFrameError:
            return False
        return pixels.ndim == 2 and pixels.itemsize > 1

    @contextmanager
    def _reading(self) -> Iterator[None]:
        # A damaged file surfaces as whatever SQLite, the decompressor or the parser raises.
        try:
            yield
        except Exception as error:
            raise InspectError(
                f"Cannot read {self._path} as a bag: {error} "
                "Give a whole ROS 2 bag folder, .mcap or .db3 file, a ROS 1 .bag, "
                "or a folder of images that has rgb/ in it."
            ) from error
