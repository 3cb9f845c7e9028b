"""The cameras' own pixels, kept beside a LabelMe file, whose picture is brightened for people."""

from pathlib import Path
from zipfile import BadZipFile
from zlib import error as zlib_error

import numpy as np

from crack_inspect_ros.errors import BadFrameError
from crack_inspect_ros.frames.frame import Frame, Pair

ORIGINALS_FORMAT = 1
SUFFIX = ".npz"
"""Not an image format, or LabelMe would offer these for labelling too."""


def write_originals(path: Path, pair: Pair) -> None:
    arrays = {"format": np.array(ORIGINALS_FORMAT), "rgb": pair.rgb.pixels}
    if pair.thermal and pair.rgb_from_thermal is not None:
        arrays |= {"thermal": pair.thermal.pixels, "rgb_from_thermal": pair.rgb_from_thermal}
    np.savez(path, **arrays)  # type: ignore[arg-type]


def read_originals(path: Path) -> Pair:
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            if arrays["format"] > ORIGINALS_FORMAT:
                raise BadFrameError(f"{path} is from a newer release. Upgrade crack_inspect_ros.")
            return Pair(
                Frame(arrays["rgb"]),
                Frame(arrays["thermal"]) if "thermal" in arrays else None,
                path.stem,
                rgb_from_thermal=arrays.get("rgb_from_thermal"),
            )
    except (BadZipFile, zlib_error, ValueError, KeyError, EOFError) as error:
        raise BadFrameError(f"{path} is damaged. Remove it to use the picture alone.") from error
