"""A survey as it goes, in one SQLite file, which a power loss leaves whole at its last commit."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.bearings import Fix, Pose
from crack_inspect_ros.frames.files import decode_file, jpeg
from crack_inspect_ros.frames.geometry import Array, Size
from crack_inspect_ros.survey import crack as reported
from crack_inspect_ros.survey.coverage import Stretch
from crack_inspect_ros.survey.crack import Crack

SURVEY_FORMAT = 3
"""Format 1 had no confidences, so its cracks read as listed and as never judged. Formats 1 and 2
judged frames whole, and did not count the frames in a gap."""
JOURNAL_FILE = "survey.sqlite"
_TABLES = f"""
    PRAGMA user_version = {SURVEY_FORMAT};
    CREATE TABLE cracks (number INTEGER PRIMARY KEY, facts TEXT, shape TEXT);
    CREATE TABLE crops (number INTEGER, kind TEXT, jpeg BLOB, PRIMARY KEY (number, kind));
    CREATE TABLE segments (number INTEGER PRIMARY KEY, facts TEXT);
    CREATE TABLE patches (number INTEGER PRIMARY KEY, facts TEXT, jpeg BLOB);
    CREATE TABLE stretches (number INTEGER PRIMARY KEY, facts TEXT);
"""


@dataclass(frozen=True)
class SegmentFacts:
    number: int
    began: str
    """Why: `start`, `still`, `lost`, `resized`, `full` or, across parts, `restart`."""
    first_frame: str
    first_stamp_ns: int
    last_stamp_ns: int
    frames: int


@dataclass(frozen=True)
class Patch:
    """A key frame's picture, and where the whole frame of that size lies on the mosaic."""

    number: int
    segment: int
    size: Size
    mosaic_from_frame: list[list[float]]


class Journal:
    """Without a path it is private, and goes with the process. One thread uses it at a time."""

    def __init__(self, path: Path | None = None, create: bool = True) -> None:
        self.path = path
        with self.guarded():
            self._db = sqlite3.connect(path or "", timeout=60, check_same_thread=False)
            if create:
                self._db.executescript(f"BEGIN; {_TABLES} COMMIT;")
            elif self._db.execute("PRAGMA user_version").fetchone()[0] > SURVEY_FORMAT:
                raise InspectError(f"{path} is from a newer release. Upgrade crack_inspect_ros.")

    @contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise InspectError(
                f"The survey's file {self.path or '(temporary)'} failed: {error}. Check the file "
                "and the free space."
            ) from error

    def commit(self) -> None:
        self._db.commit()

    def close(self) -> None:
        self._db.close()

    def put_crack(self, crack: Crack, crops: dict[str, bytes]) -> None:
        self.drop_crack(crack.crack_id)
        facts = vars(crack).copy()
        shape = {name: facts.pop(name) for name in ("lines", "profile")}
        self._put("cracks", crack.crack_id, _text(facts), _text(shape))
        for kind, data in crops.items():
            self._put("crops", crack.crack_id, kind, data)

    def drop_crack(self, crack_id: int) -> None:
        for table in ("cracks", "crops"):
            self._db.execute(f"DELETE FROM {table} WHERE number = ?", (crack_id,))

    def put_segment(self, segment: SegmentFacts) -> None:
        self._put("segments", segment.number, _text(segment))

    def put_patch(self, segment: int, size: Size, mosaic_from_frame: Array, picture: Array) -> None:
        facts = {"segment": segment, "size": size, "mosaic_from_frame": mosaic_from_frame.tolist()}
        self._put("patches", None, _text(facts), jpeg(picture))

    def put_stretch(self, stretch: Stretch) -> None:
        self._put("stretches", stretch.number, _text(stretch))

    def cracks(self, shapes: bool = True) -> list[Crack]:
        """The doubtful ones too."""
        shape = "shape" if shapes else """'{"lines": [], "profile": []}'"""
        rows = self._db.execute(f"SELECT facts, {shape} FROM cracks ORDER BY number").fetchall()
        return [Crack(**_revived(facts), **json.loads(more)) for facts, more in rows]

    def last_id(self) -> int:
        """0 if there is no crack."""
        return self._db.execute("SELECT max(number) FROM cracks").fetchone()[0] or 0

    def crops(self, crack_id: int) -> dict[str, bytes]:
        return dict(self._db.execute("SELECT kind, jpeg FROM crops WHERE number = ?", (crack_id,)))

    def segments(self) -> list[SegmentFacts]:
        return [SegmentFacts(**facts) for _, facts in self._all("segments")]

    def stretches(self) -> list[Stretch]:
        return [Stretch(**facts) for _, facts in self._all("stretches")]

    def patches(self) -> list[Patch]:
        return [Patch(number, **facts) for number, facts in self._all("patches")]

    def picture(self, patch: Patch) -> Array:
        rows = self._db.execute("SELECT jpeg FROM patches WHERE number = ?", (patch.number,))
        return decode_file(rows.fetchall()[0][0])

    def _put(self, table: str, *cells: object) -> None:
        self._db.execute(f"REPLACE INTO {table} VALUES ({','.join('?' * len(cells))})", cells)

    def _all(self, table: str) -> list[tuple[int, dict[str, Any]]]:
        rows = self._db.execute(f"SELECT number, facts FROM {table} ORDER BY number").fetchall()
        return [(number, _revived(facts)) for number, facts in rows]


def _text(facts: Any) -> str:
    return json.dumps(facts, default=vars, separators=(",", ":"))


def _revived(text: str) -> dict[str, Any]:
    facts = json.loads(text)
    for name, kind in (("px", reported.Size), ("mm", reported.Size), ("pose", Pose), ("fix", Fix)):
        if facts.get(name):
            facts[name] = kind(**facts[name])
    return facts
