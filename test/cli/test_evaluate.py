import json
import shutil
import sys

import cv2
import numpy as np
import pytest

from bench.lists import scores_of
from crack_inspect_ros.frames.files import read_image, write_image
from crack_inspect_ros.inference.model import load_model
from crack_inspect_ros.learning.contact_sheet import FALSE, HEIGHT_PX
from crack_inspect_ros.learning.score_cam import score_cam
from crack_inspect_ros.pipeline import Pipeline
from crack_inspect_ros.weights import load_weights


def test_a_false_alarm_heads_the_sheet_and_a_blind_frame_earns_nothing(command, folder, tmp_path):
    shutil.copytree(folder, site := tmp_path / "site", ignore=shutil.ignore_patterns("thermal"))
    for name in ("mask/000002.png", "mask/000003.png", "rgb/000003.png"):
        write_image(site / name, np.zeros((512, 640), np.uint8))
    assert "NOT INSPECTED" in command("evaluate", site, "--out", tmp_path / "out")
    (scores,) = json.loads((tmp_path / "out/scores.json").read_bytes())["sources"]
    counted = ("frames", "sound_frames", "sound_frames_marked", "not_inspected")
    assert [scores[key] for key in counted] == [3, 1, 1, 1]
    red = np.abs(read_image(tmp_path / "out/worst.jpg") - np.array(FALSE)).max(2) < 70
    assert red[:HEIGHT_PX, :960].sum() > 3 * red[:HEIGHT_PX, 960:].sum()
    assert "already holds" in command("evaluate", site, "--out", tmp_path / "out", status=1)


def test_the_list_is_scored_as_run_writes_it(command, folder, tmp_path):
    assert "rows real" in command("evaluate", folder, "--out", tmp_path / "scores")
    (scores,) = json.loads((tmp_path / "scores/scores.json").read_bytes())["sources"]
    command("run", folder, "--out", tmp_path / "run")
    written = scores_of(tmp_path / "run", folder)
    assert {key: scores[key] for key in written} == pytest.approx(written, abs=0.01)
    assert min(scores["rows_real"], scores["length_listed"]) > 0.8


def test_a_blind_frame_is_never_offered_as_a_label(command, tmp_path):
    (tmp_path / "in/rgb").mkdir(parents=True)
    write_image(tmp_path / "in/rgb/black.png", np.zeros((100, 130), np.uint8))
    command("run", tmp_path / "in", "--out", tmp_path / "out", "--labelme")
    assert list((tmp_path / "out/labelme").iterdir()) == []


def test_score_cam_is_hot_at_the_cracks(flight):
    result = Pipeline(sequence=False).process(next(flight.pairs(1))[0])
    network = load_weights(load_model().weights_path)[0]
    heat = score_cam(network, result.fused, result.mask)
    far = cv2.dilate(result.mask, np.ones((129, 129))) == 0
    assert heat[result.mask > 0].mean() > 3 * heat[far].mean()
    assert not score_cam(network, result.fused, 0 * result.mask).any()


def test_explain_draws_score_cam_without_thermal(command, folder, tmp_path):
    (tmp_path / "rgb").mkdir()
    write_image(tmp_path / "rgb/strip.png", read_image(folder / "rgb/000000.png")[200:300])
    assert "Drew strip" in command(
        "explain", tmp_path, "--score-cam", "--out", tmp_path / "cam.png"
    )
    assert read_image(tmp_path / "cam.png").shape[1] == 1920


def test_score_cam_without_torch_says_what_to_install(command, folder, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "crack_inspect_ros.learning.score_cam")
    printed = command("explain", folder, "--score-cam", "--out", tmp_path / "cam.png", status=1)
    assert "pip install '.[train]'" in printed
