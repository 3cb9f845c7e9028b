"""Frames to time with, at any size, and the pipeline's rate on them."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import lru_cache

import cv2
import numpy as np

from crack_inspect_ros.ahead import lead, mapped
from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.frames.geometry import Array, Size
from crack_inspect_ros.machine import cores
from crack_inspect_ros.pipeline import Pipeline, Result
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.simulation.flight import Flight, stamp_ns
from crack_inspect_ros.simulation.scenario import Scenario
from crack_inspect_ros.survey.surveyor import Surveyor

SEED = 9100
RGB_HZ, THERMAL_EVERY = 15, 2


def replayed(size: Size, frames: int) -> Callable[[int], Iterator[Pair]]:
    """So many simulated frames, to be played to and fro for any length.

    Thermal comes at half the rate, and half the width up to 640 px. RGB over 1920 px is enlarged.
    """
    made = min(size[0], 1920), size[1] * min(size[0], 1920) // size[0]
    thermal_size = (width := min(size[0] // 2, 640)), width * size[1] // size[0]
    flight = Flight(Scenario(seed=SEED, rgb_size=made, thermal_size=thermal_size))
    times_s = np.arange(frames) / RGB_HZ
    with ThreadPoolExecutor(min(cores(), 8)) as pool:
        rgb = list(pool.map(lambda at: cv2.resize(flight.rgb(at).pixels, size), times_s))
        thermal = list(pool.map(lambda at: flight.thermal(at).pixels, times_s))
    order = [*range(frames), *range(frames - 2, 0, -1)]

    def frame(pixels: list[Array], index: int) -> Frame:
        return Frame(pixels[order[index % len(order)]], stamp_ns(index / RGB_HZ))

    def pairs(count: int) -> Iterator[Pair]:
        thermal_at = lru_cache(1)(lambda index: frame(thermal, index))
        for index in range(count):
            yield Pair(frame(rgb, index), thermal_at(index - index % THERMAL_EVERY), str(index))

    return pairs


def pairs_per_s(pairs: Iterable[Pair], settings: Settings, survey: bool = True) -> float:
    """Through `Pipeline.run`, after the first third, in which the rig is learnt.

    The survey has a thread of its own, as in the command.
    """

    def keep(result: Result) -> float:
        if survey:
            surveyor.add(result.pair, result.registration, result.mask)
            surveyor.save()
        return time.perf_counter()

    with closing(Pipeline(settings)) as pipeline, closing(Surveyor(settings)) as surveyor:
        done_s = list(
            mapped(keep, pipeline.run(pairs), lambda each: lead(each.pair.rgb.size), threads=1)
        )
    done_s = done_s[len(done_s) // 3 :]
    return (len(done_s) - 1) / (done_s[-1] - done_s[0])


def median_ms(work: Callable[[], object], times: int) -> float:
    spans_s = []
    for _ in range(times):
        started_s = time.perf_counter()
        work()
        spans_s.append(time.perf_counter() - started_s)
    return 1000 * float(np.median(spans_s))
