"""`crack-inspect evaluate`."""

import json
from argparse import Namespace
from contextlib import closing
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np

from crack_inspect_ros.cli.options import settings_of, source_of, with_progress
from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.files import new_folder, write_image
from crack_inspect_ros.frames.labels import Labels
from crack_inspect_ros.learning.contact_sheet import ContactSheet
from crack_inspect_ros.learning.metrics import Counts, count
from crack_inspect_ros.learning.row_scores import WIDTH_NAMES, Row, RowCounts
from crack_inspect_ros.learning.split import held_out, starting_model
from crack_inspect_ros.pipeline import Pipeline, Result
from crack_inspect_ros.settings import SHIPPED_MODELS, SHIPPED_SECOND_LOOKS
from crack_inspect_ros.survey.surveyor import Surveyor

SCORES_FORMAT = 1
FEW_FRAMES = 10
MASK_COLUMNS = {
    "frames": ("frames", "d"),
    "miou": ("mIoU", ".3f"),
    "crack_iou": ("crack IoU", ".3f"),
    "centreline_f1": ("centreline F1", ".3f"),
    "mpa": ("mPA", ".3f"),
    "f1": ("F1", ".3f"),
    "breaks_per_crack": ("breaks/crack", ".2f"),
    "sound_frames": ("sound frames", "d"),
    "sound_frames_marked": ("false alarms", "d"),
    "sound_share_marked": ("their pixels marked", ".3%"),
}
TABLES = {
    "The masks": MASK_COLUMNS,
    "The list": {
        "rows": ("rows", "d"),
        "doubtful_rows": ("doubtful", "d"),
        "rows_real": ("rows real", ".0%"),
        "length_listed": ("length listed", ".0%"),
        "false_rows_per_frame": ("false rows/frame", ".2f"),
        "rows_per_crack": ("rows/crack", ".2f"),
        "marked_length_listed": ("marked length listed", ".1%"),
    },
    "The list's recall, by the label's width": {
        **{f"recall {name}": (name, ".0%") for name in WIDTH_NAMES},
        "wide_cracks": ("wide cracks", "d"),
        "wide_cracks_listed": ("listed", ".0%"),
    },
}


def main(arguments: Namespace) -> None:
    if arguments.test_of:
        held_out(arguments.test_of, arguments.source[0])
        _score_the_start_unless_told(arguments)
    if arguments.out:
        new_folder(arguments.out)
    sheet = ContactSheet()
    rows = [_score(arguments, path, sheet) for path in arguments.source]
    for heading, columns in TABLES.items():
        print(f"{heading}:")
        print(*(f"{title:>5}" for title, _ in columns.values()), "source", sep="  ")
        for row in rows:
            cells = (
                ("-" if row[key] is None else format(row[key], style)).rjust(max(len(title), 5))
                for key, (title, style) in columns.items()
            )
            print(*cells, row["source"], sep="  ")
        print()
    for row in rows:
        if row["not_inspected"]:
            print(
                f"NOT INSPECTED in {row['source']}, with any cracks counted as missed: "
                f"{row['not_inspected']}"
            )
        if arguments.test_of and row["frames"] < FEW_FRAMES:
            print(
                f"Caution: {row['source']} has only {row['frames']} test frames, so a difference "
                "between two models may be chance. Label more frames."
            )
        if row["unreadable"]:
            print(f"NOT SCORED in {row['source']}, unreadable: {row['unreadable']}")
    if not arguments.out:
        print("Add --out DIR for a contact sheet of the worst frames.")
        return
    scores = json.dumps({"format": SCORES_FORMAT, "sources": rows}, indent=2)
    (arguments.out / "scores.json").write_text(scores + "\n", encoding="utf-8")
    write_image(arguments.out / "worst.jpg", sheet.picture())
    print(f"The worst frames are in {arguments.out / 'worst.jpg'}.")


def _score_the_start_unless_told(arguments: Namespace) -> None:
    """A run's own starting model is what its result must be compared with."""
    start, option = starting_model(arguments.test_of)
    keys = {each.partition("=")[0].strip() for each in arguments.set}
    if getattr(arguments, option) or keys & {option, f"survey.{option}"}:
        return
    if start in ("random", "pretrained"):
        print("That run started from no model, so the shipped one is scored.")
        return
    named = start in SHIPPED_MODELS + SHIPPED_SECOND_LOOKS
    if not named and not Path(start := str(Path(start).with_suffix(".onnx"))).exists():
        raise InspectError(
            f"That run started from {Path(start).with_suffix('.safetensors')}, and {start} does "
            f"not exist. Export it, and name it with --{option.replace('_', '-')}."
        )
    print(f"Scoring {start}, which that run started from.")
    setattr(arguments, option, start)


def _score(arguments: Namespace, path: Path, sheet: ContactSheet) -> dict[str, Any]:
    settings = settings_of(arguments)
    source, labels = source_of(arguments, path, settings), Labels(path, arguments.label)
    tested = held_out(arguments.test_of, path) if arguments.test_of else None
    total, of_rows, read, blind = Counts(), RowCounts(), 0, 0
    with (
        closing(Pipeline(settings, source.sequence)) as pipeline,
        # Labels belong to single frames, so each frame's list is made from that frame alone.
        closing(Surveyor(settings, sequence=False)) as surveyor,
    ):
        for result in with_progress(pipeline.run(source), source.length):
            name, read = result.pair.name, read + 1
            if fnmatchcase(name, arguments.only) and (tested is None or name in tested):
                label, mask = labels.read(name, result.pair.rgb.size).mask, result.mask > 0
                blind += not result.cameras
                if result.cameras or label.any():  # a blind camera earns nothing on a sound wall
                    total += count(mask, label)
                    listed, doubtful = _rows_of(result, surveyor)
                    wrong_px = of_rows.add(listed, len(doubtful), mask, label)
                    if arguments.out:
                        sheet.offer(result, label, listed, wrong_px)
    if not total.frames:
        cause = "shows anything" if blind else f"has a name like {arguments.only!r}. Check --only"
        raise InspectError(f"No frame of {path} {cause}.")
    return {
        "source": str(path),
        **{key: getattr(total, key) for key in MASK_COLUMNS},
        **of_rows.scores(),
        "not_inspected": blind,
        "unreadable": source.length - read,
    }


def _rows_of(result: Result, surveyor: Surveyor) -> tuple[list[Row], list[Row]]:
    """Those of cracks.csv, and those of doubtful.csv."""
    surveyor.add(result.pair, result.registration, result.mask)
    view = surveyor.view()
    listed, doubtful = (
        [
            Row(
                seen.crack.at_px,
                seen.crack.px.total_length,
                view.look.in_frame(np.vstack([points for _, points, _ in seen.lines])),
            )
            for seen in each
        ]
        for each in (view.cracks, view.doubtful)
    )
    return listed, doubtful
