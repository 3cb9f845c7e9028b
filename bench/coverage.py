"""How much of clean pictures counts as inspected. Nothing good may be thrown out with the bad."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path

from bench.lists import MORE_SETS, SETS
from bench.table import table
from crack_inspect_ros.frames.frame import Pair
from crack_inspect_ros.frames.source import Source
from crack_inspect_ros.frames.visibility import Cause
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.simulation.flight import Flight
from crack_inspect_ros.simulation.scenario import Scenario
from crack_inspect_ros.visibility.assessor import Assessor

SEED, FRAMES = 9600, 60
SURFACES = ("concrete", "weathered", "masonry", "cluttered")


def main(data: Path | None) -> None:
    columns = (
        "pictures",
        "frames",
        "with nothing inspected",
        "area inspected of the others",
        "most left out as",
    )
    table("The area that counts as inspected", columns, (_row(*each) for each in _pictures(data)))


def _pictures(data: Path | None) -> Iterator[tuple[str, list[Iterable[Pair]], bool]]:
    """A name, its sources, and whether each of those is a sequence."""
    for name in (*SETS, *MORE_SETS) if data else ():
        yield name, [Source(Path(data or "", name, "test"), Settings())], False
    for path in sorted((data / "videos").glob("*.mp4")) if data else ():
        yield path.name, [Source(path, Settings())], True
    for level in (120, 14, 7):
        flights = (
            Flight(Scenario(seed=SEED + index, surface=surface, grey_level=level))
            for index, (surface, _) in enumerate(product(SURFACES, range(2)))
        )
        yield f"simulated flights, grey level {level}", [_frames(each) for each in flights], True


def _frames(flight: Flight) -> Iterator[Pair]:
    return (Pair(flight.rgb(index / 15)) for index in range(FRAMES))


def _row(name: str, sources: list[Iterable[Pair]], sequence: bool) -> tuple[object, ...]:
    frames, lost, areas = 0, 0, Counter[Cause]()
    for source in sources:
        assessor = Assessor(Settings(), sequence)
        for pair in source:
            visibility = assessor.assess(pair, None).visibility
            assert visibility
            frames, lost = frames + 1, lost + (not visibility.seen_share)
            areas.update(visibility.shares if visibility.seen_share else {})
    seen = areas.pop(Cause.SEEN, 0) / max(frames - lost, 1)
    return name, frames, lost, f"{seen:.1%}", "".join(each.text for each, _ in areas.most_common(1))
