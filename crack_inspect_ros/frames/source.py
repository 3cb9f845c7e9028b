"""A bag, a video or a folder as one stream of pairs."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from crack_inspect_ros.errors import InspectError, Unreadable
from crack_inspect_ros.frames.files import VIDEO_SUFFIXES
from crack_inspect_ros.frames.folder import holds_images, list_folder, read_pairs
from crack_inspect_ros.frames.frame import UNREADABLE, Missed, Pair
from crack_inspect_ros.frames.freeze import FreezeCheck
from crack_inspect_ros.frames.pairing import Pairer
from crack_inspect_ros.frames.topics import Topics
from crack_inspect_ros.settings import Settings

log = logging.getLogger(__name__)


class Source:
    """Iterate it once. `skipped` then counts the bad frames by cause.

    Each pair names the RGB frames that were missed just before it. `missed` has any after the last.
    """

    def __init__(
        self,
        path: Path,
        settings: Settings,
        sequence: bool = False,
        topics: Topics | None = None,
    ) -> None:
        if settings.sync_policy != "nearest":
            raise InspectError("sync.policy applies to live topics only. Leave it at nearest.")
        self.path = path
        self.skipped: Counter[str] = Counter()
        self.missed: list[Missed] = []
        self.pairer = Pairer(settings.max_skew_ms, self._skip)
        self.topics: dict[str, str] = {}
        topics = topics or Topics()
        is_video = path.suffix.lower() in VIDEO_SUFFIXES and path.is_file()
        is_folder = holds_images(path)
        if (is_video or is_folder) and topics != Topics():
            raise InspectError(f"{path} is not a bag, so it has no topics to name.")
        if is_video:
            from crack_inspect_ros.frames.video import VideoFile  # slow to import

            video = VideoFile(path)
            self.sequence, self.length, self.has_thermal = True, video.length, False
            self._pairs = video.pairs(self._skip)
        elif is_folder:
            files = list_folder(path, self._skip)
            self.sequence, self.length = sequence, len(files)
            self.has_thermal = any(each.thermal for each in files)
            self._pairs = read_pairs(path, files, self._skip)
            if sequence:
                self._pairs = map(FreezeCheck(self._skip), self._pairs)
        else:
            from crack_inspect_ros.frames.bag import Bag  # slow to import

            bag = Bag(path, topics, self._skip)
            for text in bag.passed_over:
                self.pairer.notes.add(text, text)
            has_rgb = "rgb/image" in bag.inputs
            self.sequence, self.topics = True, bag.inputs
            self.length = bag.count("rgb/image" if has_rgb else "thermal/image")
            self.has_thermal = has_rgb and "thermal/image" in bag.inputs

            def pairs() -> Iterator[Pair]:
                with closing(bag):
                    yield from (bag.pairs if has_rgb else bag.thermal_alone)(self.pairer)

            self._pairs = pairs()

    def __iter__(self) -> Iterator[Pair]:
        for pair in self._pairs:
            missed, self.missed = tuple(self.missed), []
            yield replace(pair, missed=missed) if missed else pair

    def _skip(self, cause: str) -> None:
        if cause not in self.skipped:
            log.warning(cause)
        self.skipped[cause] += 1
        if isinstance(cause, Unreadable):
            self.missed.append(Missed(UNREADABLE, name=cause.name))
