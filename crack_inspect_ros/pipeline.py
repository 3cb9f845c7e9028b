"""Register, judge what is visible, fuse, segment."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2

from crack_inspect_ros.ahead import THREADS, lead, mapped
from crack_inspect_ros.frames.frame import Pair
from crack_inspect_ros.frames.geometry import Array, size_of
from crack_inspect_ros.fusion.fused import cameras_used, fuse
from crack_inspect_ros.inference.model import load_model
from crack_inspect_ros.inference.segmenter import Segmenter
from crack_inspect_ros.registration.registrar import Registrar
from crack_inspect_ros.registration.result import Registration
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.visibility.assessor import Assessor, History


@dataclass(frozen=True)
class Result:
    pair: Pair
    """With its `visibility`."""
    registration: Registration | None
    """None without a thermal frame."""
    fused: Array
    mask: Array
    """The RGB frame's size, 255 on cracks. It says nothing of the parts that were not seen."""

    @property
    def cameras(self) -> list[str]:
        """What the mask rests on. If empty, nothing was seen and the mask says nothing."""
        return cameras_used(self.pair, self.registration)


class Pipeline:
    """Give it one rig's pairs in order or, with `sequence=False`, unrelated stills."""

    def __init__(self, settings: Settings | None = None, sequence: bool = True) -> None:
        self.settings = settings or Settings()
        self.model = load_model(self.settings.model)
        self.registrar = Registrar(self.settings, sequence)
        self.assessor = Assessor(self.settings, sequence)
        self.segmenter = Segmenter(self.model, self.settings)

    def run(self, source: Iterable[Pair]) -> Iterator[Result]:
        """As `process` on each, but several frames are under way at once."""

        def ahead(each: tuple[Pair, Registration | None, History]) -> int:
            return lead(each[0].rgb.size)

        def finish(each: tuple[Pair, Registration | None, History]) -> Result:
            return self.finish(self.assessor.finish(*each), each[1], ahead(each) >= THREADS)

        return mapped(finish, self.assessor.run(self.registrar.run(source)), ahead)

    def process(self, pair: Pair) -> Result:
        registration = self.registrar.register(pair)
        return self.finish(self.assessor.assess(pair, registration), registration)

    def finish(
        self, pair: Pair, registration: Registration | None, one_core: bool = False
    ) -> Result:
        fused = fuse(self.model.fusion, pair.reduced(), registration)
        mask, size = self.segmenter.mask(fused, one_core), pair.rgb.size
        if size_of(mask) != size:
            fused = cv2.resize(fused, size).reshape(*size[::-1], -1)
            mask = cv2.threshold(cv2.resize(mask, size), 127, 255, cv2.THRESH_BINARY)[1]
        mask = pair.visibility.cleared(mask) if pair.visibility else mask
        return Result(pair, registration, fused, mask)

    def close(self) -> None:
        self.segmenter.close()
