"""Folders of images: rgb/ or LabelMe files, and optionally thermal/, whose files pair by stem."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from crack_inspect_ros.errors import BadFrameError, InspectError
from crack_inspect_ros.frames import originals
from crack_inspect_ros.frames.bearings import Depth
from crack_inspect_ros.frames.files import BAG_SUFFIXES, listed, read_image
from crack_inspect_ros.frames.flir import decode_thermal_file
from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.frames.labelme import LabelMe
from crack_inspect_ros.frames.lens import distorting
from crack_inspect_ros.frames.thermal import plain_thermal
from crack_inspect_ros.frames.yaml_files import camera_from_calibration, read_yaml


@dataclass(frozen=True)
class FileSet:
    rgb: Path
    """An image, or the LabelMe file that names or holds one."""
    thermal: Path | None


def holds_images(path: Path) -> bool:
    """As opposed to a bag, which may have JSON files beside it too."""
    return (path / "rgb").is_dir() or bool(_labelme_files(path) and not listed(path, BAG_SUFFIXES))


def _labelme_files(folder: Path) -> list[Path]:
    inner = folder / "labelme"
    return listed(inner if inner.is_dir() else folder, {".json"})


def list_folder(folder: Path) -> list[FileSet]:
    """One entry for each RGB image, in natural name order."""
    rgb = listed(folder / "rgb") if (folder / "rgb").is_dir() else _labelme_files(folder)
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

    cameras = {
        path.parent: read_yaml(path, "a camera calibration", camera_from_calibration)
        for path in (folder / camera / "camera_info.yaml" for camera in ("rgb", "thermal"))
        if path.exists()
    }
    lenses = {home: distorting(camera) for home, camera in cameras.items()}
    camera, depths = cameras.get(folder / "rgb"), by_stem(folder / "depth")

    def frame(path: Path) -> Frame:
        pixels = LabelMe(path).picture() if path.suffix.lower() == ".json" else read_image(path)
        return Frame(pixels, lens=lenses.get(path.parent))

    def thermal(path: Path | None) -> Frame | None:
        if path is None:
            return None
        try:
            return Frame(
                plain_thermal(read_image(path, decode_thermal_file)), lens=lenses.get(path.parent)
            )
        except BadFrameError as error:
            skipped(str(error))
            return None

    for each in files:
        kept = each.rgb.with_suffix(originals.SUFFIX)
        try:
            if each.rgb.suffix == ".json" and kept.exists():
                yield originals.read_originals(kept)
            else:
                name = each.rgb.stem
                depth = Depth(cache(partial(read_image, depths[name]))) if name in depths else None
                yield Pair(frame(each.rgb), thermal(each.thermal), name, camera=camera, depth=depth)
        except BadFrameError as error:
            skipped(str(error))


def by_stem(folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in listed(folder):
        if found.setdefault(path.stem, path) != path:
            raise InspectError(f"{found[path.stem]} and {path.name} share a name. Keep only one.")
    return found
