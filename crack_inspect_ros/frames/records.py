"""One serialised message of a bag."""

from pathlib import Path
from typing import NamedTuple


class Record(NamedTuple):
    topic: str
    kind: str
    time_ns: int
    data: bytes


def is_ros1(path: Path) -> bool:
    return path.name.endswith((".bag", ".bag.active"))
