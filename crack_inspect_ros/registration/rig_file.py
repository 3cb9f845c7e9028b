"""A rig as a YAML file."""

import textwrap
from pathlib import Path
from typing import Any

import numpy as np

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.geometry import Array, Size, centre_of, corners, project
from crack_inspect_ros.frames.yaml_files import (
    calibration_of,
    lens_from_calibration,
    read_yaml,
    write_yaml,
)
from crack_inspect_ros.registration.rig import Rig

RIG_FORMAT = 1
_KEYS = {"format", "rgb_from_thermal", "range_m", "parallax_px_m"}
_KEYS |= {f"{camera}_{fact}" for camera in ("rgb", "thermal") for fact in ("size", "lens")}
_HEADING = """\
# A crack_inspect rig.
{description}
# rgb_from_thermal maps thermal to RGB pixels, (0, 0) being the centre of the top-left one.
# For a camera that has a lens below, they are its undistorted pixels. Sizes are width, height.
"""


def save_rig(rig: Rig, path: Path) -> None:
    """It never replaces a file."""
    content: dict[str, Any] = {
        "format": RIG_FORMAT,
        "rgb_size": list(rig.rgb_size),
        "thermal_size": list(rig.thermal_size),
        "rgb_from_thermal": [
            [float(f"{each:.7g}") for each in row] for row in rig.rgb_from_thermal
        ],
    }
    if rig.range_m and rig.parallax_px_m is not None:
        content |= {
            "range_m": round(rig.range_m, 4),
            "parallax_px_m": rig.parallax_px_m.round(2).tolist(),
        }
    for key, lens in (("rgb_lens", rig.rgb_lens), ("thermal_lens", rig.thermal_lens)):
        if lens:
            content[key] = calibration_of(lens)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(
            _HEADING.format(description=textwrap.indent(textwrap.fill(describe(rig), 96), "# "))
        )
        write_yaml(content, file)


def load_rig(path: str | Path) -> Rig:
    return read_yaml(Path(path).expanduser(), "a rig file", _interpret)


def describe(rig: Rig) -> str:
    """The mounting, in words that a person can check against the robot."""
    outline = project(rig.rgb_from_thermal, corners(rig.thermal_size))
    across, down = (-1, 1, 1, -1) @ outline, (-1, -1, 1, 1) @ outline
    mounting = {
        (True, True): "upright",
        (False, False): "upside down",
        (False, True): "mirrored left to right",
        (True, False): "mirrored top to bottom",
    }[across[0] > 0, down[1] > 0]
    x, y = project(rig.rgb_from_thermal, centre_of(rig.thermal_size)[None])[0] - centre_of(
        rig.rgb_size
    )
    return (
        f"The thermal view is {mounting}, {np.hypot(*across) / 2 / rig.rgb_size[0]:.2f} times as "
        "wide as the RGB one, "
        f"rolled {np.degrees(np.arctan(across[1] / (across[0] or 1e-9))):+.1f} degrees and "
        f"({x:+.0f}, {y:+.0f}) px off centre."
    )


def _interpret(content: Any) -> Rig:
    if not isinstance(content, dict):
        raise InspectError("it is not one. Make one with `crack-inspect calibrate`.")
    if int(content["format"]) != RIG_FORMAT:
        raise InspectError(
            f"its format is {content['format']}, not {RIG_FORMAT}. Upgrade crack_inspect_ros."
        )
    if unknown := content.keys() - _KEYS:
        raise InspectError(f"{unknown.pop()!r} is not one of {', '.join(sorted(_KEYS))}.")

    def numbers(key: str, *shape: int) -> Array:
        refusal = InspectError(
            f"{key} must be {' rows of '.join(map(str, shape)) or 1} plain numbers."
        )
        try:
            values = np.array(content[key], float)
        except (TypeError, ValueError):
            raise refusal from None
        if values.shape != shape or not np.isfinite(values).all():
            raise refusal
        return values

    def size(key: str) -> Size:
        width, height = numbers(key, 2).astype(int).tolist()
        if min(width, height) < 1:
            raise InspectError(f"{key} must be a width and a height in pixels.")
        return width, height

    homography, thermal_size = numbers("rgb_from_thermal", 3, 3), size("thermal_size")
    depths = corners(thermal_size) @ homography[2, :2] + homography[2, 2]
    if np.linalg.matrix_rank(homography) < 3 or (depths * depths[0] <= 0).any():
        raise InspectError("rgb_from_thermal folds or flattens the image. Calibrate again.")
    ranged = "range_m" in content or "parallax_px_m" in content
    if ranged and numbers("range_m") <= 0:
        raise InspectError("range_m must be a distance in metres.")
    return Rig(
        homography / homography[2, 2],
        size("rgb_size"),
        thermal_size,
        lens_from_calibration(content["rgb_lens"]) if content.get("rgb_lens") else None,
        lens_from_calibration(content["thermal_lens"]) if content.get("thermal_lens") else None,
        float(numbers("range_m")) if ranged else None,
        numbers("parallax_px_m", 2) if ranged else None,
    )
