import math

import cv2
import numpy as np
import pytest
from hypothesis import settings

from crack_inspect_ros.cli.__main__ import main
from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.simulation.cracks import Line, coverage
from crack_inspect_ros.simulation.flight import Flight, stamp_ns
from crack_inspect_ros.simulation.noise import fractal_noise, photograph
from crack_inspect_ros.simulation.recording import write_bag, write_folder
from crack_inspect_ros.simulation.scenario import Scenario

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def flight():
    return Flight(Scenario(seed=7))


@pytest.fixture(scope="session")
def bag(flight, tmp_path_factory):
    path = tmp_path_factory.mktemp("recordings") / "night bag"
    write_bag(flight, 20, path)
    return path


@pytest.fixture(scope="session")
def folder(flight, tmp_path_factory):
    path = tmp_path_factory.mktemp("recordings") / "Brücke 1"
    write_folder(flight, 4, path)
    return path


@pytest.fixture
def command(capsys):
    """Runs crack-inspect, checks its exit status, and gives all that it printed."""

    def run(*words, status=0):
        found = main([str(word) for word in words])
        printed = "".join(capsys.readouterr())
        assert found == status, printed
        return printed

    return run


@pytest.fixture
def _no_second_look(monkeypatch):
    """For tests of geometry. It would rightly take their ruled lines for joints."""
    monkeypatch.setattr("crack_inspect_ros.survey.surveyor.second_look_model", lambda _: None)


class Wall:
    """Lit concrete with straight cracks of exact widths, each given as (start, end, width)."""

    def __init__(self, cracks, size=(640, 512), blur_px=0.8, seed=0, zigzag_px=0):
        rng, lines = np.random.default_rng(seed), []
        for start, end, width in cracks:
            points = np.linspace(start, end, round(2 * math.dist(start, end)))
            points[:, 1] += zigzag_px * (np.sin(points[:, 0] / 9) + 2 * np.sin(points[:, 0] / 23))
            lines.append(Line(points, np.full(len(points), float(width))))
        albedo = np.exp(0.12 * fractal_noise(rng, size, 2, 60)) * (1 - 0.8 * coverage(lines, size))
        self.light = cv2.GaussianBlur(albedo.astype(np.float32), (0, 0), blur_px)
        # Wider than the cracks, as labels often are.
        self.mask = (coverage(lines, size, 5) > 0.3).astype(np.uint8) * 255

    def view(self, left=0, top=0, index=0, level=120, size=(640, 512), **more):
        """The arguments of Surveyor.add."""
        window = np.s_[top : top + size[1], left : left + size[0]]
        pixels = photograph(np.random.default_rng(index), self.light[window], level)
        pair = Pair(Frame(pixels, stamp_ns(index / 10)), name=str(index), **more)
        return pair, None, self.mask[window].copy()


@pytest.fixture(scope="session")
def wall_with():
    return Wall
