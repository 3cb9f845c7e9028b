"""One inspection's survey and results, the same for `crack-inspect run` and for the survey node."""

import logging
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2

from crack_inspect_ros.errors import Loss
from crack_inspect_ros.frames.frame import Pair
from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.fusion.fused import cameras_used, fuse
from crack_inspect_ros.inference.model import Model
from crack_inspect_ros.pipeline import Result
from crack_inspect_ros.registration.result import Registration
from crack_inspect_ros.results import ResultsFolder
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.survey.account import Account
from crack_inspect_ros.survey.look import Look
from crack_inspect_ros.survey.surveyor import Surveyor

log = logging.getLogger(__name__)


class Recorder:
    """One thread uses it at a time. Without a `path`, it surveys and counts but writes nothing.

    `source` goes into run.json. It has `sequence`, and `frames` if their number is known ahead.
    `about` has any more for that file. `noted` is told of what the survey works around.
    """

    def __init__(
        self,
        settings: Settings,
        model: Model,
        path: Path | None,
        source: dict[str, Any],
        about: dict[str, Any] | None = None,
        noted: Callable[[str], None] = log.warning,
        first_id: int = 1,
        labelme_every: int = 0,
    ) -> None:
        self.complete = False
        self.totals = Counter(frames=0, with_cracks=0, unusable=0, with_thermal=0, thermal_only=0)
        self._model, self._expected = model, source.get("frames", 0)
        self._skipped: dict[str, int] = {}
        self._notes: dict[str, str] = {}
        self._has_files = False
        """Whether the frames that are added have had their files written."""
        self._unwritten: OSError | None = None
        about = {"source": source, "model": model.summary(), **(about or {})}
        with ExitStack() as held:
            self.folder = ResultsFolder(path, settings, about, labelme_every) if path else None
            if self.folder:
                held.callback(self.folder.close)
            journal = self.folder.journal if self.folder else None
            self.surveyor = Surveyor(
                settings, source["sequence"], journal, self._name_of, noted, first_id
            )
            held.callback(self.surveyor.close)
            self._held = held.pop_all()

    @property
    def account(self) -> Account:
        return self.surveyor.account.with_remainder(self._expected, self.complete)

    def add_with_files(self, result: Result, pictures: tuple[bytes, bytes]) -> None:
        """It gets its files whether or not it is measured. See `ResultsFolder.pictures`."""
        assert self.folder
        self._has_files = True
        pair = replace(result.pair, name=self.folder.add(result, pictures))
        self.add(pair, result.registration, result.mask)

    def add(self, pair: Pair, registration: Registration | None, mask: Array) -> None:
        """It gets files only if it is measured: every frame would soon fill a robot's disk."""
        was_complete, self.complete = self.complete, False
        self.surveyor.add(pair, registration, mask)
        cameras = cameras_used(pair, registration)
        self.totals.update(
            frames=1,
            with_cracks=cv2.countNonZero(mask) > 0,
            unusable=not cameras,
            with_thermal="thermal" in cameras,
            thermal_only=cameras == ["thermal"],
        )
        if was_complete:
            self._describe()

    def listen(self, skipped: dict[str, int], notes: dict[str, str]) -> None:
        """What the source leaves out, by cause, and what it works around. Both may still grow."""
        self._skipped, self._notes = skipped, notes

    def save(self, whole: bool = False) -> None:
        """If that is due. `whole` does so now, with every frame measured."""
        if self.surveyor.save(whole) and self.folder:
            self.folder.list_cracks()
            self._describe()
        if error := self._unwritten:
            self._unwritten = None
            raise error

    def finish(self) -> None:
        """The results are marked complete only once all else is safely on the disk."""
        self.save(whole=True)
        self.complete = True
        self._describe()

    def close(self) -> None:
        self._held.close()

    def _name_of(self, look: Look) -> str:
        """Of a frame that is being measured."""
        if self._has_files or not self.folder:
            return look.pair.name
        fused = fuse(self._model.fusion, look.pair, look.registration)
        try:
            return self.folder.add(Result(look.pair, look.registration, fused, look.mask))
        except OSError as error:  # the survey must not be left half-way, so `save` raises it
            self._unwritten = error
            return look.pair.name

    def _describe(self) -> None:
        if self.folder:
            skipped = dict(self._skipped)  # another thread may be adding to it
            self.folder.describe(
                complete=self.complete,
                account=self.account.facts(),
                totals={**self.totals, "labelme": self.folder.labelme_files},
                skipped=skipped,
                lost=[cause for cause in skipped if isinstance(cause, Loss)],
                notes=list({**self._notes, **self.surveyor.notes}.values()),
            )
