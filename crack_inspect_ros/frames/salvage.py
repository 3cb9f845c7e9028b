"""What can be read of a bag that was never closed: each file from its start, with no index."""

import io
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import zstandard
from mcap.records import Channel, Message, Schema
from mcap.stream_reader import StreamReader
from rosbags.rosbag1.reader import (
    Header,
    RecordType,
    decompressors,
    normalize,
    read_bytes,
    read_uint32,
)
from rosbags.typesys.msg import normalize_msgtype

from crack_inspect_ros.frames.files import BAG_SUFFIXES, listed
from crack_inspect_ros.frames.records import Record, is_ros1

_ZSTD = b"\x28\xb5\x2f\xfd"


def salvaged(path: Path, lost: Callable[[Path], object]) -> Iterator[Record]:
    """`lost` is told of each file that cannot be read to its end."""
    for file in listed(path, BAG_SUFFIXES) if path.is_dir() else [path]:
        try:
            for record in _records(file):
                packed = record.data.startswith(_ZSTD)  # message by message
                yield record._replace(data=zstandard.decompress(record.data)) if packed else record
        except Exception:  # whatever SQLite, the decompressor or the parser makes of a torn end
            lost(file)


def _records(path: Path) -> Iterator[Record]:
    if path.suffix == ".zstd":
        with TemporaryDirectory() as scratch:
            with (
                zstandard.open(path) as packed,
                (plain := Path(scratch, path.stem)).open("wb") as out,
            ):
                shutil.copyfileobj(packed, out)
            yield from _records(plain)
    elif path.suffix == ".db3":
        yield from _sqlite(path)
    else:
        with path.open("rb") as file:
            if is_ros1(path):
                file.readline(20)
                yield from _ros1(file, path.stat().st_size, {})
            else:
                yield from _mcap(file)


def _sqlite(path: Path) -> Iterator[Record]:
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # or a short file is refused whole
        topics = {row[0]: row[1:] for row in database.execute("SELECT id, name, type FROM topics")}
        for topic, time_ns, data in database.execute(
            "SELECT topic_id, timestamp, data FROM messages ORDER BY id"
        ):
            yield Record(topics[topic][0], topics[topic][1], time_ns, data)


def _mcap(file: BinaryIO) -> Iterator[Record]:
    schemas, channels = {}, {}
    for record in StreamReader(file).records:
        if isinstance(record, Schema):
            schemas[record.id] = record.name
        elif isinstance(record, Channel):
            channels[record.id] = record.topic, schemas.get(record.schema_id, "")
        elif isinstance(record, Message):
            yield Record(*channels[record.channel_id], record.log_time, record.data)


def _ros1(file: BinaryIO, size: int, topics: dict[int, tuple[str, str]]) -> Iterator[Record]:
    while file.tell() < size:
        header, length = Header.read(file), read_uint32(file)
        kind = header.get_uint8("op")
        if kind == RecordType.CHUNK and header.get_string("compression") == "none":
            continue  # its records follow, whether or not its length was ever filled in
        data = read_bytes(file, length)
        if kind == RecordType.CHUNK:
            data = decompressors[header.get_string("compression")](data)
            yield from _ros1(io.BytesIO(data), len(data), topics)
        elif kind == RecordType.CONNECTION:
            about = Header.read(io.BytesIO(length.to_bytes(4, "little") + data))
            topics[header.get_uint32("conn")] = (
                normalize(header.get_string("topic")),
                normalize_msgtype(about.get_string("type")),
            )
        elif kind == RecordType.MSGDATA:
            yield Record(*topics[header.get_uint32("conn")], header.get_time("time"), data)
