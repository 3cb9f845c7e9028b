import json
import shutil

import numpy as np
import pytest

from crack_inspect_ros.learning import train
from crack_inspect_ros.learning.samples import tighten
from crack_inspect_ros.lfdt_net import load_weights

TINY = ("--simulated", 0, "--width", 2, "--crop", 64, "--batch", 2, "--steps", 4)


@pytest.fixture
def data(folder, tmp_path):
    for split in ("train", "val"):
        shutil.copytree(
            folder, tmp_path / "set" / split, ignore=shutil.ignore_patterns("*[123].png")
        )
    return tmp_path / "set"


def test_the_published_network_and_fusion_go_from_training_to_masks(command, data, tmp_path):
    command(
        "train", data, *TINY, "--preset", "paper", "--fusion", "paper", "--out", tmp_path / "run"
    )
    command("export", tmp_path / "run/best.safetensors", "--out", tmp_path / "model.onnx")
    for backend in ("onnxruntime", "torch"):
        out = tmp_path / backend
        command(
            "run",
            data / "val",
            "--out",
            out,
            "--model",
            tmp_path / "model.onnx",
            "--set",
            f"inference.backend={backend}",
        )
        assert json.loads((out / "run.json").read_bytes())["model"]["fusion"] == "paper"
        assert (out / "masks/000000.png").exists()
    assert "exists" in command(
        "export", tmp_path / "run/best.safetensors", "--out", tmp_path / "model.onnx", status=1
    )


def test_an_interrupted_run_resumes_to_the_same_weights(command, data, tmp_path, monkeypatch):
    monkeypatch.setattr(train, "VALIDATIONS", 1)
    command("train", data, *TINY, "--out", tmp_path / "whole")
    batch = train._batch

    def interrupted(sets, recipe, step):
        if step == 3:
            raise KeyboardInterrupt
        return batch(sets, recipe, step)

    with monkeypatch.context() as patched:
        patched.setattr(train, "_batch", interrupted)
        command("train", data, *TINY, "--out", tmp_path / "parts", status=130)
    assert "another seed" in command(
        "train", data, *TINY, "--seed", 1, "--out", tmp_path / "parts", status=1
    )
    command("train", data, *TINY, "--out", tmp_path / "parts")
    whole, parts = (
        load_weights(tmp_path / name / "best.safetensors")[0].state_dict()
        for name in ("whole", "parts")
    )
    assert all(whole[name].equal(parts[name]) for name in whole)


def test_a_missing_label_is_named_before_training(command, data, tmp_path):
    (data / "train/mask/000000.png").unlink()
    assert "000000 has no label" in command(
        "train", data, *TINY, "--out", tmp_path / "run", status=1
    )


def test_a_wide_label_is_tightened_to_its_crack():
    grey, label = np.full((64, 64), 100, np.float32), np.zeros((64, 64), bool)
    grey[30:33], label[20:44] = 40, True
    target, trust = tighten(grey, label)
    assert target[30:33].all()
    assert not target[:28].any()
    assert (trust[~label] == 1).all()
    assert (trust[label & ~target] < 0.2).all()
