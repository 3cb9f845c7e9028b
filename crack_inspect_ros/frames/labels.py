"""True masks: the files in a folder's mask/, named as the frames are."""

from pathlib import Path

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.files import read_image
from crack_inspect_ros.frames.folder import by_stem
from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.frames.geometry import Array, Size


class Labels:
    def __init__(self, folder: Path) -> None:
        self._folder = folder / "mask"
        self._files = by_stem(self._folder)

    def read(self, name: str, size: Size) -> Array:
        """Boolean, true on cracks, whether the file holds 0 and 255 or 0 and 1."""
        if name not in self._files:
            raise InspectError(f"The frame {name} has no label. Add {self._folder / name}.png.")
        mask = Frame(read_image(self._files[name]))
        if mask.size != size:
            raise InspectError(
                f"{self._files[name]} is {mask.size[0]}×{mask.size[1]} but its image is "
                f"{size[0]}×{size[1]}. Save it at the image's size."
            )
        return mask.grey > mask.grey.max() / 2
