"""The list of cracks, for spreadsheets and for maps."""

import csv
import json
from collections.abc import Iterable
from dataclasses import fields
from datetime import datetime, timezone
from pathlib import Path

from crack_inspect_ros.reporting.edits import rewriting
from crack_inspect_ros.survey.crack import Crack, Size, class_names

_LEADING = ("length", "width_mean", "width_max")
_PLAIN = ("scale", "branches", "cut_off", "orientation_deg", "frames", "segment")
_LATER = ("confidence", "area_px2", "area_mm2", "part")
COLUMNS = (
    "crack_id",
    "frame",
    *(f"{name}_{unit}" for unit in ("px", "mm") for name in _LEADING),
    *("width", "width_status", "width_class"),
    *(
        f"{each.name}_{unit}"
        for unit in ("px", "mm")
        for each in fields(Size)
        if each.name not in _LEADING
    ),
    *_PLAIN,
    *("mosaic_x_px", "mosaic_y_px"),
    *("frame_x_px", "frame_y_px", "time", "stamp_ns", "first_stamp_ns"),
    *("pose_frame", "pose_x_m", "pose_y_m", "pose_z_m", "pose_qx", "pose_qy", "pose_qz", "pose_qw"),
    *("latitude", "longitude", "altitude_m"),
    *_LATER,
)


def write_tables(cracks: list[Crack], classes_mm: str, folder: Path) -> None:
    """`cracks` has the doubtful ones too. They get a table of their own, widest first."""
    cracks, doubtful = [each for each in cracks if not each.doubtful], doubtful_of(cracks)
    rows = _write_csv(cracks, classes_mm, folder / "cracks.csv")
    _write_csv(doubtful, classes_mm, folder / "doubtful.csv")
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [crack.fix.longitude, crack.fix.latitude]},
            "properties": row,
        }
        for crack, row in zip(cracks, rows, strict=True)
        if crack.fix
    ]
    if features or (folder / "cracks.geojson").exists():
        with rewriting(folder / "cracks.geojson") as file:
            json.dump({"type": "FeatureCollection", "features": features}, file)


def widest_first(cracks: Iterable[Crack]) -> list[Crack]:
    """And then the longest. Pixels cannot be ranked against millimetres, so they come after."""
    return sorted(
        cracks, key=lambda each: (not each.mm, -(each.size.width_max or 0), -each.size.length)
    )


def doubtful_of(cracks: list[Crack]) -> list[Crack]:
    return widest_first(each for each in cracks if each.doubtful)


def _write_csv(cracks: list[Crack], classes_mm: str, path: Path) -> list[dict[str, object]]:
    rows = [_row(crack, class_names(classes_mm)) for crack in cracks]
    with rewriting(path) as file:
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        writer.writerows({name: _inert(cell) for name, cell in row.items()} for row in rows)
    return rows


def utc(stamp_ns: int) -> str | None:
    """None for a clock that does not tell the date."""
    if not 10**18 < stamp_ns < 4 * 10**18:
        return None
    return datetime.fromtimestamp(stamp_ns / 1e9, timezone.utc).isoformat(timespec="milliseconds")


def _row(crack: Crack, classes: list[str]) -> dict[str, object]:
    row: dict[str, object] = {
        name: getattr(crack, name)
        for name in ("crack_id", "frame", "width_status", *_PLAIN, *_LATER)
    }
    for unit, size in (("px", crack.px), ("mm", crack.mm)):
        for name, value in vars(size).items() if size else ():
            row[f"{name}_{unit}"] = value and round(value, 3)
    row |= zip(("mosaic_x_px", "mosaic_y_px"), crack.on_mosaic, strict=True)
    row |= zip(("frame_x_px", "frame_y_px"), crack.at_px, strict=True)
    row |= {
        "width": crack.width_text.replace("±", "+/-"),  # Excel reads a CSV file as ANSI
        "width_class": None if crack.width_class is None else classes[crack.width_class],
        "time": utc(crack.stamp_ns),
        "stamp_ns": crack.stamp_ns or None,
        "first_stamp_ns": crack.first_stamp_ns or None,
    }
    if pose := crack.pose:
        numbers = (round(each, 5) for each in (*pose.position_m, *pose.orientation))
        row |= zip(
            (name for name in COLUMNS if name.startswith("pose_")),
            (pose.frame_id, *numbers),
            strict=True,
        )
    return row | (vars(crack.fix) if crack.fix else {})


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell
