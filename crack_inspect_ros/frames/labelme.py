"""LabelMe files: a picture and the shapes drawn on it."""

import base64
import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageDraw

from crack_inspect_ros.errors import BadFrameError
from crack_inspect_ros.frames.files import decode_file, read_image, write_image
from crack_inspect_ros.frames.geometry import Array, Size, size_of

CRACK, HOLE = "crack", "_background_"
LINE_PX, BAND_PX = 3, 11
"""A line strip has no width. It is scored as the first, and its crack sought within the second."""


class LabelMe:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._reading():
            self._document = json.loads(path.read_bytes())
            self._shapes = list(self._document["shapes"])

    def picture_path(self) -> Path:
        """Where the file says, even if it was saved on Windows, or else beside it."""
        with self._reading():
            stated = PureWindowsPath(self._document["imagePath"])
        path = self.path.parent / stated.as_posix()
        return path if path.is_file() else self.path.parent / stated.name

    def picture(self) -> Array:
        """The embedded one if there is one, as LabelMe shows it."""
        with self._reading():
            if embedded := self._document.get("imageData"):
                return decode_file(base64.b64decode(embedded))
        if not self.picture_path().is_file():
            raise BadFrameError(
                f"{self.path} is for the picture {self._document['imagePath']}, which is missing. "
                "Put it beside that file."
            )
        return read_image(self.picture_path())

    def drawn(self, size: Size, names: Collection[str]) -> tuple[Array, Array]:
        """Boolean images of the cracks, and of the bands around those that are only lines.

        `names` are the labels that mean crack. With none, a label that is not "crack" is refused.
        """
        wanted = {name.strip().casefold() for name in names or [CRACK]}
        areas, lines, bands = layers = [Image.new("1", size) for _ in range(3)]
        with self._reading():
            stated = [self._document.get(key) for key in ("imageWidth", "imageHeight")]
            if all(stated) and tuple(map(int, stated)) != size:
                raise BadFrameError(
                    f"it was drawn on {stated[0]}×{stated[1]} pixels, but its picture has "
                    f"{size[0]}×{size[1]}"
                )
            for shape in self._shapes:
                label = shape["label"].strip().casefold()
                if label in wanted:
                    _draw(shape, areas, lines, bands)
                elif label == HOLE:
                    _draw(shape, *(hole := [Image.new("1", size) for _ in layers]))
                    for layer in layers:
                        layer.paste(0, mask=hole[0])
                elif not names:
                    raise BadFrameError(
                        f"it has a shape labelled {shape['label']!r}. Rename that to {CRACK}, or "
                        "give --label for each label that means a crack"
                    )
        return np.array(areas) | np.array(lines), np.array(bands) & ~np.array(areas)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except BadFrameError as error:
            raise BadFrameError(f"Cannot use {self.path}: {error}.") from error
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise BadFrameError(
                f"{self.path} is not a LabelMe file ({cause}). Save it again in LabelMe."
            ) from error


def _draw(
    shape: dict[str, Any], areas: Image.Image, lines: Image.Image, bands: Image.Image
) -> None:
    kind = shape.get("shape_type") or "polygon"
    points = [(float(x), float(y)) for x, y in shape["points"]]
    if not (np.abs(points) < 2 * max(areas.size)).all():
        raise BadFrameError(f"a {kind} has a point far outside the picture")
    if kind not in ("polygon", "linestrip", "line", "mask"):
        raise BadFrameError(f"a {kind} does not outline a crack. Draw a polygon or a line strip")
    if len(points) < (3 if kind == "polygon" else 2):
        raise BadFrameError(f"a {kind} has too few points")
    if kind == "polygon":
        ImageDraw.Draw(areas).polygon(points, fill=1, outline=1)
    elif kind == "mask":
        piece = np.atleast_3d(decode_file(base64.b64decode(shape["mask"]))).any(2)
        areas.paste(1, (int(points[0][0]), int(points[0][1])), Image.fromarray(piece))
    else:
        for layer, width_px in ((lines, LINE_PX), (bands, BAND_PX)):
            ImageDraw.Draw(layer).line(points, 1, width_px, "curve")


def write_labelme(path: Path, picture: Array, mask: Array) -> None:
    """The mask as polygons, and the picture beside them."""
    write_image(path.with_suffix(".jpg"), picture)
    width, height = size_of(picture)
    document: dict[str, Any] = {
        "version": "5.5.0",
        "flags": {},
        "shapes": list(_polygons(mask)),
        "imagePath": path.with_suffix(".jpg").name,
        "imageData": None,
        "imageHeight": height,
        "imageWidth": width,
    }
    path.write_text(json.dumps(document) + "\n", encoding="utf-8")


def _polygons(mask: Array) -> Iterator[dict[str, Any]]:
    """Outlines, then the holes in them, then the cracks in those, since polygons have no holes."""
    region, label = (mask > 0).astype(np.uint8), CRACK
    while region.any():
        outlines = cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        for outline in outlines:
            if max(cv2.boundingRect(outline)[2:]) < 3:
                continue  # too small to pick up
            few = cv2.approxPolyDP(outline, 0.7, closed=True)[:, 0]  # few enough to drag about
            yield {
                "label": label,
                "points": np.resize(few, (max(len(few), 3), 2)).astype(float).tolist(),
                "group_id": None,
                "description": "model-labelled",
                "shape_type": "polygon",
                "flags": {},
            }
        region = cv2.drawContours(region.copy(), outlines, -1, (1,), cv2.FILLED) - region
        label = HOLE if label == CRACK else CRACK
