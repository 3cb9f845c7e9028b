import json
import shutil

import numpy as np
import pytest
import torch

from crack_inspect_ros.cli.arguments import parser
from crack_inspect_ros.cli.train import recipe_of
from crack_inspect_ros.frames.files import read_image, write_image
from crack_inspect_ros.inference.model import load_model
from crack_inspect_ros.inference.terms import RESEARCH
from crack_inspect_ros.learning import fit
from crack_inspect_ros.learning.batches import Batches
from crack_inspect_ros.learning.metrics import count
from crack_inspect_ros.learning.optimiser import ConvMuon
from crack_inspect_ros.learning.recipe import Recipe
from crack_inspect_ros.learning.sets import load_sets
from crack_inspect_ros.learning.validate import Record, kept
from crack_inspect_ros.weights import load_weights

BRIEF = ("--simulated", 0, "--crop", 64, "--batch", 2)
TINY = (*BRIEF, "--width", 8, "--steps", 4)


@pytest.fixture
def data(folder, tmp_path):
    for split in ("train", "val"):
        shutil.copytree(
            folder, tmp_path / "set" / split, ignore=shutil.ignore_patterns("*[123].png")
        )
    return tmp_path / "set"


def weights(run):
    return torch.load(run / "checkpoint.ckpt", weights_only=True)["state_dict"]


def test_the_published_recipe_goes_from_training_to_masks(command, data, tmp_path):
    command(
        "train",
        data,
        *BRIEF,
        "--preset",
        "paper",
        "--width",
        2,
        "--epochs",
        5,
        "--out",
        tmp_path / "run",
    )
    export = ("export", tmp_path / "run/best.safetensors", "--out", tmp_path / "model.onnx")
    command(*export)
    for backend in ("onnxruntime", "torch"):
        out = tmp_path / backend
        command(
            "run",
            data / "val",
            "--out",
            out,
            "--model",
            export[-1],
            "--set",
            f"inference.backend={backend}",
        )
        model = json.loads((out / "run.json").read_bytes())["model"]
        assert (model["fusion"], model["origin"]["recipe"]["steps"]) == ("paper", 3)
        assert (out / "masks/000000.png").exists()
    assert "exists" in command(*export, status=1)


def test_from_a_bag_through_corrected_labels_to_a_tuned_model(command, bag, tmp_path):
    assert "labelme: 4" in command("run", bag, "--out", tmp_path / "site", "--labelme-every", 5)
    files = sorted((tmp_path / "site/labelme").glob("*.json"))
    assert read_image(files[0].with_suffix(".jpg")).mean() > 90
    for path in files:  # as LabelMe would save it on Windows
        document = json.loads(path.read_bytes())
        document["shapes"].append(
            {"label": "crack", "points": [[0, 0], [9, 9]], "shape_type": "linestrip"}
        )
        path.write_text(json.dumps(document | {"imagePath": ".\\" + document["imagePath"]}))
    run, model = tmp_path / "run", tmp_path / "site.onnx"
    printed = command("train", tmp_path / "site", *BRIEF, "--steps", 2, "--out", run)
    assert "step 2 of 2" in printed
    assert read_image(run / "curves.png").std() > 10
    start = json.loads((run / "log.jsonl").read_text().splitlines()[0])
    assert start["step"] == 0
    assert min(start["validation"].values()) > 0.9  # it began as the model that made the labels
    command("export", run / "best.safetensors", "--out", model)
    assert "start" in load_weights(model.with_suffix(".safetensors"))[1]["origin"]
    command(
        "evaluate",
        tmp_path / "site",
        "--model",
        model,
        "--test-of",
        run,
        "--out",
        tmp_path / "scores",
    )
    (scores,) = json.loads((tmp_path / "scores/scores.json").read_bytes())["sources"]
    assert (scores["frames"], scores["miou"] > 0.9) == (1, True)
    about = json.loads((run / "train.json").read_bytes())
    about["recipe"]["start"] = "simulated"
    (run / "train.json").write_text(json.dumps(about))
    before, named = (
        command("evaluate", tmp_path / "site", "--test-of", run, *words)
        for words in ((), ("--model", "simulated"))
    )
    assert before == f"Scoring simulated, which that run started from.\n{named}"
    assert "only 1 test frames" in before
    assert "not the --out" in command("evaluate", bag, "--test-of", run, status=1)


def test_the_second_look_is_tuned_on_a_site_and_keeps_its_terms(command, data, tmp_path):
    run, model = tmp_path / "run", tmp_path / "look.onnx"
    words = ("train", data, *BRIEF, "--start", "open-second-look", "--steps", 2, "--out", run)
    assert "Add --preset second-look" in command(*words, status=1)
    command(*words, "--preset", "second-look", "--validations", 1, "--terms", "Ask the owner.")
    assert "--second-look" in command("export", run / "best.safetensors", "--out", model)
    printed = command(
        "run", data / "val", "--model=open", "--second-look", model, "--out", run / "a"
    )
    assert all(
        each in printed for each in ("open and look: Paid work is allowed", "Ask the owner.")
    )
    assert "Cracks: 0" not in printed
    assert load_model(model, None).threshold == load_model("open-second-look", None).threshold


def test_a_teacher_labels_pictures_and_passes_on_its_terms(command, data, flight, tmp_path):
    (pictures := tmp_path / "pictures").mkdir()
    write_image(pictures / "cracked.png", flight.rgb(0).pixels)
    write_image(pictures / "bare.png", np.full((200, 200), 99, np.uint8))
    more = {"unlabelled": (str(pictures),), "teacher": "default-second-look"}
    (sample,) = load_sets(Recipe(data=(str(data),), simulated=0, **more)).training[1].samples
    assert count(sample.target > 0, flight.mask(0) > 0).centreline_f1 > 0.8
    words = ("train", data, *TINY, "--unlabelled", pictures, "--out", tmp_path / "run")
    assert "go together" in command(*words, status=1)
    command(*words, "--teacher", more["teacher"], "--sound", pictures, "--validations", 1)
    assert RESEARCH in load_weights(tmp_path / "run/best.safetensors")[1]["terms"]


def test_a_run_of_release_0_3_resumes_though_its_start_has_changed(command, data, tmp_path):
    start, run = tmp_path / "start.safetensors", tmp_path / "run"
    shutil.copy(load_model("simulated").weights_path, start)
    words = ("train", data, *BRIEF, "--start", start, "--steps", 2, "--out", run)
    command(*words)
    about, before = json.loads((run / "train.json").read_bytes()), weights(run)
    for key in ("sound", "unlabelled", "teacher", "terms", "depth", "marks_of", "validations"):
        del about["recipe"][key]
    (run / "train.json").write_text(json.dumps(about | {"format": 1, "labels_crc": 0}))
    shutil.copy(load_model("default").weights_path, start)
    command(*words)
    assert all(before[name].equal(value) for name, value in weights(run).items())


def test_an_interrupted_run_resumes_to_the_same_weights(command, data, tmp_path, monkeypatch):
    command("train", data, *TINY, "--out", tmp_path / "whole")
    batch, parts = Batches.__getitem__, ("train", data, *TINY, "--out", tmp_path / "parts")

    def interrupted(self, step):
        if step == 2:
            raise KeyboardInterrupt
        return batch(self, step)

    with monkeypatch.context() as patched:
        patched.setattr(Batches, "__getitem__", interrupted)
        command(*parts, status=130)
    assert "another seed" in command(*parts, "--seed", 1, status=1)
    assert "step 1 of" not in command(*parts)
    whole, resumed = weights(tmp_path / "whole"), weights(tmp_path / "parts")
    assert all(whole[name].equal(resumed[name]) for name in whole)
    assert (tmp_path / "whole/log.jsonl").read_text() == (tmp_path / "parts/log.jsonl").read_text()
    assert "Kept step" in command(*parts)
    write_image(data / "train/mask/000000.png", np.zeros((512, 640), np.uint8))
    assert "labels have changed" in command(*parts, status=1)


def test_several_devices_learn_from_different_crops(command, data, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    for devices in (1, 2):
        monkeypatch.setattr(
            fit, "_hardware", lambda n=devices: {"accelerator": "cpu", "devices": n}
        )
        words = ("--validations", 1, "--out", tmp_path / f"{devices}")
        assert "Kept step 4" in command("train", data, *TINY, *words)
    one, two = (load_weights(tmp_path / name / "best.safetensors")[0].head.weight for name in "12")
    assert 1e-4 < (one - two).abs().max() < 0.1


def test_muon_moves_the_kernels_themselves():
    torch.manual_seed(0)
    conv, x = (
        torch.nn.Conv2d(8, 8, 3, bias=True).to(memory_format=torch.channels_last),
        torch.randn(4, 8, 9, 9),
    )
    optimiser, before = ConvMuon(conv.parameters(), 0), conv(x).square().mean()
    optimiser.param_groups[0]["lr"] = 0.01
    for _ in range(40):
        optimiser.zero_grad()
        optimiser.step(lambda: conv(x).square().mean().backward())
    assert conv(x).square().mean() < before / 10


@pytest.mark.parametrize(
    ("words", "start", "steps"),
    [
        ("site", "default", 2000),
        ("site --start simulated", "simulated", 2000),
        ("site --start random", "random", 36_000),
        ("site --fusion paper", "random", 36_000),
        ("--steps 5", "random", 5),
    ],
)
def test_where_a_run_starts(words, start, steps):
    recipe = recipe_of(parser().parse_args(["train", *words.split(), "--out", "run"]))
    assert (recipe.start, recipe.steps) == (start, steps)


@pytest.mark.parametrize(("scores", "step"), [((0.7, 0.8, 0.799, 0.79), 2), ((0.8, 0.799), 0)])
def test_the_latest_weights_that_are_about_as_good_are_kept_but_never_worse_ones(scores, step):
    assert kept([Record(at, 0.4, {"site": score}) for at, score in enumerate(scores)]).step == step
