"""The output folder of `crack-inspect run`, and of the survey node."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import cv2

from crack_inspect_ros.frames.files import encoded, new_folder, replacing
from crack_inspect_ros.frames.labelme import write_labelme
from crack_inspect_ros.frames.originals import SUFFIX, write_originals
from crack_inspect_ros.frames.visibility import Cause
from crack_inspect_ros.fusion.fused import placed
from crack_inspect_ros.inference.second_look import second_look_model
from crack_inspect_ros.overlay import brightened, draw_overlay
from crack_inspect_ros.pipeline import Result
from crack_inspect_ros.registration.result import Registration, Status
from crack_inspect_ros.reporting.tables import write_tables
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.survey.journal import JOURNAL_FILE, Journal
from crack_inspect_ros.version import VERSION

RESULTS_FORMAT = 1


class ResultsFolder:
    """A frame's line goes into frames.jsonl after its pictures, so every line has its files."""

    def __init__(
        self, path: Path, settings: Settings, about: dict[str, Any], labelme_every: int = 0
    ) -> None:
        second_look = second_look_model(settings)  # a wrong name must leave the folder empty
        new_folder(path)
        (path / "masks").mkdir()
        (path / "overlays").mkdir()
        if labelme_every:
            (path / "labelme").mkdir()
        self.path, self._labelme_every = path, labelme_every
        self.labelme_files = self._frames = 0
        self._settings = settings
        self._about = {
            "format": RESULTS_FORMAT,
            "version": VERSION,
            "second_look": second_look.summary() if second_look else None,
            **about,
            "settings": settings.by_key(),
        }
        self._repeats: Counter[str] = Counter()
        self._lines = (path / "frames.jsonl").open("w", encoding="utf-8", buffering=1)
        self.describe(complete=False)
        self.journal = Journal(path / JOURNAL_FILE)
        self.list_cracks()

    def pictures(self, result: Result) -> tuple[bytes, bytes]:
        """The mask's file and the overlay's. Any thread may make them."""
        opacity = self._settings.overlay_opacity
        overlay = draw_overlay(
            result.pair.rgb, result.fused, result.mask, opacity, result.pair.visibility
        )
        return encoded(".png", result.mask), encoded(".jpg", overlay)

    def add(self, result: Result, pictures: tuple[bytes, bytes] | None = None) -> str:
        """The name that the frame's files got."""
        pair, registration, cameras = result.pair, result.registration, result.cameras
        name = self._unused(pair.name)
        mask, overlay = pictures or self.pictures(result)
        (self.path / "masks" / f"{name}.png").write_bytes(mask)
        (self.path / "overlays" / f"{name}.jpg").write_bytes(overlay)
        # A frame that shows nothing would become a label that says "sound".
        if self._labelme_every and self._frames % self._labelme_every == 0 and pair.rgb_has_signal:
            stem = self.path / "labelme" / name
            write_originals(Path(f"{stem}{SUFFIX}"), placed(pair, registration))
            write_labelme(Path(f"{stem}.json"), brightened(pair.rgb), result.mask)
            self.labelme_files += 1
        shares = pair.visibility.shares if pair.visibility else {}
        line = {
            "name": name,
            "homography": registration.rgb_from_thermal.tolist() if registration else None,
            "registration": (registration.status if registration else Status.UNCALIBRATED).value,
            "residual_px": registration.residual_px if registration else None,
            "undistorted": _undistorted(registration),
            "lag_ms": registration.lag_ms if registration else None,
            "usable": bool(cameras),
            "cameras": cameras,
            "seen": round(shares.get(Cause.SEEN, 0), 4),
            "unseen": {cause.text: round(share, 4) for cause, share in shares.items() if cause},
            "frozen": bool(pair.visibility and pair.visibility.repeats and pair.rgb_has_signal),
            "crack_pixels": cv2.countNonZero(result.mask),
            "rgb_stamp_ns": pair.rgb.stamp_ns or None,
            "thermal_stamp_ns": (pair.thermal.stamp_ns or None) if pair.thermal else None,
        }
        print(json.dumps(line), file=self._lines)
        self._frames += 1
        return name

    def list_cracks(self) -> None:
        """As the journal has them now."""
        with self.journal.guarded():
            write_tables(self.journal.cracks(shapes=False), self._settings.classes_mm, self.path)

    def close(self) -> None:
        self._lines.close()

    def _unused(self, stem: str) -> str:
        name = stem
        while (self.path / "masks" / f"{name}.png").exists():
            self._repeats[stem] += 1
            name = f"{stem}_{self._repeats[stem]}"
        return name

    def describe(self, **outcome: Any) -> None:
        """Write run.json."""
        with replacing(self.path / "run.json") as file:
            print(json.dumps(self._about | outcome, indent=2), file=file)


def _undistorted(registration: Registration | None) -> list[str]:
    if registration is None:
        return []
    lenses = {"rgb": registration.rgb_lens, "thermal": registration.thermal_lens}
    return [camera for camera, lens in lenses.items() if lens]
