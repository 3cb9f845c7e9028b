"""A labelled folder's thermal images, registered as a run would register them."""

import logging
from collections import Counter, defaultdict

import numpy as np

from crack_inspect_ros.frames.frame import Pair
from crack_inspect_ros.frames.geometry import Size
from crack_inspect_ros.fusion.fused import placed
from crack_inspect_ros.registration.registrar import register_still
from crack_inspect_ros.registration.result import Status
from crack_inspect_ros.registration.rig import Rig
from crack_inspect_ros.registration.rig_file import load_rig
from crack_inspect_ros.registration.search import same_width, solve
from crack_inspect_ros.registration.structure import Pyramid, Sighting

log = logging.getLogger(__name__)

POOLED = 12


def aligned(name: str, pairs: list[Pair], rig_file: str) -> list[Pair]:
    """Each with its `rgb_from_thermal` or, if none can be trusted, without its thermal image."""
    given, result = load_rig(rig_file) if rig_file else None, list(pairs)
    by_sizes: dict[tuple[Size, Size], list[int]] = defaultdict(list)
    for index, pair in enumerate(pairs):
        if pair.thermal and pair.rgb_from_thermal is None:
            by_sizes[pair.rgb.size, pair.thermal.size].append(index)
    outcomes: Counter[str] = Counter()
    for sizes, indices in by_sizes.items():
        rig = (given and given.resized(*sizes)) or _shared_rig([pairs[i] for i in indices])
        # Two images of one size have most likely been resampled to one view already.
        same_view = rig is None and sizes[0] == sizes[1]
        start = rig or Rig(same_width(*sizes), *sizes)
        for index in indices:
            pair = pairs[index]
            assert pair.thermal
            lenses = start.with_lenses(pair.rgb.lens, pair.thermal.lens)
            registration = register_still(
                pair.rgb, pair.thermal, lenses, known=bool(rig) or same_view
            )
            result[index] = placed(pair, registration)
            held = "taken to show the same view" if same_view else "aligned by the rig"
            words = {Status.MEASURED: "registered", Status.HELD: held}
            outcomes[words.get(registration.status, "not aligned, so left out")] += 1
    if outcomes:
        log.info(
            "%s, thermal images: %s.", name, ", ".join(f"{n} {how}" for how, n in outcomes.items())
        )
    return result


def _shared_rig(pairs: list[Pair]) -> Rig | None:
    """Many pairs show what no single one does."""
    sightings = [
        Sighting(Pyramid(pair.rgb, pair.rgb.lens), Pyramid(pair.thermal, pair.thermal.lens))
        for pair in pairs[:: int(np.ceil(len(pairs) / POOLED))]
        if pair.thermal and pair.thermal.has_signal and pair.rgb.has_signal
    ]
    if len(sightings) < 2:
        return None
    sizes = sightings[0].rgb.size, sightings[0].thermal.size
    estimate = solve(sightings, same_width(*sizes))
    return Rig(estimate.rgb_from_thermal, *sizes) if estimate.trusted else None
