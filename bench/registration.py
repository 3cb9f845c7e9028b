"""Registration beside its peers, on one thread. The seeds here were not used in development."""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from bench.peers import PEERS
from bench.table import table
from crack_inspect_ros.frames.folder import list_folder, read_pairs
from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.frames.geometry import (
    Array,
    Size,
    cell_centres,
    centre_of,
    corners,
    distance_px,
    project,
    similarity,
)
from crack_inspect_ros.registration.registrar import Registrar
from crack_inspect_ros.registration.result import Status
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.simulation.flight import Flight
from crack_inspect_ros.simulation.scenario import Scenario

SEED = 9000
Case = tuple[Frame, Frame, Array]
"""RGB, thermal and the true homography."""
Row = tuple[object, ...]


def main(data: Path | None) -> None:
    cv2.setNumThreads(1)
    columns = ("", "ours", *PEERS)
    table("Registration on simulated night flights", columns, _simulated())
    if data:
        table("Registration on real pairs", columns, _real(data / "registration"))
    table(
        "Cost once the rig is known, ms a frame",
        ("cameras", "ours", "OpenCV ECC", "ratio"),
        _cost(),
    )
    cv2.setNumThreads(-1)


def _simulated() -> Iterator[Row]:
    errors, jitters, thirtieth = [], [], []
    for seed in range(SEED, SEED + 10):
        flight = Flight(Scenario(seed=seed, grey_level=(14, 7)[seed % 2]))
        cases = [
            (pair.rgb, pair.thermal, flight.rgb_from_thermal(*times))
            for pair, *times in flight.pairs(90)
        ]
        points = cell_centres(flight.scenario.thermal_size, 10)
        found = _in_sequence(cases)
        misses = np.array(
            [
                project(h, points) - project(case[2], points)
                for h, case in zip(found, cases, strict=True)
            ]
        )
        errors.append(_rms(misses[29:]))
        jitters.append(np.sqrt((_rms(np.diff(misses[29:], axis=0)) ** 2).mean()))
        thirtieth.append(cases[29])
    by_frame, peers = np.array(errors), [_errors(method, thirtieth)[0] for method in PEERS.values()]
    yield (
        "frame 30 of 10 flights, median px",
        *(np.median(each) for each in (by_frame[:, 0], *peers)),
    )
    yield "frame 30, worst flight, px", *(each.max() for each in (by_frame[:, 0], *peers))
    yield "frames 30 to 90, 99th percentile, px", np.percentile(by_frame, 99)
    yield "jitter from frame to frame, worst flight, px", max(jitters)
    lags_ms = []
    for seed in range(SEED + 10, SEED + 15):
        registrar = Registrar(Settings())
        for pair, _, _ in Flight(Scenario(seed=seed, thermal_lag_ms=300)).pairs(90):
            registration = registrar.register(pair)
        lags_ms.append(round(registration.lag_ms))
    yield "a 300 ms lag, as found after 6 s in 5 flights", ", ".join(map(str, lags_ms))


def _real(folder: Path) -> Iterator[Row]:
    roads, rng = _pairs(folder / "roadscene"), np.random.default_rng(SEED)
    cases = []
    for pair in roads:
        before = corners(pair.thermal.size).astype(np.float32)
        after = before + rng.uniform(-15, 15, 2) + rng.uniform(-6, 6, (4, 2))
        truth = cv2.getPerspectiveTransform(before, after.astype(np.float32))
        cases.append(
            (pair.rgb, _seen_through(truth, pair.thermal.pixels, pair.thermal.size), truth)
        )
    statuses: list[Status] = []
    results = [_errors(method, cases) for method in (_still(statuses), *PEERS.values())]
    measured = np.array(statuses) == Status.MEASURED
    yield (
        f"roadscene, {len(cases)} stills, median px",
        *(np.median(errors) for errors, _ in results),
    )
    yield "ms a still", *(round(ms) for _, ms in results)
    yield (
        "measured; of those, over 8 px off",
        f"{measured.sum()}; {(results[0][0][measured] > 8).sum()}",
    )
    untouched = [(pair.rgb, pair.thermal, np.eye(3)) for pair in roads]
    yield (
        "the same stills unwarped: the set's own misalignment, px",
        np.median(_errors(_still([]), untouched)[0]),
    )
    strangers = [
        (a.rgb, b.thermal, np.eye(3)) for a, b in zip(roads, roads[7:] + roads[:7], strict=True)
    ]
    _errors(_still(statuses := []), strangers[1::2])
    yield f"{len(statuses)} unrelated pairs, measured", statuses.count(Status.MEASURED)

    truths = json.loads((folder / "visir" / "homographies.json").read_bytes())
    cases = [
        (pair.rgb, pair.thermal, np.array(truths[pair.name])) for pair in _pairs(folder / "visir")
    ]
    within = (
        int((_errors(method, cases)[0] <= 4).sum()) for method in (_still([]), *PEERS.values())
    )
    yield f"visir, of {len(cases)} stills within 4 px", *within

    size, narrow = (500, 330), (320, 211)
    truth = similarity(
        centre_of(narrow), centre_of(size) + np.array([14, -9]), size[0] / narrow[0] / 1.5, 2
    )
    cases = [
        (
            Frame(cv2.resize(pair.rgb.pixels, size)),
            _seen_through(truth, cv2.resize(pair.thermal.pixels, size), narrow),
            truth,
        )
        for pair in roads
    ]
    runs = [cases[start : start + 24] for start in range(0, len(cases) - 23, 24)]
    ours = np.array([distance_px(_in_sequence(run)[-1], truth, narrow) for run in runs])
    peers = [_errors(method, [run[-1] for run in runs])[0] for method in PEERS.values()]
    yield (
        f"roadscene, thermal 1.5× narrower, frame 24 of {len(runs)} runs, median px",
        *map(np.median, (ours, *peers)),
    )
    yield "worst run, px", *map(np.max, (ours, *peers))

    flir = _pairs(folder / "flir_one")
    halves = flir[: len(flir) // 2], flir[len(flir) // 2 :]
    rigs = [[_calibrated(half) for half in halves]]
    for method in PEERS.values():
        found = [np.array([method(pair.rgb, pair.thermal) for pair in half]) for half in halves]
        rigs.append([np.median(each / each[:, 2:, 2:], axis=0) for each in found])
    size, scale = flir[0].thermal.size, np.linalg.det(rigs[0][0][:2, :2]) ** 0.5
    yield (
        "flir_one, first half against second, thermal px",
        *(distance_px(*each, size) / scale for each in rigs),
    )
    nominal = np.array(
        json.loads((folder / "flir_one" / "homographies.json").read_bytes())["nominal"]
    )
    yield (
        "first half against the set's approximate alignment",
        *(distance_px(each[0], nominal, size) / scale for each in rigs),
    )


def _cost() -> Iterator[Row]:
    """The mean over 30 s, with decoding to grey and polishing, after 30 s to learn the rig."""
    for size, thermal_hz in (((640, 512), 8.7), ((640, 512), 15.0), ((3840, 3072), 8.7)):
        registrar, ours, ecc = Registrar(Settings()), [], []
        flight = Flight(Scenario(seed=SEED + 20, thermal_hz=thermal_hz))
        for index, (pair, _, _) in enumerate(flight.pairs(900)):
            pixels = cv2.resize(pair.rgb.pixels, size, interpolation=cv2.INTER_NEAREST)
            started = time.perf_counter()
            registrar.register(replace(pair, rgb=Frame(pixels, pair.rgb.stamp_ns)))
            ours.append(1000 * (time.perf_counter() - started))
            if index % 30 == 0:
                ecc.append(
                    _errors(PEERS["OpenCV ECC"], [(Frame(pixels), pair.thermal, np.eye(3))])[1]
                )
        mean_ms = np.mean(ours[450:])
        yield (
            f"{size[0]}×{size[1]} at 15 Hz, thermal at {thermal_hz:g} Hz",
            mean_ms,
            np.mean(ecc),
            np.mean(ecc) / mean_ms,
        )


def _pairs(folder: Path) -> list[Pair]:
    return list(read_pairs(folder, list_folder(folder), print))


def _seen_through(rgb_from_thermal: Array, aligned: Array, size: Size) -> Frame:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return Frame(
        cv2.warpPerspective(
            aligned, rgb_from_thermal, size, flags=flags, borderMode=cv2.BORDER_REFLECT
        )
    )


def _still(statuses: list[Status]) -> Callable[[Frame, Frame], Array]:
    def method(rgb: Frame, thermal: Frame) -> Array:
        registration = Registrar(Settings(), sequence=False).register(Pair(rgb, thermal))
        statuses.append(registration.status)
        return registration.rgb_from_thermal

    return method


def _in_sequence(cases: list[Case]) -> list[Array]:
    registrar = Registrar(Settings())
    return [registrar.register(Pair(rgb, thermal)).rgb_from_thermal for rgb, thermal, _ in cases]


def _calibrated(pairs: list[Pair]) -> Array:
    registrar = Registrar(Settings())
    for pair in pairs:
        registrar.register(pair)
    return registrar.tracker.conclude().rgb_from_thermal


def _errors(method: Callable[[Frame, Frame], Array], cases: list[Case]) -> tuple[Array, float]:
    """Each case's error, and the mean time in ms."""
    started = time.perf_counter()
    errors = [
        distance_px(method(rgb, thermal), truth, thermal.size) for rgb, thermal, truth in cases
    ]
    return np.array(errors), 1000 * (time.perf_counter() - started) / len(cases)


def _rms(misses: Array) -> Array:
    return np.sqrt((misses**2).sum(-1).mean(-1))
