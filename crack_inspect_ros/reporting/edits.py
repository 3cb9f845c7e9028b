"""Files that are written again and again, and that a person may have typed into meanwhile."""

import hashlib
import json
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from threading import Lock
from typing import TextIO

from crack_inspect_ros.frames.files import replacing

log = logging.getLogger(__name__)

CHECKSUMS = ".checksums.json"
"""For each such file in a folder, the SHA-256 of what was last written."""
_swapping = Lock()
"""Live, the report and the periodic save write the same tables from two threads."""


@contextmanager
def rewriting(path: Path) -> Iterator[TextIO]:
    """As `replacing`, but a file that is not as it was written is first given another name."""

    def keep_edits(new: Path) -> None:
        held.enter_context(_swapping)
        ours, checksum = _checksums(path.parent), _checksum(new)
        if path.exists() and _checksum(path) not in (ours.get(path.name), checksum):
            names = (path.with_stem(f"{path.stem}.edited-{number}") for number in count(1))
            kept = path.rename(next(name for name in names if not name.exists()))
            log.warning("%s may have been edited, so it is kept as %s.", path, kept.name)
        if ours.get(path.name) != checksum:
            with replacing(path.with_name(CHECKSUMS)) as file:
                json.dump(ours | {path.name: checksum}, file)

    with ExitStack() as held, replacing(path, keep_edits) as file:
        yield file


def _checksums(folder: Path) -> dict[str, str]:
    with suppress(OSError, ValueError, TypeError):  # every file then counts as edited
        return dict(json.loads((folder / CHECKSUMS).read_bytes()))
    return {}


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
