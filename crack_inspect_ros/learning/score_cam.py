"""Score-CAM (Wang et al., 2020) at the deepest encoder layer, for a mask rather than a class."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from crack_inspect_ros.figures import page, panel, panel_size
from crack_inspect_ros.frames.geometry import Array, size_of
from crack_inspect_ros.fusion.channels import NEUTRAL
from crack_inspect_ros.inference.model import STRIDE
from crack_inspect_ros.inference.tiling import padded
from crack_inspect_ros.lfdt_net import LFDTNet

WINDOW_PX = 768
"""Each channel costs a pass through the network, so a large frame is explained in part."""


@torch.inference_mode()
def score_cam(network: LFDTNet, fused: Array, mask: Array) -> Array:
    """H×W from 0 to 1: the places that the network needs to see to mark `mask`.

    Each channel's activation, scaled to 0 to 1, fades the input. Its weight is by how much more
    than an even fading it keeps up the mask's logits.
    """
    width, height = size_of(fused)
    if not mask.any():
        return np.zeros((height, width), np.float32)
    whole = torch.from_numpy(padded(fused, (width + -width % STRIDE, height + -height % STRIDE)))
    deepest: list[Tensor] = []
    with network.encoder[-1].cfgm.register_forward_hook(lambda *call: deepest.append(call[-1])):  # type: ignore[union-attr]
        network(whole[None])
    low, high = deepest[0].amin((2, 3), keepdim=True), deepest[0].amax((2, 3), keepdim=True)
    maps = ((deepest[0] - low) / (high - low + 1e-9))[0]

    def enlarged(small: Tensor) -> Tensor:
        return functional.interpolate(small[None, None], whole.shape[:2], mode="bilinear")[0, 0]

    def score(small: Tensor) -> Tensor:
        faded = NEUTRAL + (whole.float() - NEUTRAL) * enlarged(small)[..., None]
        return network(faded[None])[0, 0, :height, :width][torch.from_numpy(mask > 0)].mean()

    scores = torch.stack([score(each) for each in maps])
    levels = torch.linspace(0, 1, 9)
    evenly = np.interp(maps.mean((1, 2)), levels, [score(each.expand(1, 1)) for each in levels])
    heat = enlarged(((scores - torch.from_numpy(evenly).float())[:, None, None] * maps).sum(0))[
        :height, :width
    ]
    heat = functional.relu(heat - heat.median())
    return (heat / (heat.max() + 1e-9)).numpy()


def explain_network(network: LFDTNet, overlay: Array, fused: Array, mask: Array) -> Array:
    """A page of the network's input, its mask and its Score-CAM."""
    cracked = cv2.blur(
        mask[::8, ::8].astype(np.float32), (WINDOW_PX // 8,) * 2, borderType=cv2.BORDER_CONSTANT
    )
    centre = 8 * np.array(np.unravel_index(cracked.argmax(), cracked.shape))
    top, left = np.maximum(
        np.minimum(centre - WINDOW_PX // 2, np.subtract(mask.shape, WINDOW_PX)), 0
    )
    overlay, fused, part = (
        each[top : top + WINDOW_PX, left : left + WINDOW_PX] for each in (overlay, fused, mask)
    )
    title = "Score-CAM at the deepest encoder layer: red is what the mask rests on."
    if not mask.any():
        title = "Nothing is marked in this frame, so Score-CAM has nothing to explain."
    elif part.shape != mask.shape:
        title += f" Its most cracked part, from ({left}, {top})."
    inputs = ("visible input", "thermal input") if fused.shape[2] > 1 else ("input", "input")
    images = (
        fused[..., 0],
        fused[..., 1 % fused.shape[2]],
        overlay,
        heat_map(fused, score_cam(network, fused, part)),
    )
    labelled = zip(images, (*inputs, "mask", "Score-CAM"), strict=True)
    return page(
        title,
        [np.hstack([panel(image, panel_size(size_of(part)), text) for image, text in labelled])],
    )


def heat_map(fused: Array, heat: Array) -> Array:
    colours = cv2.applyColorMap(cv2.convertScaleAbs(heat, alpha=255), cv2.COLORMAP_JET)
    return cv2.addWeighted(cv2.cvtColor(fused[..., 0], cv2.COLOR_GRAY2BGR), 0.6, colours, 0.45, 0)
