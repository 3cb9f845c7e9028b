"""Register, fuse, segment."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from crack_inspect_ros.ahead import THREADS, lead, mapped
from crack_inspect_ros.frames.frame import Pair
from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.fusion.fused import cameras_used, fuse
from crack_inspect_ros.inference.model import load_model
from crack_inspect_ros.inference.segmenter import Segmenter
from crack_inspect_ros.registration.registrar import Registrar
from crack_inspect_ros.registration.result import Registration
from crack_inspect_ros.settings import Settings


@dataclass(frozen=True)
class Result:
    pair: Pair
    registration: Registration | None
    """None without a thermal frame."""
    fused: Array
    mask: Array
    """The RGB frame's size, 255 on cracks."""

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
        self.segmenter = Segmenter(self.model, self.settings)

    def run(self, source: Iterable[Pair]) -> Iterator[Result]:
        """As `process` on each, but several frames are under way at once."""

        def ahead(each: tuple[Pair, Registration | None]) -> int:
            return lead(each[0].rgb.size)

        def finish(each: tuple[Pair, Registration | None]) -> Result:
            return self.finish(*each, one_core=ahead(each) >= THREADS)

        return mapped(finish, self.registrar.run(source), ahead)

    def process(self, pair: Pair) -> Result:
        return self.finish(pair, self.registrar.register(pair))

    def finish(
        self, pair: Pair, registration: Registration | None, one_core: bool = False
    ) -> Result:
        fused = fuse(self.model.fusion, pair, registration)
        return Result(pair, registration, fused, self.segmenter.mask(fused, one_core))

    def close(self) -> None:
        self.segmenter.close()
