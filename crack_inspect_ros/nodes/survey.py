"""The node that measures and counts cracks, and keeps the results if it has a folder."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from threading import Lock
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.task import Future
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.messages import decode, stamp_ns
from crack_inspect_ros.frames.readings import Readings
from crack_inspect_ros.frames.topics import CAMERA_INFO, READINGS
from crack_inspect_ros.fusion.fused import fuse
from crack_inspect_ros.inference.model import load_model
from crack_inspect_ros.inference.second_look import terms_text
from crack_inspect_ros.msg import CrackArray, Homography
from crack_inspect_ros.nodes.crack_messages import cracks_message, markers_message
from crack_inspect_ros.nodes.diagnostics import ERROR, WARN, Health
from crack_inspect_ros.nodes.inputs import FrameCache, Input
from crack_inspect_ros.nodes.registered import PairCache
from crack_inspect_ros.nodes.segmentation import Masked
from crack_inspect_ros.nodes.stage import MissingFrameError, Stage
from crack_inspect_ros.pipeline import Result
from crack_inspect_ros.reporting.report import REPORT_FILE, write_report
from crack_inspect_ros.results import ResultsFolder
from crack_inspect_ros.survey.look import Look
from crack_inspect_ros.survey.surveyor import Surveyor

_REMEDIES = {
    "too dark": "Frames are too dark to count as inspected. Check the lamp and the exposure.",
    "blurred": "Frames are too blurred to count as inspected. Slow down, or check the focus.",
}


class SurveyNode(Stage[Masked | Any]):
    """Composed, it is handed masks with their pairs. Alone, it looks those up by stamp."""

    def __init__(self, composed: bool) -> None:
        super().__init__("survey", ("model", "survey."), queue=8)
        self._cracks = self.output(CrackArray, "cracks")
        self._markers = self.output(MarkerArray, "markers")
        self._surveyor: Surveyor | None = None
        self._folder: ResultsFolder | None = None
        self._busy, self._reporter = Lock(), ThreadPoolExecutor(1)
        self._unsaved_since_s: float | None = None
        self._finished = False
        self._notes: dict[str, str] = {}
        self._readings = Readings(self._note)
        for name, kinds in (
            READINGS | dict.fromkeys(("rgb/camera_info", "rgb/rectified_info"), (CAMERA_INFO,))
        ).items():
            self.inputs.append(Input(self, name, partial(self._readings.receive, name), kinds))
        if not composed:
            self._pairs, self._homographies = PairCache(self, rgb_frames=24), FrameCache(64)
            self.create_subscription(Homography, "homography", self._homographies.add, 20)
            self.create_subscription(Image, "mask", self.put, 5)
        # A group of its own, so that frames keep coming while it waits.
        self.create_service(
            Trigger, "finish", self._on_finish, callback_group=MutuallyExclusiveCallbackGroup()
        )

    def load(self) -> None:
        self.get_logger().info(terms_text(self.settings))
        # On a CPU, the second look leaves the other cores to the masks.
        settings = replace(self.settings, threads=1)
        if not settings.folder:
            self._surveyor = Surveyor(settings)
            return
        self._model = load_model(self.settings.model)
        topics = {each.name: each.topic for each in self.inputs}
        source = {
            "path": f"live, {self.resolve_topic_name('rgb/image')}",
            "sequence": True,
            "topics": topics,
        }
        try:
            path = _unused(Path(self.settings.folder).expanduser().absolute())
            self._folder = ResultsFolder(
                path, self.settings, {"source": source, "model": self._model.summary()}
            )
        except OSError as error:
            raise InspectError(
                f"Cannot write the results: {error}. Set another survey.folder."
            ) from error
        self._surveyor = Surveyor(settings, True, self._folder.journal, self._keep)
        self.get_logger().info(f"Results go to {path}.")

    def unload(self) -> None:
        if self._folder:
            self.get_logger().info(self._reporter.submit(self._finish).result()[1])
            self._folder.close()
        with self._busy:
            if self._surveyor:
                self._surveyor.close()
            self._surveyor = self._folder = self._unsaved_since_s = None

    def process(self, item: Masked | Any) -> None:
        masked = item if isinstance(item, Masked) else self._look_up(item)
        header, pair = masked.registered.header, masked.registered.pair
        pair = replace(self._readings.onto(pair, header), name=str(stamp_ns(header)))
        with self._busy:
            assert self._surveyor
            self._surveyor.add(pair, masked.registered.registration, masked.mask)
            if self._cracks.wanted or self._markers.wanted:
                view = self._surveyor.view()
                self._cracks.offer(partial(cracks_message, header, view, self.settings))
                self._markers.offer(partial(markers_message, header, view, self.settings))
            self._unsaved_since_s = time.monotonic()
            if self._finished:
                self._conclude(complete=False)
            self._save(whole=False)

    def problems(self) -> Iterator[Health]:
        if (since_s := self._unsaved_since_s) is None:
            return
        if time.monotonic() - since_s > 1:  # the frames have stopped, and no other will save
            try:
                with self._busy:
                    self._save(whole=True)
            except (InspectError, OSError) as error:
                yield Health(ERROR, f"The results cannot be saved: {error}")
        elif self._surveyor and self._surveyor.state in _REMEDIES:
            yield Health(WARN, _REMEDIES[self._surveyor.state])

    def facts(self) -> dict[str, object]:
        surveyor = self._surveyor
        if not (surveyor and surveyor.look):
            return {}
        return {
            "coverage": surveyor.state,
            "segment": surveyor.segment_number,
            "scale": surveyor.basis or "none",
        }

    def _save(self, whole: bool) -> None:
        if self._surveyor and self._surveyor.save(whole) and self._folder:
            self._folder.list_cracks()
        if whole:
            self._unsaved_since_s = None

    def _conclude(self, complete: bool) -> None:
        assert self._folder
        self._folder.conclude(complete, {}, list(self._notes.values()))
        self._finished = complete

    def _keep(self, look: Look) -> str:
        """Only measured frames get files: a camera's every frame would soon fill a robot's disk."""
        assert self._folder
        fused = fuse(self._model.fusion, look.pair, look.registration)
        try:
            return self._folder.add(Result(look.pair, look.registration, fused, look.mask))
        except OSError as error:
            self.diagnostics.skipped(f"The results cannot be saved: {error}", ERROR)
            return look.pair.name

    async def _on_finish(self, _: Any, response: Any) -> Any:
        answer = Future()
        self._reporter.submit(self._finish).add_done_callback(answer.set_result)
        response.success, response.message = (await answer).result()
        return response

    def _finish(self) -> tuple[bool, str]:
        if not (folder := self._folder):
            return (
                False,
                "There is no folder for a report. Launch with out:=DIR, or set survey.folder.",
            )
        try:
            with self._busy:
                self._save(whole=True)
                self._conclude(complete=True)
            return True, f"{write_report(folder.path)} The report is {folder.path / REPORT_FILE}"
        except (InspectError, OSError) as error:
            return False, f"The report cannot be written: {error}"

    def _look_up(self, mask: Any) -> Masked:
        homography = self._homographies.get(mask.header)
        if homography is None:
            raise MissingFrameError(
                "A mask's homography never came here. If that lasts, run composed."
            )
        registered, pixels = self._pairs.look_up(homography.message), decode(mask)
        if pixels.shape[::-1] != registered.pair.rgb.size:
            raise MissingFrameError("A mask has another size than the RGB frame with its stamp.")
        return Masked(registered, pixels)

    def _note(self, subject: str, text: str) -> None:
        if subject not in self._notes:
            self._notes[subject] = text
            self.diagnostics.note(text)


def _unused(folder: Path) -> Path:
    """A node that starts again, as after a crash, leaves the earlier results as they are."""
    parts = (folder / f"part-{number}" if number > 1 else folder for number in count(1))
    return next(part for part in parts if not (part.is_dir() and any(part.iterdir())))
