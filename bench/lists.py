"""The list that `crack-inspect run` gives with its defaults, on the real test splits."""

import io
import shutil
import time
from collections import defaultdict
from contextlib import closing, redirect_stdout
from itertools import pairwise, product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bench.accuracy import darkened
from bench.table import table
from crack_inspect_ros.cli.__main__ import main as command
from crack_inspect_ros.frames.files import listed, read_image, write_image
from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.learning.row_scores import WIDTH_NAMES, Row, RowCounts
from crack_inspect_ros.survey.crack import Crack
from crack_inspect_ros.survey.journal import JOURNAL_FILE, Journal

SETS = ("bridges", "tunnels", "formwork", "sound_walls", "sound_tiles", "tiles", "deepcrack")
MORE_SETS = ("lcsd", "walls", "rgbt")
MODELS, DARK_LEVEL = ("default", "open"), 14
OF_ROWS = {
    "rows": ("rows", "d"),
    "doubtful_rows": ("doubtful", "d"),
    "rows_real": ("rows real", ".0%"),
    "length_listed": ("length listed", ".0%"),
    "false_rows_per_frame": ("false rows a photograph", ".2f"),
    "rows_per_crack": ("rows a crack", ".2f"),
    "marked_length_listed": ("marked length listed", ".1%"),
    "seconds": ("seconds", ".1f"),
}
OF_WIDTHS = {
    **{f"recall {name}": (name, ".0%") for name in WIDTH_NAMES},
    "wide_cracks": ("wide cracks", "d"),
    "wide_cracks_listed": ("listed", ".0%"),
}


def main(data: Path | None) -> None:
    if not data:
        return
    with TemporaryDirectory() as scratch:
        sets = {name: data / name / "test" for name in (*SETS, *MORE_SETS)}
        sets["rgbt, unlit"] = _unlit(sets["rgbt"], Path(scratch, "unlit"))
        sets["bridges, darkened"] = _darkened(sets["bridges"], Path(scratch, "darkened"))
        found = {key: scores(sets[key[0]], key[1]) for key in product(sets, MODELS)}
    for title, columns in (("The list", OF_ROWS), ("The list's recall by width", OF_WIDTHS)):
        table(
            title,
            ("set", "model", *(heading for heading, _ in columns.values())),
            (
                (name, f"`{model}`", *(_cell(own[key], columns[key][1]) for key in columns))
                for (name, model), own in found.items()
                if columns is OF_ROWS or own["length_listed"] is not None
            ),
        )


def scores(split: Path, model: str) -> dict[str, object]:
    with TemporaryDirectory() as out, redirect_stdout(io.StringIO()):
        started_s = time.perf_counter()
        assert command(["run", str(split), "--out", out, "--model", model]) == 0
        seconds = time.perf_counter() - started_s
        return scores_of(Path(out), split) | {"seconds": seconds}


def scores_of(results: Path, split: Path) -> dict[str, object]:
    counts, in_frame = RowCounts(), defaultdict(list)
    with closing(Journal(results / JOURNAL_FILE, create=False)) as journal:
        for crack in journal.cracks():
            in_frame[crack.frame].append(crack)
    for path in listed(results / "masks"):
        rows = [_row(crack) for crack in in_frame[path.stem] if not crack.doubtful]
        mask, label = (read_image(each) > 127 for each in (path, split / "mask" / path.name))
        counts.add(rows, len(in_frame[path.stem]) - len(rows), mask, label)
    return counts.scores()


def _row(crack: Crack) -> Row:
    """A still's mosaic is the still itself."""
    steps = [step for line in crack.lines for step in pairwise(np.array(line))]
    points = [np.linspace(*step, 2 + int(np.hypot(*(step[1] - step[0])) / 2)) for step in steps]
    return Row(crack.at_px, crack.px.total_length, np.vstack(points))


def _cell(value: object, style: str) -> str:
    return "" if value is None else format(value, style)


def _unlit(split: Path, out: Path) -> Path:
    return Path(shutil.copytree(split, out, ignore=shutil.ignore_patterns("lit_*")))


def _darkened(split: Path, out: Path) -> Path:
    (out / "rgb").mkdir(parents=True)
    (out / "mask").symlink_to((split / "mask").resolve())
    rng = np.random.default_rng(0)
    for path in listed(split / "rgb"):
        frame = darkened(rng, Frame(read_image(path)), DARK_LEVEL)
        write_image(out / "rgb" / f"{path.stem}.png", frame.pixels)
    return out
