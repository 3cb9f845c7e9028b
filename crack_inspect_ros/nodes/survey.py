"""The node that measures and counts cracks, and keeps the results if it has a folder."""

import time
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

from sensor_msgs.msg import Image
from visualization_msgs.msg import MarkerArray

from crack_inspect_ros.errors import InspectError, Notes
from crack_inspect_ros.frames.frame import DROPPED, Missed
from crack_inspect_ros.frames.messages import decode, stamp_ns
from crack_inspect_ros.frames.readings import Readings
from crack_inspect_ros.frames.topics import CAMERA_INFO, READINGS
from crack_inspect_ros.inference.model import load_model
from crack_inspect_ros.inference.second_look import terms_text
from crack_inspect_ros.msg import CrackArray, Homography, Intake
from crack_inspect_ros.nodes.crack_messages import cracks_message, markers_message
from crack_inspect_ros.nodes.diagnostics import ERROR, WARN, Health
from crack_inspect_ros.nodes.inputs import FrameCache, Input
from crack_inspect_ros.nodes.intake import Tally
from crack_inspect_ros.nodes.registered import PairCache
from crack_inspect_ros.nodes.segmentation import Masked
from crack_inspect_ros.nodes.stage import MissingFrameError, Stage
from crack_inspect_ros.recorder import Recorder
from crack_inspect_ros.reporting.parts import next_part
from crack_inspect_ros.reporting.report import REPORT_FILE, write_report
from crack_inspect_ros.survey.account import FROZEN, PARTLY, Account

IDLE_S = 1.5
"""After so long without a frame, none is taken to be still on its way."""
_REMEDIES = {
    "too dark": "Frames are too dark to count as inspected. Check the lamp and the exposure.",
    "blurred": "Frames are too blurred to count as inspected. Slow down, or check the focus.",
    "glare": "Frames are too bright to count as inspected. Lower the exposure.",
    PARTLY: "Parts of the frames are not inspected. The overlay shows which, and why.",
}


class SurveyNode(Stage[Masked | Any]):
    """Composed, it is handed masks with their pairs. Alone, it looks those up by stamp."""

    def __init__(self, composed: bool) -> None:
        super().__init__("survey", ("model", "survey."), queue=8)
        self._cracks = self.output(CrackArray, "cracks")
        self._markers = self.output(MarkerArray, "markers")
        self._recorder: Recorder | None = None
        self._busy, self._alone, self._fresh = Lock(), not composed, True
        self._account, self._frozen = Account(), 0
        """A copy for the executor, and how many frames in a row have been frozen."""
        self._frame_s, self._unsaved = 0.0, False
        self._intake, self._intake_s = Intake(), 0.0
        self._saving: Future[None] | None = None
        self._skipped: dict[str, int] = {}
        self._notes = Notes(self.diagnostics.note)
        self._readings = Readings(self._notes.add)
        for name, kinds in (
            READINGS | dict.fromkeys(("rgb/camera_info", "rgb/rectified_info"), (CAMERA_INFO,))
        ).items():
            self.inputs.append(Input(self, name, partial(self._readings.receive, name), kinds))
        self.create_subscription(Intake, "intake", self._take_intake, 5)
        if not composed:
            self._pairs, self._homographies = PairCache(self, rgb_frames=24), FrameCache(64)
            self.create_subscription(Homography, "homography", self._homographies.add, 20)
            self.create_subscription(Image, "mask", self.put, 5)
        self.slow_service("finish", self._finish)

    def load(self) -> None:
        self.get_logger().info(terms_text(self.settings))
        source = {
            "path": f"live, {self.resolve_topic_name('rgb/image')}",
            "sequence": True,
            "topics": {each.name: each.topic for each in self.inputs},
        }
        # On a CPU, the second look leaves the other cores to the masks.
        settings, home = replace(self.settings, threads=1), self._home()
        try:
            path, first_id = next_part(home) if home else (None, 1)
            self._recorder = Recorder(
                settings,
                load_model(settings.model),
                path,
                source,
                noted=self.diagnostics.note,
                first_id=first_id,
            )
        except OSError as error:
            raise InspectError(
                f"Cannot write the results: {error}. Set another survey.folder."
            ) from error
        self._recorder.listen(self._skipped, self._notes)
        self._tally = Tally(from_start=self._fresh and not (self._alone and path != home))
        self._fresh, self._account = False, Account()
        if path:
            self.get_logger().info(f"Results go to {path}.")

    def unload(self) -> None:
        if self._recorder and self._recorder.folder:
            self.get_logger().info(self.background.submit(self._finish, True).result()[1])
        with self._busy:
            if self._recorder:
                self._recorder.close()
            self._recorder, self._unsaved = None, False

    def process(self, item: Masked | Any) -> None:
        masked = item if isinstance(item, Masked) else self._look_up(item)
        registered = masked.registered
        header, pair = registered.header, self._readings.onto(registered.pair, registered.header)
        with self._busy:
            recorder = self._recorder
            assert recorder
            missed = self._tally.before(*registered.counts) if registered.counts else ()
            pair = replace(pair, name=str(stamp_ns(header)), missed=missed)
            try:
                recorder.add(pair, registered.registration, masked.mask)
            except Exception:  # the node carries on, so the account must have this frame too
                recorder.surveyor.miss(Missed(DROPPED))
                raise
            self._account, self._frame_s, self._unsaved = recorder.account, time.monotonic(), True
            self._frozen = self._frozen + 1 if recorder.surveyor.state == FROZEN else 0
            if self._cracks.wanted or self._markers.wanted:
                view = recorder.surveyor.view()
                self._cracks.offer(
                    partial(cracks_message, header, view, self._account, self.settings)
                )
                self._markers.offer(partial(markers_message, header, view, self.settings))
            self._save(whole=False)

    def problems(self) -> Iterator[Health]:
        idle = time.monotonic() - self._frame_s > 1
        if idle and self._unsaved and (not self._saving or self._saving.done()):
            self._saving = self.background.submit(self._save_idle)  # no frame will
        if self._frozen > 3 and not idle:  # some drivers repeat frames to fill a higher rate
            yield Health(
                ERROR, "RGB frames are frozen, so nothing is inspected. Restart the driver."
            )
        elif self._recorder and not idle and self._recorder.surveyor.state in _REMEDIES:
            yield Health(WARN, _REMEDIES[self._recorder.surveyor.state])

    def facts(self) -> dict[str, object]:
        if not (recorder := self._recorder):
            return {}
        surveyor, account = recorder.surveyor, self._account
        counts = {f"frames_{state.replace(' ', '_')}": n for state, n in account.frames.items()}
        last = {
            "coverage": surveyor.state,
            "segment": surveyor.segment_number,
            "scale": surveyor.basis or "none",
        }
        return {"frames_total": account.total, **counts, **(last if surveyor.look else {})}

    def _home(self) -> Path | None:
        return Path(self.settings.folder).expanduser().absolute() if self.settings.folder else None

    def _take_intake(self, message: Intake) -> None:
        if message != self._intake:
            self._intake_s = (
                self._intake_s if message.received == self._intake.received else time.monotonic()
            )
            self._intake, self._unsaved = message, True
            self._skipped.update(zip(message.skipped_causes, message.skipped_counts, strict=True))
            known = list(self._notes.values())
            self._notes.update({text: text for text in message.notes if text not in known})

    def _save(self, whole: bool) -> bool:
        """With the lock held. Whether it could."""
        assert self._recorder
        try:
            self._recorder.save(whole)
        except (InspectError, OSError) as error:
            self.diagnostics.skipped(f"The results cannot be saved: {error}", ERROR)
            return False
        return True

    def _count_the_rest(self, ending: bool) -> bool:
        """With the lock held: count the frames after the last, unless they may yet come."""
        assert self._recorder
        intake, quiet_s = self._intake, time.monotonic() - max(self._frame_s, self._intake_s)
        if settled := ending or (quiet_s > IDLE_S and not self.worker.in_hand):
            self._recorder.surveyor.miss(*self._tally.up_to(intake.received, intake.unreadable))
            self._account = self._recorder.account
        return settled

    def _save_idle(self) -> None:
        with self._busy:
            if self._recorder:
                settled = self._count_the_rest(ending=False)
                self._unsaved = not (self._save(whole=True) and settled)

    def _finish(self, ending: bool = False) -> tuple[bool, str]:
        recorder, home = self._recorder, self._home()
        if not (recorder and recorder.folder and home):
            return (
                False,
                "There is no folder for a report. Launch with out:=DIR, or set survey.folder.",
            )
        try:
            with self._busy:
                self._count_the_rest(ending)
                recorder.finish()
            gist = [write_report(each) for each in dict.fromkeys((recorder.folder.path, home))][-1]
            return True, f"{gist} The report is {home / REPORT_FILE}"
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
