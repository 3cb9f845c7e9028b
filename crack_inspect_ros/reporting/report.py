"""report.html: one file that needs nothing else."""

import base64
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from crack_inspect_ros.frames.files import decode_file, jpeg
from crack_inspect_ros.frames.frame import DROPPED, shrunk
from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.inference.terms import terms_in
from crack_inspect_ros.reporting.edits import rewriting
from crack_inspect_ros.reporting.mosaic import Sheet, sheets
from crack_inspect_ros.reporting.parts import opened
from crack_inspect_ros.reporting.tables import doubtful_of, utc, widest_first, write_tables
from crack_inspect_ros.survey.account import shares_text
from crack_inspect_ros.survey.coverage import Stretch, account_of
from crack_inspect_ros.survey.crack import Crack, class_colour, class_names
from crack_inspect_ros.survey.journal import Journal
from crack_inspect_ros.survey.trace import SHORTEST_PX

REPORT_FILE = "report.html"
FULL_SIZE_CROPS = 200
"""The other cracks' are halved, so that thousands still open at once."""
MOSAIC_PIXELS = 40e6
MOST_ROWS = 300
"""Of stretches, of segments and of doubtful marks. The totals count them all."""
_CHART = np.array([300, 225])


def write_report(folder: Path) -> str:
    """And the tables, from a results folder's journal and run.json. It gives the gist."""
    with opened(folder) as (journal, about):
        classes_mm = about["settings"]["survey.classes_mm"]
        cracks = journal.cracks()
        write_tables(cracks, classes_mm, folder)
        pages = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        with rewriting(folder / REPORT_FILE) as file:
            facts = _facts(journal, cracks, about)
            file.writelines(
                pages.get_template("page.html").generate(
                    about=about, terms=terms_in(about), **facts
                )
            )
    return _gist(facts, about)


def _gist(facts: dict[str, Any], about: dict[str, Any]) -> str:
    cracks, doubtful, account, widest = (
        facts[name] for name in ("cracks", "doubtful", "account", "widest")
    )
    words = [f"Cracks: {len(cracks)}." if cracks or account.shown else "No result."]
    words += [f"The widest{which} is {crack.width_text}." for which, crack in widest.items()]
    if doubtful:
        words.append(f"Doubtful marks, to be checked in doubtful.csv: {len(doubtful)}.")
    words.append(account.text)
    if facts["gaps"] and not account.frames[DROPPED]:  # release 0.3 did not count their frames
        words.append(f"NOT INSPECTED, gaps in the recording: {len(facts['gaps'])}.")
    if not about["complete"]:
        words.append("It was cut short, and whatever came after the last save is NOT INSPECTED.")
    words += [f"NOT INSPECTED: {cause}" for cause in about["lost"]]
    if len(about["parts"]) > 1:
        words.append(f"These are the figures of {len(about['parts'])} parts together.")
    return " ".join(words)


def _widest(cracks: list[Crack]) -> dict[str, Crack]:
    """In each unit, by words that say which if there are both."""
    first = {each.unit: each for each in reversed(cracks)}
    words = {"mm": " with a scale", "px": " without a scale"}
    return {
        words[unit] * (len(first) > 1): first[unit]
        for unit in words
        if unit in first and first[unit].size.width_max
    }


def _facts(journal: Journal, found: list[Crack], about: dict[str, Any]) -> dict[str, Any]:
    cracks = widest_first(each for each in found if not each.doubtful)
    stretches, segments = journal.stretches(), journal.segments()
    account = account_of(stretches).with_remainder(
        about["source"].get("frames", 0), about["complete"]
    )
    inspected = [each for each in stretches if each.narrowest_px]
    start_ns = stretches[0].first_stamp_ns if stretches else 0
    classes_mm = about["settings"]["survey.classes_mm"]
    by_unit = [
        [each for each in inspected if bool(each.narrowest_mm) == mm] for mm in (True, False)
    ]
    names, typical = class_names(classes_mm), _typical(by_unit[0])
    return {
        "cracks": cracks,
        "widest": _widest(cracks),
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
        "account": account,
        "shares": shares_text,
        "stretches": stretches,
        "gaps": [each for each in stretches if each.state == DROPPED],
        "limits": [(_typical(each), max(each, key=_limit)) for each in by_unit if each],
        "partly_scaled": bool(by_unit[1]),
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
