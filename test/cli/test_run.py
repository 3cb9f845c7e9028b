import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from crack_inspect_ros.frames.files import read_image, write_image
from crack_inspect_ros.frames.geometry import distance_px
from crack_inspect_ros.learning.metrics import Counts, count


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


@pytest.mark.parametrize("kind", ["bag", "folder"])
def test_every_frame_gets_a_mask_an_overlay_and_a_line(command, request, tmp_path, kind):
    source, total = request.getfixturevalue(kind), Counts()
    command("run", source, "--out", tmp_path)
    for line, truth in zip(
        lines(tmp_path / "frames.jsonl"), lines(source / "truth.jsonl"), strict=True
    ):
        assert (line["name"], line["registration"], line["usable"]) == (
            truth["name"],
            "measured",
            True,
        )
        if line["thermal_stamp_ns"] in (None, truth["thermal_stamp_ns"]):
            assert (
                distance_px(np.array(line["homography"]), np.array(truth["homography"]), (320, 256))
                < 2
            )
        mask = read_image(tmp_path / "masks" / f"{line['name']}.png")
        assert np.unique(mask).tolist() == [0, 255]
        total += count(mask > 0, read_image(source / "mask" / f"{line['name']}.png") > 0)
        overlay = read_image(tmp_path / "overlays" / f"{line['name']}.jpg")
        assert overlay[mask > 0, 2].mean() > 160 > overlay[mask == 0].mean() > 80
    assert total.miou > 0.8
    assert f"{total.miou:.3f}  {total.crack_iou:9.3f}  {total.centreline_f1:13.3f}" in command(
        "evaluate", source
    )
    about = json.loads((tmp_path / "run.json").read_bytes())
    assert (about["format"], about["complete"], about["settings"]["sync.policy"]) == (
        1,
        True,
        "nearest",
    )


def test_a_run_is_repeatable(command, bag, tmp_path):
    for name in "ab":
        command("run", bag, "--out", tmp_path / name)
    assert lines(tmp_path / "a/frames.jsonl") == lines(tmp_path / "b/frames.jsonl")


def test_rgb_alone_with_a_repeated_name_a_blind_frame_and_a_bad_file(command, folder, tmp_path):
    (rgb := tmp_path / "in/rgb").mkdir(parents=True)
    for name in ("a.png", "a.tiff"):
        write_image(rgb / name, read_image(folder / "rgb/000000.png"))
    write_image(rgb / "black.png", np.zeros((100, 130), np.uint8))
    (rgb / "empty.jpg").touch()
    printed = command("run", rgb.parent, "--out", tmp_path / "out")
    found = [
        (line["name"], line["homography"], line["usable"])
        for line in lines(tmp_path / "out/frames.jsonl")
    ]
    assert found == [("a", None, True), ("a_1", None, True), ("black", None, False)]
    assert "Frames inspected: 2 of 4. NOT INSPECTED: 1 too dark, 1 unreadable." in printed


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("missing", "missing does not exist"),
        (".", "folder of images that has rgb/"),
        ("BAG --rgb /cam", "no image topic /cam. The image topics are: /rgb/image_raw"),
        ("BAG --model none.onnx", "Cannot read the model none.onnx"),
        ("BAG --second-look none.onnx", "Cannot read the model none.onnx"),
        ("BAG --rig none.yaml", "Cannot read none.yaml as a rig file"),
        ("BAG --set opacity=1", "Did you mean overlay.opacity"),
        ("BAG --set overlay.opacity", "KEY=VALUE"),
    ],
)
def test_a_mistake_gets_one_message(command, bag, tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    printed = command(
        "run", *(bag if word == "BAG" else word for word in words.split()), "--out", "out", status=1
    )
    assert cause in printed
    assert len(printed.splitlines()) == 1


def test_earlier_results_are_never_touched(command, folder, tmp_path):
    (tmp_path / "frames.jsonl").write_text("mine")
    assert "already holds something" in command("run", folder, "--out", tmp_path, status=1)
    assert (tmp_path / "frames.jsonl").read_text() == "mine"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_the_finished_frames(folder, tmp_path, number):
    (tmp_path / "rgb").mkdir()
    shutil.copy(folder / "rgb/000000.png", tmp_path)
    for index in range(2000):
        (tmp_path / f"rgb/{index}.png").symlink_to(tmp_path / "000000.png")
    out = tmp_path / "out"
    words = [sys.executable, "-m", "crack_inspect_ros.cli", "run", tmp_path, "--out", out]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (out / "masks/2.png").exists():
            time.sleep(0.02)
        process.send_signal(number)
        printed = process.communicate(timeout=30)[1]
    assert (process.returncode, printed.splitlines()[-1]) == (130, "Stopped.")
    assert "Traceback" not in printed
    assert {line["name"] for line in lines(out / "frames.jsonl")} == {
        path.stem for path in out.glob("masks/*")
    }
    assert json.loads((out / "run.json").read_bytes())["complete"] is False


def test_a_bag_with_only_a_thermal_camera_runs_on_that(command, bag, tmp_path):
    convert = [sys.executable, "-m", "rosbags.convert", "--src", bag, "--dst", tmp_path / "bag"]
    subprocess.run([*convert, "--include-topic", "/thermal/image_raw"], check=True)
    assert "seen by thermal alone" in command("run", tmp_path / "bag", "--out", tmp_path / "out")
    first = max(lines(tmp_path / "out/frames.jsonl"), key=lambda line: line["crack_pixels"])
    assert (first["cameras"], first["crack_pixels"] > 100) == (["thermal"], True)
    assert read_image(tmp_path / f"out/masks/{first['name']}.png").shape == (256, 320)


def test_a_full_disk_keeps_the_finished_frames(command, folder, tmp_path, monkeypatch):
    write_bytes = Path.write_bytes

    def filling(path, data):
        write_bytes(Path("/dev/full") if path.stem >= "000002" else path, data)

    monkeypatch.setattr(Path, "write_bytes", filling)
    assert "No space left" in command("run", folder, "--out", tmp_path, status=1)
    assert [line["name"] for line in lines(tmp_path / "frames.jsonl")] == ["000000", "000001"]
    assert not json.loads((tmp_path / "run.json").read_bytes())["complete"]
