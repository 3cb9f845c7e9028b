"""The fusions by name. A model file says which one it was trained on."""

from collections.abc import Callable
from dataclasses import dataclass

from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.fusion.channels import fuse_channels
from crack_inspect_ros.fusion.paper import fuse_paper
from crack_inspect_ros.fusion.warp import Warp


@dataclass(frozen=True)
class Fusion:
    """`fuse(visible, thermal, warp)` takes None for a camera that is left out."""

    fuse: Callable[[Array | None, Array | None, Warp], Array]
    channels: int


FUSIONS = {"channels": Fusion(fuse_channels, 2), "paper": Fusion(fuse_paper, 1)}
