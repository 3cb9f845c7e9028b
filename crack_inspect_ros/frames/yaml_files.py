"""YAML that people edit, and ROS's camera calibration format."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO, TypeVar

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.lens import Lens, distorting

T = TypeVar("T")


def read_yaml(path: Path, what: str, interpret: Callable[[Any], T]) -> T:
    """Whatever is wrong with the file, or with what `interpret` needs of it, is one message."""
    try:
        if (content := YAML(typ="safe").load(path.read_bytes())) is None:
            raise InspectError("it is empty.")
        return interpret(content)
    except OSError as error:
        cause = f"{error.strerror}. Check the path."
    except KeyError as error:
        cause = f"it has no {error}."
    except (YAMLError, TypeError, ValueError, InspectError) as error:
        cause = " ".join(str(error).split())
    raise InspectError(f"Cannot read {path} as {what}: {cause}")


def write_yaml(content: dict[str, Any], file: TextIO) -> None:
    """In the order given, with rows of numbers on one line."""
    yaml = YAML(typ="safe")
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.width = 200
    yaml.dump(content, file)


def lens_from_calibration(camera: Any) -> Lens | None:
    return distorting(camera_from_calibration(camera))


def camera_from_calibration(camera: Any) -> Lens | None:
    return Lens.calibrated(
        camera["image_width"],
        camera["image_height"],
        camera["camera_matrix"]["data"],
        camera["distortion_coefficients"]["data"],
        camera["distortion_model"],
    )


def calibration_of(lens: Lens) -> dict[str, Any]:
    return {
        "image_width": lens.size[0],
        "image_height": lens.size[1],
        "camera_matrix": {"rows": 3, "cols": 3, "data": list(lens.k)},
        "distortion_model": lens.model,
        "distortion_coefficients": {"rows": 1, "cols": len(lens.d), "data": list(lens.d)},
    }
