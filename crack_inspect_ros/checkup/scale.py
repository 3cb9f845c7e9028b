"""Whether some frames would get millimetres, by the survey's own checks."""

import numpy as np

from crack_inspect_ros.checkup.finding import Finding
from crack_inspect_ros.errors import Notes
from crack_inspect_ros.frames.frame import Pair
from crack_inspect_ros.frames.geometry import centre_of
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.survey.look import Look
from crack_inspect_ros.survey.scaling import Scaling
from crack_inspect_ros.visibility.assessor import Assessor


class ScaleCheck:
    def __init__(self, settings: Settings) -> None:
        self._notes = Notes(lambda _: None)
        self._scaling, self._assessor = Scaling(settings, self._notes.add), Assessor(settings)
        self._last = ""

    def add(self, pair: Pair) -> None:
        look = Look(self._assessor.assess(pair, None), None, np.empty(0))
        self._scaling.check(look)
        if scale := self._scaling.scale(look):
            mm_per_px = scale.coarsest(centre_of(look.size)[None])
            self._last = f"{mm_per_px:.2g} mm a pixel, by {scale.basis.value}"

    def findings(self) -> list[Finding]:
        found = [Finding("WARN", "scale", text) for text in self._notes.values()]
        return found + [Finding("OK", "scale", self._last)] * bool(self._last)
