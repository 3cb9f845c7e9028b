"""Folders of images: rgb/ or LabelMe files, and optionally thermal/, whose files pair by stem."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from crack_inspect_ros.errors import BadFrameError, InspectError, Unreadable
from crack_inspect_ros.frames import originals
from crack_inspect_ros.frames.bearings import Depth
from crack_inspect_ros.frames.files import (
    BAG_SUFFIXES,
    VIDEO_SUFFIXES,
    exif_of,
    listed,
    natural,
    read_image,
)
from crack_inspect_ros.frames.flir import decode_thermal_file
from crack_inspect_ros.frames.frame import USUAL_GAMMA, Frame, Pair
from crack_inspect_ros.frames.geometry import size_of
from crack_inspect_ros.frames.labelme import LabelMe
from crack_inspect_ros.frames.lens import Lens, distorting
from crack_inspect_ros.frames.thermal import plain_thermal
from crack_inspect_ros.frames.yaml_files import camera_from_calibration, read_yaml

NOT_PICTURES = {
    *(".csv", ".db", ".ini", ".json", ".log", ".md", ".txt", ".wav", ".xml", ".yaml", ".yml"),
    *(".aae", ".bin", ".dop", ".lrf", ".mrk", ".nav", ".obs", ".pp3", ".srt", ".thm", ".xmp"),
}
"""What cameras and programs leave beside photographs. Any other file is read, or counted."""


@dataclass(frozen=True)
class FileSet:
    rgb: Path
    """An image, or the LabelMe file that names or holds one."""
    thermal: Path | None
    depth: Path | None
    name: str
    """The stem. In a subfolder, one that another file has too gets the folders' names before it."""


def holds_images(path: Path) -> bool:
    """As opposed to a bag, which may have JSON files beside it too."""
    return (path / "rgb").is_dir() or bool(_labelme_files(path) and not listed(path, BAG_SUFFIXES))


def _labelme_files(folder: Path) -> list[Path]:
    inner = folder / "labelme"
    return listed(inner if inner.is_dir() else folder, {".json"})


def list_folder(folder: Path, noted: Callable[[str], None] = lambda _: None) -> list[FileSet]:
    """An entry for each file under rgb/, in natural order. `noted` is told of other images."""
    home = folder / "rgb"
    rgb = list(_tree(home)) if home.is_dir() else _labelme_files(folder)
    if not rgb:
        raise InspectError(
            f"There are no images in {home}. Put the visible images there, and thermal ones of the "
            "same names in thermal/ beside it."
        )
    inner = {path.parent: path.parent.relative_to(home) if home.is_dir() else "" for path in rgb}
    thermal, depth = (
        {parent: by_stem(folder / kind / own) for parent, own in inner.items()}
        for kind in ("thermal", "depth")
    )
    stems, files = Counter(path.stem for path in rgb), []
    for path in rgb:
        folders = Path(inner[path.parent]).parts if stems[path.stem] > 1 else ()
        warm, deep = (each[path.parent].get(path.stem) for each in (thermal, depth))
        files.append(FileSet(path, warm, deep, "_".join([*folders, path.stem])))
    paired = {each.thermal for each in files}
    if any(thermal.values()) and paired == {None}:
        raise InspectError(
            f"No file in {folder / 'thermal'} has the name of one in rgb/ (such as {rgb[0].stem}). "
            "Give the two images of a pair one name, or remove thermal/ to use rgb/ alone."
        )
    for spare, cause in (
        (
            [path for path in _tree(folder / "thermal") if path not in paired],
            "has no partner in rgb/",
        ),
        (listed(folder) if home.is_dir() else [], "is not in rgb/"),
    ):
        if spare:
            more = f" Nor are {len(spare) - 1} more like it." if spare[1:] else ""
            noted(f"{spare[0]} is not inspected: it {cause}.{more}")
    return files


def _tree(folder: Path) -> Iterator[Path]:
    """All that may be pictures: the folder's own files, and then those of each folder in it."""
    seen = set()
    for parent, folders, names in (
        os.walk(folder, onerror=_raise, followlinks=True) if folder.is_dir() else ()
    ):
        if (real := os.path.realpath(parent)) in seen:  # a link that leads in a circle
            folders.clear()
            continue
        seen.add(real)
        shown = (
            Path(name) for name in sorted(folders) if not name.startswith((".", "__MACOSX", "@"))
        )
        folders[:] = map(str, sorted(shown, key=natural))
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        yield from sorted((p for p in paths if p.suffix.lower() not in NOT_PICTURES), key=natural)


def _raise(error: OSError) -> None:
    raise error


def read_pairs(
    folder: Path, files: list[FileSet], skipped: Callable[[str], None]
) -> Iterator[Pair]:
    """An unreadable file is left out, and `skipped` is told why."""
    cameras = {name: _camera(folder / name, skipped) for name in ("rgb", "thermal")}

    def thermal(path: Path | None) -> Frame | None:
        try:
            pixels = plain_thermal(read_image(path, decode_thermal_file)) if path else None
        except (BadFrameError, OSError) as error:
            skipped(str(error))
            return None
        return None if pixels is None else Frame(pixels, lens=distorting(cameras["thermal"]))

    for each in files:
        kept = each.rgb.with_suffix(originals.SUFFIX)
        try:
            if each.rgb.suffix == ".json" and kept.exists():
                pair = originals.read_originals(kept)
            else:
                rgb, camera = _visible(each.rgb, cameras["rgb"])
                depth = Depth(cache(partial(read_image, each.depth))) if each.depth else None
                pair = Pair(rgb, thermal(each.thermal), each.name, camera=camera, depth=depth)
        except (BadFrameError, OSError) as error:
            skipped(Unreadable(error, each.rgb.name))
        else:
            yield pair


def _camera(home: Path, noted: Callable[[str], None]) -> Lens | None:
    path = home / "camera_info.yaml"
    camera = (
        read_yaml(path, "a camera calibration", camera_from_calibration) if path.exists() else None
    )
    if camera and camera.fault:
        noted(f"{path} is ignored: {camera.fault}.")
        return None
    return camera


def _visible(path: Path, camera: Lens | None) -> tuple[Frame, Lens | None]:
    """A photograph that EXIF turns takes its calibration with it, unless that is turned already."""
    if path.suffix.lower() == ".json":
        return Frame(LabelMe(path).picture(), lens=distorting(camera)), camera
    if path.suffix.lower() in VIDEO_SUFFIXES:
        raise BadFrameError(f"Cannot read {path} as an image. Run a video as a SOURCE of its own.")
    pixels = read_image(path)
    orientation, from_a_camera = exif_of(path)
    if camera and camera.oriented(orientation).fits(size_of(pixels)):
        camera = camera.oriented(orientation)
    return Frame(pixels, lens=distorting(camera), gamma=USUAL_GAMMA * from_a_camera), camera


def by_stem(folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in listed(folder):
        if found.setdefault(path.stem, path) != path:
            raise InspectError(f"{found[path.stem]} and {path.name} share a name. Keep only one.")
    return found
