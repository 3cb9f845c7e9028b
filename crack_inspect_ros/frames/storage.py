"""A bag's records, by its index if it has one and otherwise by salvage."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from crack_inspect_ros.errors import InspectError, Loss
from crack_inspect_ros.frames.records import Record, is_ros1
from crack_inspect_ros.frames.topics import FFMPEG_PACKET, FOXGLOVE_VIDEO, READINGS

_VIDEO_FIELDS = {
    FFMPEG_PACKET: """std_msgs/Header header
        int32 width
        int32 height
        string encoding
        uint64 pts
        uint8 flags
        bool is_bigendian
        uint8[] data""",
    FOXGLOVE_VIDEO: """builtin_interfaces/Time timestamp
        string frame_id
        uint8[] data
        string format""",
}


class Storage:
    """`types` and `counts` are by topic. `lost` is told of what cannot be read."""

    def __init__(self, path: Path, lost: Callable[[str], None]) -> None:
        if not path.exists():
            raise InspectError(f"{path} does not exist. Check the path.")
        self._path, self._lost, self.ros1 = path, lost, is_ros1(path)
        self.types: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        # Humble's bags hold no message definitions.
        self.typestore = get_typestore(Stores.ROS1_NOETIC if self.ros1 else Stores.ROS2_HUMBLE)
        for name, fields in _VIDEO_FIELDS.items():
            self.typestore.register(get_types_from_msg(fields, name))
        self._reader: AnyReader | None = None
        try:
            self._open()
        except Exception as error:  # whatever SQLite, the decompressor or the parser raises
            self._salvage(error)

    def close(self) -> None:
        if self._reader:
            self._reader.close()

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """In recorded order."""
        if self._reader is None:
            yield from (each for each in self._salvaged(lambda _: None) if each.topic in topics)
            return
        connections = [each for each in self._reader.connections if each.topic in topics]
        try:
            for connection, time_ns, data in self._reader.messages(connections):
                yield Record(connection.topic, connection.msgtype, time_ns, data)
        except Exception as error:
            self._lost(Loss(f"The bag is damaged part-way ({error}), and the rest is lost."))

    def message(self, record: Record) -> Any | None:
        """None if it is damaged."""
        read = self.typestore.deserialize_ros1 if self.ros1 else self.typestore.deserialize_cdr
        with suppress(Exception):
            return read(record.data, record.kind)
        if record.kind in READINGS["range"]:  # Jazzy's ends in a variance, which Humble's lacks
            with suppress(Exception):
                return read(record.data[:-4], record.kind)
        return None

    def _open(self) -> None:
        if Path(f"{self._path}-wal").exists():
            raise InspectError("its last messages are in the -wal file")
        reader = AnyReader([self._path], default_typestore=self.typestore)
        reader.open()
        self._reader, self.typestore = reader, reader.typestore
        for each in reader.connections:
            if each.msgcount:
                self.types[each.topic] = each.msgtype
                self.counts[each.topic] += each.msgcount

    def _salvaged(self, torn: Callable[[Path], object]) -> Iterator[Record]:
        # It rests on rosbags' internals. If those change, whole bags must still be read.
        from crack_inspect_ros.frames.salvage import salvaged

        return salvaged(self._path, torn)

    def _salvage(self, why: Exception) -> None:
        torn: list[Path] = []
        first_ns = last_ns = 0
        for topic, kind, last_ns, _ in self._salvaged(torn.append):
            self.types[topic], first_ns = kind, first_ns or last_ns
            self.counts[topic] += 1
        cause = str(why).rstrip(".")
        if not self.counts:
            raise InspectError(
                f"Cannot read {self._path} as a bag: {cause}. Give a ROS 2 bag folder, a .mcap or "
                ".db3 file, a ROS 1 .bag, a video, or a folder of images that has rgb/ in it."
            ) from why
        if torn:
            cause = f"{', '.join(each.name for each in torn)} is cut short"
        elif self._path.is_dir() and not (self._path / "metadata.yaml").exists():
            cause = "it has no metadata.yaml"
        self._lost(
            Loss(
                f"The bag is not whole: {cause}. {self.counts.total()} messages over "
                f"{(last_ns - first_ns) / 1e9:.1f} s can be read; any others are lost."
            )
        )
