"""report.html: one file that needs nothing else."""

import base64
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.files import decode_file, jpeg, replacing
from crack_inspect_ros.frames.frame import shrunk
from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.inference.terms import terms_in
from crack_inspect_ros.reporting.mosaic import Sheet, sheets
from crack_inspect_ros.reporting.tables import doubtful_of, utc, widest_first, write_tables
from crack_inspect_ros.survey.coverage import DROPPED, INSPECTED, Stretch
from crack_inspect_ros.survey.crack import Crack, class_colour, class_names
from crack_inspect_ros.survey.journal import JOURNAL_FILE, Journal
from crack_inspect_ros.survey.summary import SHORTEST_PX

REPORT_FILE = "report.html"
FULL_SIZE_CROPS = 200
"""The other cracks' are halved, so that thousands still open at once."""
MOSAIC_PIXELS = 40e6
MOST_ROWS = 300
"""Of stretches, of segments and of doubtful marks. The totals count them all."""
_CHART = np.array([300, 225])


def write_report(folder: Path) -> str:
    """And the tables, from a results folder's journal and run.json. It gives the gist."""
    if not (folder / JOURNAL_FILE).is_file():
        raise InspectError(
            f"{folder} has no {JOURNAL_FILE}. Name the folder of a run, or run its source again "
            "if it is from before release 0.3."
        )
    try:
        about = json.loads((folder / "run.json").read_bytes())
        classes_mm = about["settings"]["survey.classes_mm"]
    except (ValueError, KeyError) as error:
        raise InspectError(
            f"{folder / 'run.json'} is damaged. Restore it, or run again."
        ) from error
    with closing(Journal(folder / JOURNAL_FILE, create=False)) as journal, journal.guarded():
        cracks = journal.cracks()
        write_tables(cracks, classes_mm, folder)
        pages = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        with replacing(folder / REPORT_FILE) as file:
            facts = _facts(journal, cracks, classes_mm)
            file.writelines(
                pages.get_template("page.html").generate(
                    about=about, terms=terms_in(about), **facts
                )
            )
    return _gist(facts["cracks"], facts["doubtful"], facts["frames"])


def _gist(cracks: list[Crack], doubtful: list[Crack], frames: Counter[str]) -> str:
    missed = ", ".join(f"{n} {state}" for state, n in frames.items() if n and state != INSPECTED)
    found = f"Cracks: {len(cracks)}." if cracks or frames[INSPECTED] else "No result."
    if cracks and cracks[0].size.width_max:
        found += f" The widest is {cracks[0].width_text}."
    if doubtful:
        found += f" Doubtful marks, to be checked in doubtful.csv: {len(doubtful)}."
    found += f" Frames inspected: {frames[INSPECTED]} of {frames.total()}."
    return found + (f" NOT INSPECTED: {missed}." if missed else "")


def _facts(journal: Journal, found: list[Crack], classes_mm: str) -> dict[str, Any]:
    cracks = widest_first(each for each in found if not each.doubtful)
    stretches, segments = journal.stretches(), journal.segments()
    frames: Counter[str] = Counter()
    for each in stretches:
        frames[each.state] += each.frames
    inspected = [each for each in stretches if each.state == INSPECTED]
    start_ns = stretches[0].first_stamp_ns if stretches else 0
    names, typical = class_names(classes_mm), _typical(inspected)
    return {
        "cracks": cracks,
        "doubtful": doubtful_of(found),
        "classes": dict(enumerate(names)) | {None: "no class"},
        "colour": lambda width_class: "#{:02x}{:02x}{:02x}".format(
            *class_colour(width_class, classes_mm)
        ),
        "unseen": [
            index
            for index, edge in enumerate(classes_mm.split())
            if typical and float(edge) <= (typical.narrowest_mm or 0)
        ],
        "counts": Counter(each.width_class for each in cracks),
        "bases": sorted({basis for each in cracks for basis in each.scale.split()}),
        "frames": frames,
        "stretches": stretches,
        "gaps": [each for each in stretches if each.state == DROPPED],
        "worst": max(inspected, key=_limit, default=None),
        "typical": typical,
        "stills": any(each.began == "still" for each in segments),
        "segments": segments,
        "mosaics": _mosaics(journal, cracks),
        "cracks_in": Counter(each.segment for each in cracks),
        "crops": partial(_crops, journal),
        "chart": _chart,
        "points": _points,
        "utc": utc,
        "start_ns": start_ns,
        "since": lambda stamp_ns: _clock((stamp_ns - start_ns) / 1e9) if stamp_ns else "",
        "most_rows": MOST_ROWS,
        "shortest_px": SHORTEST_PX,
    }


def _limit(stretch: Stretch) -> tuple[float, float]:
    return stretch.narrowest_mm or 0, stretch.narrowest_px or 0


def _typical(inspected: list[Stretch]) -> Stretch | None:
    """The one that holds the median frame."""
    ranked = sorted(inspected, key=_limit)
    counts = np.cumsum([each.frames for each in ranked])
    return ranked[counts.searchsorted(counts[-1] / 2)] if ranked else None


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(abs(seconds) * 10), 600)
    return f"{'−' if seconds < 0 else ''}{minutes}:{tenths / 10:04.1f}"


def _mosaics(journal: Journal, cracks: list[Crack]) -> Iterator[tuple[int, Sheet, str]]:
    """Each sheet with its segment and its picture. A lone frame is drawn only for its cracks."""
    patches, cracks_in = defaultdict(list), defaultdict(list)
    for patch in journal.patches():
        patches[patch.segment].append(patch)
    for crack in cracks:
        cracks_in[crack.segment].append(crack)
    found = [
        (segment, sheet)
        for segment, own in sorted(patches.items())
        if len(own) > 1 or cracks_in[segment]
        for sheet in sheets(own, cracks_in[segment])
    ]
    frame_px = min(MOSAIC_PIXELS / max(sum(sheet.frames for _, sheet in found), 1), 500_000)
    for segment, sheet in found:
        yield segment, sheet, _address(jpeg(sheet.picture(journal, frame_px), 55))


def _crops(journal: Journal, crack: Crack, rank: int) -> dict[str, str]:
    crops = journal.crops(crack.crack_id)
    if rank >= FULL_SIZE_CROPS:
        for kind, picture in ((kind, decode_file(data)) for kind, data in crops.items()):
            crops[kind] = jpeg(
                shrunk(picture, (-(-picture.shape[1] // 2), -(-picture.shape[0] // 2))), 50
            )
    return {kind: _address(data) for kind, data in crops.items()}


def _address(data: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(data).decode()


def _points(points: Any) -> str:
    return " ".join(f"{x:.0f},{y:.0f}" for x, y in points)


@dataclass(frozen=True)
class _Chart:
    top: float
    lines: list[str]
    bands: list[str]
    bounds: list[str]


def _chart(crack: Crack) -> _Chart | None:
    """The width profile as SVG points. None if no part of it is known."""
    along, width, margin = np.array(crack.profile, float).T
    if np.isnan(margin).all():
        return None
    highest = np.nanmax(np.where(np.isnan(width), margin, np.minimum(width + margin, 1.5 * width)))
    top = float(f"{1.1 * highest:.2g}")
    x = along / crack.size.length * _CHART[0]
    halfway = np.concatenate([[0], (x[1:] + x[:-1]) / 2, _CHART[:1]])
    kind = np.isfinite(width).astype(int) + np.isfinite(margin)  # unknown, bounded or measured
    chart = _Chart(top, [], [], [])

    def curve(run: Array, values: Array) -> list[tuple[float, float]]:
        y = _CHART[1] * (1 - np.clip(values[run] / top, 0, 1))
        return [
            (halfway[run[0]], y[0]),
            *zip(x[run], y, strict=True),
            (halfway[run[-1] + 1], y[-1]),
        ]

    for run in np.split(np.arange(len(x)), np.flatnonzero(np.diff(kind)) + 1):
        if kind[run[0]] == 2:
            chart.lines.append(_points(curve(run, width)))
            chart.bands.append(
                _points(curve(run, width + margin) + curve(run, width - margin)[::-1])
            )
        elif kind[run[0]] == 1:
            chart.bounds.append(_points(curve(run, margin) + curve(run, 0 * margin)[::-1]))
    return chart
