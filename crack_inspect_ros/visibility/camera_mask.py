"""A user's picture of what is fixed to the camera: black to leave out, and white to inspect."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.geometry import Array, Size, same_shape
from crack_inspect_ros.frames.visibility import grid_of, grown


class CameraMask:
    def __init__(self, name: str) -> None:
        self._name = name
        try:
            with Image.open(Path(name).expanduser()) as file:
                picture = (ImageOps.exif_transpose(file) or file).convert("RGBA")
        except (OSError, Image.DecompressionBombError) as error:
            raise InspectError(
                f"Cannot read the camera mask {name} as an image: {error}."
            ) from error
        paper = Image.new("RGBA", picture.size, "white")
        grey = np.array(Image.alpha_composite(paper, picture).convert("L"))
        grey = grey * np.uint8(255) if grey.max() == 1 else grey  # as a program saves booleans
        if ((grey > 55) & (grey < 200)).mean() > 0.1 or grey.max() < 200:
            raise InspectError(
                f"The camera mask {name} must be white where the surface shows, and black on what "
                "is to be left out. It is grey, coloured or all black."
            )
        self.size: Size = picture.size
        self._black = (grey < 128).astype(np.float32)
        self._cells: tuple[Size, Array] | None = None

    def cells(self, size: Size) -> Array:
        """Those that it leaves out of a frame of that size."""
        if not same_shape(self.size, size):
            raise InspectError(
                "The camera mask {} is {}×{}, and a frame is {}×{}. Give it the frames' "
                "shape.".format(self._name, *self.size, *size)
            )
        if not self._cells or self._cells[0] != size:
            share = cv2.resize(self._black, grid_of(size), interpolation=cv2.INTER_AREA)
            self._cells = size, grown(share > 0.05, 1)
        return self._cells[1]
