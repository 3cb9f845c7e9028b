"""What a robot's files and pages must say, which no test here can run."""

import math
from pathlib import Path

import numpy as np
from packaging.requirements import Requirement
from ruamel.yaml import YAML

ROOT = Path(__file__).parents[1]


def test_rviz_looks_along_the_optical_axis_with_the_picture_upright():
    layout = YAML(typ="safe").load(ROOT / "config/inspect.rviz")
    view = layout["Visualization Manager"]["Views"]["Current"]
    yaw, pitch = view["Yaw"], view["Pitch"]
    # An orbit's camera lies this way from its focal point, and keeps z as near to up as it can.
    away = np.array(
        [math.cos(yaw) * math.cos(pitch), math.sin(yaw) * math.cos(pitch), math.sin(pitch)]
    )
    up = np.array([0, 0, 1]) - away * away[2]
    assert (away[2] < -0.99, up[1] / np.linalg.norm(up) < -0.99) == (True, True)


def test_numpy_stays_within_the_limit_of_ubuntu_22_04s_scipy():
    lines = (ROOT / "requirements/robot.txt").read_text().splitlines()
    limits = [Requirement(line) for line in lines if line.startswith("numpy")]

    def allows(python):
        own = [
            each
            for each in limits
            if not each.marker or each.marker.evaluate({"python_version": python})
        ]
        return all("1.26.4" in each.specifier for each in own)

    assert (allows("3.10"), allows("3.12")) == (False, True)


def test_the_remedies_for_a_boson_and_for_cuda_are_named():
    boson, robots = (
        (ROOT / name).read_text() for name in ("config/cameras/boson.yaml", "docs/robots.md")
    )
    assert all(words in boson for words in ("Boson_320", "Humble", "pixel_format:=mono16"))
    assert all(
        words in robots for words in ("tensorrt-cu12", "tensorrt-cu13", "cuda-bindings==12.8.0")
    )
