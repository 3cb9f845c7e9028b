"""Either network's weights, as safetensors whose metadata rebuild it."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.lfdt_net import Architecture, LFDTNet
from crack_inspect_ros.second_look_net import Backbone, SecondLookNet

WEIGHTS_FORMAT = 2
Network = LFDTNet | SecondLookNet


def save_weights(network: Network, path: Path, **facts: Any) -> None:
    """`facts` are stored with them. A second look's matrices are halved to FP16."""
    second_look = isinstance(network, SecondLookNet)
    facts |= {
        "format": WEIGHTS_FORMAT,
        "architecture": asdict(network.architecture),
        "role": "second look" if second_look else "masks",
    }
    tensors = {
        name: (value.half() if second_look and value.ndim > 1 else value).cpu().contiguous()
        for name, value in network.state_dict().items()
    }
    save_file(tensors, path, {"crack_inspect": json.dumps(facts)})


def load_weights(path: Path) -> tuple[Network, dict[str, Any]]:
    """The network, ready to run, and the facts stored with it."""
    try:
        with safe_open(path, "pt") as file:
            facts = json.loads((file.metadata() or {})["crack_inspect"])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError, KeyError) as error:
        raise InspectError(
            f"Cannot read weights from {path} ({error}). "
            "Use a .safetensors file from `crack-inspect train` or `export`."
        ) from error
    if facts.pop("format") > WEIGHTS_FORMAT:
        raise InspectError(f"{path} is from a newer release. Upgrade crack_inspect_ros.")
    design = facts.pop("architecture")
    network = (
        SecondLookNet(Backbone(**design))
        if facts.get("role") == "second look"
        else LFDTNet(Architecture(**design))
    )
    network.load_state_dict(tensors)
    return network.eval(), facts
