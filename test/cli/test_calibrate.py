import json
import shutil

import numpy as np
import pytest

from crack_inspect_ros.frames.files import read_image
from crack_inspect_ros.frames.geometry import distance_px
from crack_inspect_ros.registration.rig_file import load_rig
from crack_inspect_ros.simulation.flight import Flight
from crack_inspect_ros.simulation.scenario import Scenario


@pytest.mark.parametrize("kind", ["bag", "folder"])
def test_a_saved_rig_is_right_and_run_uses_it(command, tmp_path, kind):
    source, rig = tmp_path / "flight", tmp_path / "rig.yaml"
    mounting = ("--thermal-zoom", 1.5, "--thermal-roll-deg", 180, "--thermal-k1", -0.4)
    command("simulate", "--out", source, "--format", kind, "--frames", 12, "--seed", 7, *mounting)
    assert "upside down, 0.6" in command("calibrate", source, "--out", rig)
    truth = Flight(Scenario(seed=7, thermal_zoom=1.5, thermal_roll_deg=180)).rgb_from_thermal(
        0.4, 0.4
    )
    assert distance_px(load_rig(rig).rgb_from_thermal, truth, (320, 256)) < 1
    assert load_rig(rig).thermal_lens.d[0] == -0.4
    assert read_image(rig.with_suffix(".png")).shape[1] == 1920
    assert "exists" in command("calibrate", source, "--out", rig, status=1)

    command(
        "run", source, "--out", tmp_path / "out", "--rig", rig, "--set", "registration.method=fixed"
    )
    line = json.loads((tmp_path / "out/frames.jsonl").read_text("utf-8").splitlines()[0])
    assert (line["registration"], line["undistorted"]) == ("held", ["thermal"])
    assert np.allclose(line["homography"], load_rig(rig).rgb_from_thermal)


def test_no_rig_is_saved_from_unrelated_pictures(command, folder, tmp_path):
    command("simulate", "--out", tmp_path / "in", "--format", "folder", "--frames", 4, "--seed", 21)
    shutil.copytree(folder / "rgb", tmp_path / "in/rgb", dirs_exist_ok=True)
    assert "no rig was saved" in command(
        "calibrate", tmp_path / "in", "--out", tmp_path / "rig.yaml", status=1
    )
    assert not (tmp_path / "rig.yaml").exists()


@pytest.mark.parametrize(("method", "depths"), [("adaptive", range(1, 6)), ("paper", [8])])
def test_explain_draws_a_row_for_each_depth(command, folder, tmp_path, method, depths):
    command(
        "explain", folder, "--frame", "000002", "--method", method, "--out", tmp_path / "figure.png"
    )
    rows = np.split(read_image(tmp_path / "figure.png")[44:], range(388, 9999, 388))
    with_matches = [row for row in rows[1:] if (row[:, :960] == (0, 170, 255)).all(-1).any()]
    assert len(with_matches) in depths
    assert "no pair named x" in command(
        "explain", folder, "--frame", "x", "--out", tmp_path / "x.png", status=1
    )
