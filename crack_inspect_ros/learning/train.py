"""The training loop: seeded, checkpointed, and resumable."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor
from torch.optim.swa_utils import AveragedModel
from tqdm import tqdm

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.files import new_folder
from crack_inspect_ros.fusion.methods import FUSIONS
from crack_inspect_ros.learning.augment import training_crop
from crack_inspect_ros.learning.loss import crack_loss
from crack_inspect_ros.learning.recipe import PRESETS, Recipe
from crack_inspect_ros.learning.samples import (
    FIRST_TRAINING_SEED,
    SampleSet,
    load_set,
    simulated_set,
)
from crack_inspect_ros.learning.validate import validate
from crack_inspect_ros.lfdt_net import Architecture, LFDTNet, save_weights

CHECKPOINT_STEPS = 500
VALIDATIONS = 10


def build_network(recipe: Recipe) -> LFDTNet:
    options = dict(PRESETS[recipe.preset])
    if recipe.width:
        options["widths"] = [w * recipe.width // options["widths"][0] for w in options["widths"]]
    return LFDTNet(Architecture(channels=FUSIONS[recipe.fusion].channels, **options))


def train(recipe: Recipe, out: Path, compile_network: bool = False) -> Path:
    """Train, or carry on from `out`'s checkpoint. Returns the weights that validated best."""
    checkpoint, best_path = out / "checkpoint.pt", out / "best.safetensors"
    saved = _saved_state(checkpoint, recipe)
    training, validation = _load_sets(recipe)
    if not saved:
        new_folder(out)

    torch.manual_seed(recipe.seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network = build_network(recipe).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    torch.nn.init.constant_(network.head.bias, -3)  # cracks are rare
    averaged = AveragedModel(network, avg_fn=_moving_average, use_buffers=True)
    average = cast(LFDTNet, averaged.module)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=1e-2, fused=True)
    parts = {"network": network, "averaged": averaged, "optimiser": optimiser}
    for name in parts.keys() & saved.keys():
        parts[name].load_state_dict(saved[name])
    done, best = saved.get("step", 0), saved.get("best", -1.0)
    forward = torch.compile(network) if compile_network else network
    loss_of = torch.compile(crack_loss) if compile_network else crack_loss

    steps = tqdm(range(done + 1, recipe.steps + 1), initial=done, total=recipe.steps, disable=None)
    for step in steps:
        optimiser.param_groups[0]["lr"] = _learning_rate(step, recipe)
        fused, target, trust = (part.to(device) for part in _batch(training, recipe, step))
        with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
            logits = forward(fused)
        loss = loss_of(logits.float(), target[:, None], trust[:, None])
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        averaged.update_parameters(network)

        validating = step % math.ceil(recipe.steps / VALIDATIONS) == 0 or step == recipe.steps
        if validating:
            threshold, scores = validate(average, FUSIONS[recipe.fusion], validation)
            record = {"step": step, "threshold": threshold, "validation": scores}
            with (out / "log.jsonl").open("a", encoding="utf-8") as log:
                print(json.dumps(record), file=log)
            steps.write(f"step {step}: " + ", ".join(f"{k} {v:.3f}" for k, v in scores.items()))
            if (score := float(np.mean(list(scores.values())))) > best:
                best, origin = score, {"recipe": asdict(recipe), **record}
                facts = {"fusion": recipe.fusion, "threshold": threshold, "origin": origin}
                save_weights(average, best_path, **facts)
        if validating or step == 1 or step % CHECKPOINT_STEPS == 0:
            state = {name: part.state_dict() for name, part in parts.items()}
            progress = {"step": step, "best": best, "recipe": asdict(recipe)}
            torch.save(state | progress, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
    return best_path


def _saved_state(checkpoint: Path, recipe: Recipe) -> dict[str, Any]:
    if not checkpoint.exists():
        return {}
    saved: dict[str, Any] = torch.load(checkpoint, "cpu", weights_only=True)
    changed = [key for key, value in asdict(recipe).items() if saved["recipe"][key] != value]
    if changed:
        raise InspectError(
            f"{checkpoint.parent} holds a run with another {', '.join(changed)}. "
            "Repeat its options to resume it, or name a new folder."
        )
    return saved


def _load_sets(recipe: Recipe) -> tuple[list[SampleSet], list[SampleSet]]:
    training, validation = [], {}
    for name in (*recipe.data, *recipe.coarse):
        folder, coarse = Path(name), name in recipe.coarse
        training.append(load_set(folder / "train", coarse))
        if (folder / "val").is_dir():
            validation[name] = load_set(folder / "val", coarse)
    if recipe.simulated:
        training.append(simulated_set(recipe.simulated))
        validation[""] = simulated_set(recipe.simulated // 25 + 1, 2 * FIRST_TRAINING_SEED)
    if not validation:
        raise InspectError("Nothing to validate on. Give a folder with val/, or --simulated 1000.")
    return training, list(validation.values())


def _batch(sets: list[SampleSet], recipe: Recipe, step: int) -> list[Tensor]:
    """Depends on the seed and the step alone, so a resumed run sees what it would have seen."""
    rng = np.random.default_rng([recipe.seed, step])
    shares = np.sqrt([len(each.samples) for each in sets])  # small sets are not drowned out
    crops = []
    for picks in rng.choice(len(sets), (recipe.batch, 2), p=shares / shares.sum()):
        sample, stranger = (sets[i].samples[rng.integers(len(sets[i].samples))] for i in picks)
        crops.append(training_crop(rng, sample, stranger, FUSIONS[recipe.fusion], recipe.crop))
    return [torch.from_numpy(np.stack(part)) for part in zip(*crops, strict=True)]


def _learning_rate(step: int, recipe: Recipe) -> float:
    warm_up = min(1.0, step / (1 + 0.02 * recipe.steps))
    return recipe.learning_rate * warm_up * (1 + math.cos(math.pi * step / (recipe.steps + 1))) / 2


def _moving_average(average: Tensor, latest: Tensor, count: Tensor | int) -> Tensor:
    return average + (latest - average) * max(0.002, 9 / (10 + int(count)))


def _has_bfloat16(device: torch.device) -> bool:
    """Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()
