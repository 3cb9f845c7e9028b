"""What is true of a folder's frames: masks in mask/, or LabelMe files, named as the frames are."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crack_inspect_ros.errors import BadFrameError
from crack_inspect_ros.frames.files import listed, read_image
from crack_inspect_ros.frames.folder import by_stem
from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.frames.geometry import Array, Size
from crack_inspect_ros.frames.labelme import LabelMe


@dataclass(frozen=True)
class Label:
    """Boolean images."""

    mask: Array
    rough: Array
    """Where the label says only that a crack runs here, not how wide it is."""


class Labels:
    def __init__(self, folder: Path, names: Collection[str] = ()) -> None:
        """`names` are the LabelMe labels that mean crack."""
        self._folder, self._names = folder, names
        self._files = {stem: [path] for stem, path in by_stem(folder / "mask").items()}
        for place in ("", "labelme", "rgb", "mask"):
            for path in listed(folder / place, {".json"}):
                self._files.setdefault(path.stem, []).append(path)

    def read(self, name: str, size: Size) -> Label:
        if name not in self._files:
            raise BadFrameError(
                f"The frame {name} has no label. Add {self._folder / 'mask' / name}.png, or a "
                "LabelMe file of that name."
            )
        path, *others = self._files[name]
        if others:
            raise BadFrameError(f"Both {path} and {others[0]} label {name}. Keep only one.")
        if path.suffix.lower() == ".json":
            return Label(*LabelMe(path).drawn(size, self._names))
        mask = _read_mask(path, size)
        return Label(mask, np.zeros_like(mask))


def _read_mask(path: Path, size: Size) -> Array:
    """Whether the file holds 0 and 255 or 0 and 1."""
    image = Frame(read_image(path))
    if image.size != size:
        raise BadFrameError(
            f"{path} is {image.size[0]}×{image.size[1]} but its image is {size[0]}×{size[1]}. "
            "Save it at the image's size."
        )
    mask = image.grey > image.grey.max() / 2
    faint = np.unique(image.grey[~mask & (image.grey > 0)])
    if faint.size and faint.size < 8 and faint[0] > image.grey.max() / 10:
        raise BadFrameError(
            f"{path} has several classes. Save it as 255 on cracks and 0 elsewhere."
        )
    if mask.mean() > 0.75:
        raise BadFrameError(f"{path} is mostly white. Save it as 255 on cracks and 0 elsewhere.")
    return mask
