"""The survey on simulated flights with new seeds: widths, lengths, counts, limits and cost."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import psutil

from bench.survey_truth import Found, fly
from bench.table import table
from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.frames.geometry import project
from crack_inspect_ros.pipeline import Pipeline
from crack_inspect_ros.simulation.flight import Flight, stamp_ns
from crack_inspect_ros.simulation.noise import photograph
from crack_inspect_ros.simulation.scenario import Scenario
from crack_inspect_ros.survey.journal import Journal
from crack_inspect_ros.survey.surveyor import Surveyor

SEED = 9400
GAUGED = Scenario(wall_frames=5, cracks=6, crack_px=(1.5, 15), rgb_hz=3, thermal_hz=3)
LIT = replace(GAUGED, grey_level=120)


def main(seed: int = SEED) -> None:
    # First, or the memory that the others have freed would hide a leak.
    table(
        "An hour over new surface, at 15 Hz",
        ("minutes", "cracks", "ms a frame", "MB", "MB on disk"),
        hour(seed),
    )
    conditions = {
        "lit": LIT,
        "dark": GAUGED,
        "very dark": replace(GAUGED, grey_level=6),
        "lit, at 45° with depth": replace(LIT, yaw_deg=45, depth_hz=3),
    }
    table(
        "Widths and lengths",
        (
            "",
            "cracks",
            "with a width",
            "width error px",
            "by the mask",
            "width error %",
            "within 10%",
            "mean covered",
            "greatest covered",
            "median length error %",
            "within 3%",
        ),
        ((name, *gauged(scenario, seed)) for name, scenario in conditions.items()),
    )
    table(
        "There and back over 20 cracks, dark",
        ("seed", "found", "counted twice", "false", "segments"),
        (counted(each) for each in range(seed, seed + 6)),
    )
    table(
        "The narrowest crack to be seen, RGB alone",
        (
            "grey level",
            "lens blur px",
            "frames inspected",
            "median limit px",
            "found just above it",
            "at half of it",
        ),
        limits(seed),
    )


def gauged(scenario: Scenario, seed: int, flights: int = 10) -> tuple[object, ...]:
    found: list[Found] = []
    for each in range(seed, seed + flights):
        flight = Flight(replace(scenario, seed=each))
        longest = {
            each.true: each
            for each in sorted(fly(flight)[0], key=lambda each: each.crack.px.length)
        }
        found += [each for true, each in longest.items() if true is not None and each.crack.mm]
    length = np.abs([each.crack.mm.length / each.length_mm - 1 for each in found])
    wide = [(each.crack.mm, each) for each in found if each.crack.mm.width_mean]
    miss = np.abs([mm.width_mean - each.mean_mm for mm, each in wide])
    share = miss / [each.mean_mm for _, each in wide]
    by_mask = np.nanmean(np.abs([each.by_mask_mm - each.mean_mm for _, each in wide]))
    return (
        len(found),
        len(wide),
        miss.mean() / flight.mm_per_px,
        by_mask / flight.mm_per_px,
        100 * share.mean(),
        np.mean(share <= 0.1),
        np.mean(miss <= [mm.width_mean_uncertainty for mm, _ in wide]),
        np.mean([abs(mm.width_max - each.max_mm) <= mm.width_max_uncertainty for mm, each in wide]),
        100 * np.median(length),
        np.mean(length <= 0.03),
    )


def counted(seed: int) -> tuple[object, ...]:
    found, segments = fly(Flight(Scenario(seed=seed, wall_frames=11, cracks=20, rgb_hz=7.5)))
    listed = Counter(each.true for each in found)
    false = listed.pop(None, 0)
    return seed, len(listed), listed.total() - len(listed), false, segments


def limits(seed: int) -> Iterator[tuple[object, ...]]:
    """The share of crack length that is marked, where it is just wider than the stated limit."""
    flights = [
        Flight(Scenario(seed=each, crack_px=(0.8, 9), cracks=4)) for each in range(seed, seed + 30)
    ]
    with closing(Pipeline(sequence=False)) as pipeline:
        for level, blur_px in product((120, 14, 5), (0.5, 2)):
            stated, ratios, marked = [], [], []
            for flight, time_s in product(flights, (0, 4, 9)):
                flight.scenario = replace(flight.scenario, grey_level=level, blur_px=blur_px)
                result = pipeline.process(Pair(frame := flight.rgb(time_s)))
                visibility = result.pair.visibility
                if not (visibility and (quality := visibility.quality) and visibility.seen_share):
                    continue
                stated.append(quality.narrowest_px)
                near = cv2.dilate(result.mask, np.ones((7, 7)))
                for line in (line for crack in flight.surface.cracks for line in crack):
                    at = np.rint(project(flight.rgb_from_wall(time_s), line.points)).astype(int)
                    shown = ((at >= 0) & (at < frame.size)).all(1)
                    shown &= (
                        flight.surface.label[tuple(np.rint(line.points).astype(int).T[::-1])] > 0.5
                    )
                    ratios.append(line.widths_px[shown] / quality.narrowest_px)
                    marked.append(near[at[shown, 1], at[shown, 0]] > 0)
            ratio, hit = np.concatenate(ratios), np.concatenate(marked)
            recalls = (hit[(ratio > low) & (ratio < 1.3 * low)].mean() for low in (1, 0.44))
            yield (
                level,
                blur_px,
                f"{len(stated)} of {3 * len(flights)}",
                np.median(stated),
                *recalls,
            )


def hour(seed: int) -> Iterator[tuple[object, ...]]:
    """A dark wall that repeats, with its true masks. The survey takes it all for new."""
    wall = Flight(Scenario(seed=seed, wall_frames=11, cracks=20)).surface
    light = np.dstack([cv2.GaussianBlur(wall.albedo, (0, 0), 0.7)] * 3)
    strips = (
        photograph(np.random.default_rng(seed), light, 14),
        (wall.label > 0.5).astype(np.uint8) * 255,
    )
    pixels, mask = (np.hstack([each, each[:, :640]])[140:652] for each in strips)
    with (
        TemporaryDirectory() as scratch,
        closing(Surveyor(journal=Journal(path := Path(scratch, "survey")))) as surveyor,
    ):
        for quarter in range(4):
            started_s, frames = time.perf_counter(), range(13_500 * quarter, 13_500 * (quarter + 1))
            for index in frames:
                view = np.s_[:, (left := 13 * index % wall.size[0]) : left + 640]
                surveyor.add(
                    Pair(Frame(pixels[view].copy(), stamp_ns(index / 15))), None, mask[view].copy()
                )
                surveyor.save()
            ms = 1000 * (time.perf_counter() - started_s) / len(frames)
            memory = psutil.Process().memory_info().rss
            yield (
                15 * (quarter + 1),
                len(surveyor.journal.cracks(shapes=False)),
                ms,
                memory // 10**6,
                path.stat().st_size // 10**6,
            )
