"""Folders of images: rgb/, and optionally thermal/, whose files pair by stem."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from crack_inspect_ros.errors import BadFrameError, InspectError
from crack_inspect_ros.frames.files import image_files, read_image
from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.frames.yaml_files import lens_from_calibration, read_yaml


@dataclass(frozen=True)
class FileSet:
    rgb: Path
    thermal: Path | None


def list_folder(folder: Path) -> list[FileSet]:
    """One entry for each RGB image, in natural name order."""
    rgb = image_files(folder / "rgb")
    if not rgb:
        raise InspectError(
            f"There are no images in {folder / 'rgb'}. "
            "Put the visible images there, and thermal ones of the same names in thermal/ beside "
            "it."
        )
    thermal = by_stem(folder / "thermal")
    if thermal and not any(path.stem in thermal for path in rgb):
        raise InspectError(
            f"No file in {folder / 'thermal'} has the name of one in rgb/ (such as {rgb[0].stem}). "
            "Give the two images of a pair one name, or remove thermal/ to use rgb/ alone."
        )
    return [FileSet(path, thermal.get(path.stem)) for path in rgb]


def read_pairs(
    folder: Path, files: list[FileSet], skipped: Callable[[str], None]
) -> Iterator[Pair]:
    """An unreadable file is left out, and `skipped` is told why."""

    lenses = {
        path.parent: read_yaml(path, "a camera calibration", lens_from_calibration)
        for path in (folder / camera / "camera_info.yaml" for camera in ("rgb", "thermal"))
        if path.exists()
    }

    def read(path: Path | None) -> Frame | None:
        try:
            return Frame(read_image(path), lens=lenses.get(path.parent)) if path else None
        except BadFrameError as error:
            skipped(str(error))
            return None

    for each in files:
        if rgb := read(each.rgb):
            yield Pair(rgb, read(each.thermal), each.rgb.stem)


def by_stem(folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in image_files(folder):
        if found.setdefault(path.stem, path) != path:
            raise InspectError(f"{found[path.stem]} and {path.name} share a name. Keep only one.")
    return found
