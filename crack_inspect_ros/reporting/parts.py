"""A results folder's parts. A live node that starts again writes a new one inside the first."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.files import natural
from crack_inspect_ros.frames.frame import DROPPED
from crack_inspect_ros.survey.coverage import Stretch
from crack_inspect_ros.survey.journal import JOURNAL_FILE, Journal
from crack_inspect_ros.survey.summary import class_of

LONGEST_RESTART_NS = 600 * 10**9
"""A part that begins later than this after the last is another flight, and no frames were lost."""


def parts_of(folder: Path) -> dict[int, Path]:
    """By number. The folder itself is the first."""
    inner = (path for path in folder.glob("part-*") if re.fullmatch(r"part-[0-9]+", path.name))
    found = {1: folder} | {int(path.name[5:]): path for path in sorted(inner, key=natural)}
    return {number: path for number, path in found.items() if (path / JOURNAL_FILE).is_file()}


def next_part(folder: Path) -> tuple[Path, int]:
    """Where a node may write without touching earlier results, and its first crack's id."""
    path, number, last_id = folder, 1, 0
    while path.is_dir() and any(path.iterdir()):
        number += 1
        path = folder / f"part-{number}"
    for part in parts_of(folder).values():
        try:
            with closing(Journal(part / JOURNAL_FILE, create=False)) as journal, journal.guarded():
                last_id = max(last_id, journal.last_id())
        except InspectError:  # the report will name it, and it must not stop this inspection
            continue
    return path, last_id + 1


@contextmanager
def opened(folder: Path) -> Iterator[tuple[Journal, dict[str, Any]]]:
    """The journal and the content of run.json, of all the folder's parts together."""
    if not (parts := parts_of(folder)):
        raise InspectError(
            f"{folder} has no {JOURNAL_FILE}. Name the folder of a run, or run its source again "
            "if it is from before release 0.3."
        )
    about = _joined([_about(path) for path in parts.values()])
    about["parts"] = list(parts)
    alone = folder / JOURNAL_FILE if list(parts) == [1] else None
    with closing(Journal(alone, create=not alone)) as journal, journal.guarded():
        for number, path in () if alone else parts.items():
            with closing(Journal(path / JOURNAL_FILE, create=False)) as part, part.guarded():
                _append(part, number, journal, about["settings"]["survey.classes_mm"])
        yield journal, about


def _about(folder: Path) -> dict[str, Any]:
    try:
        about: dict[str, Any] = json.loads((folder / "run.json").read_bytes())
        about["settings"]["survey.classes_mm"]
    except (ValueError, KeyError, TypeError) as error:
        raise InspectError(
            f"{folder / 'run.json'} is damaged. Restore it, or run again."
        ) from error
    return about


def _joined(abouts: list[dict[str, Any]]) -> dict[str, Any]:
    first = abouts[0]
    notes = [note for each in abouts for note in each.get("notes", ())]
    changed = {
        key
        for each in abouts
        for key, value in each["settings"].items()
        if first["settings"].get(key, value) != value
    }
    if changed:
        notes.append(
            f"The parts differ in {', '.join(sorted(changed))}. This page states the first part's."
        )
    return first | {
        "complete": all(each["complete"] for each in abouts),
        "skipped": sum((Counter(each.get("skipped", {})) for each in abouts), Counter()),
        "lost": [cause for each in abouts for cause in each.get("lost", ())],
        "notes": list(dict.fromkeys(notes)),
    }


def _append(part: Journal, number: int, whole: Journal, classes_mm: str) -> None:
    cracks, stretches, earlier = part.cracks(), part.stretches(), whole.stretches()
    last_segment = max((each.number for each in whole.segments()), default=0)
    # Release 0.3 numbered each part's cracks from 1.
    shift = whole.last_id() if cracks and cracks[0].crack_id <= whole.last_id() else 0
    for crack in cracks:
        moved = replace(
            crack,
            crack_id=crack.crack_id + shift,
            segment=crack.segment + last_segment,
            width_class=class_of(crack.mm, classes_mm) if crack.mm else None,
            part=number,
        )
        whole.put_crack(moved, part.crops(crack.crack_id))
    for segment in part.segments():
        began = "restart" if last_segment and segment.began == "start" else segment.began
        whole.put_segment(replace(segment, number=segment.number + last_segment, began=began))
    for patch in part.patches():
        place = np.array(patch.mosaic_from_frame)
        whole.put_patch(patch.segment + last_segment, patch.size, place, part.picture(patch))
    for index, stretch in enumerate([*_gap(earlier, stretches), *stretches], len(earlier)):
        whole.put_stretch(replace(stretch, number=index))


def _gap(before: list[Stretch], after: list[Stretch]) -> list[Stretch]:
    """The frames that came while the node was down, by the rate of those around them."""
    timed = [
        each
        for each in before + after
        if each.frames > 1 and each.last_stamp_ns > each.first_stamp_ns
    ]
    if not (before and after and timed):
        return []
    last, first, longest = before[-1], after[0], max(timed, key=lambda each: each.frames)
    period_ns = (longest.last_stamp_ns - longest.first_stamp_ns) / (longest.frames - 1)
    gap_ns = first.first_stamp_ns - last.last_stamp_ns
    if not 1.5 * period_ns < gap_ns < LONGEST_RESTART_NS:
        return []
    names, stamps_ns = (
        (last.last_frame, first.first_frame),
        (last.last_stamp_ns, first.first_stamp_ns),
    )
    return [Stretch(0, DROPPED, *names, *stamps_ns, None, None, round(gap_ns / period_ns) - 1)]
