import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from PIL import Image
from ruamel.yaml import YAML

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.files import read_image, write_image
from crack_inspect_ros.frames.source import Source
from crack_inspect_ros.settings import Settings


def converted(bag, out, *options):
    subprocess.run(
        [sys.executable, "-m", "rosbags.convert", "--src", bag, "--dst", out, *options], check=True
    )
    return out


def without_definitions(bag, out):
    shutil.copytree(bag, out)
    with closing(sqlite3.connect(next(out.glob("*.db3")))) as database, database:
        database.execute("DELETE FROM message_definitions")
    return out


def split(bag, out):
    shutil.copytree(bag, out)
    first = next(out.glob("*.db3"))
    files = [first.rename(out / "part_9.db3"), shutil.copy(out / "part_9.db3", out / "part_10.db3")]
    for path, rows in zip(files, ("id > 30", "id <= 30"), strict=True):
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(f"DELETE FROM messages WHERE {rows}")
    metadata = YAML().load(out / "metadata.yaml")
    metadata["rosbag2_bagfile_information"]["relative_file_paths"] = [each.name for each in files]
    YAML().dump(metadata, out / "metadata.yaml")
    return out


KINDS = {
    "sqlite3": lambda bag, _: bag,
    "bare db3": lambda bag, _: next(bag.glob("*.db3")),
    "humble": without_definitions,
    "mcap": lambda bag, out: converted(bag, out, "--dst-storage", "mcap"),
    "bare mcap": lambda bag, out: next(KINDS["mcap"](bag, out).glob("*.mcap")),
    "zstd files": lambda bag, out: converted(
        bag, out, "--compress", "zstd", "--compress-mode", "file"
    ),
    "zstd messages": lambda bag, out: converted(
        bag, out, "--compress", "zstd", "--compress-mode", "message"
    ),
    "split": split,
    "ros1": lambda bag, out: converted(bag, out.with_suffix(".bag")),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_bag_gives_the_recorded_pairs(flight, bag, tmp_path, kind):
    source = Source(KINDS[kind](bag, tmp_path / "copy"), Settings())
    assert source.length == 20
    for found, (made, rgb_s, _) in zip(source, flight.pairs(20), strict=True):
        assert found.name == str(made.rgb.stamp_ns)
        assert np.array_equal(found.rgb.pixels, made.rgb.pixels)
        assert found.thermal.stamp_ns >= made.thermal.stamp_ns  # nearer, if it came in the wait
        assert not rgb_s or found.range_m == pytest.approx(flight.range_m(rgb_s), abs=0.002)


@pytest.mark.parametrize("kind", ["humble", "mcap", "ros1", "zstd messages"])
def test_a_bag_that_is_cut_short_gives_what_it_has_and_reports_the_loss(
    flight, bag, tmp_path, kind
):
    path = KINDS[kind](bag, tmp_path / "copy")
    file = path if path.is_file() else max(path.glob("*.*"), key=lambda each: each.stat().st_size)
    os.truncate(file, file.stat().st_size * 2 // 3)
    source = Source(path, Settings())
    pairs = list(source)
    assert 11 <= len(pairs) == source.length <= 14
    assert all(
        np.array_equal(pairs[at].rgb.pixels, flight.rgb(at / 15).pixels)
        for at in (0, len(pairs) - 1)
    )
    assert [f"{file.name} is cut short" in cause for cause in source.skipped] == [True]


@pytest.mark.parametrize("kind", ["split", "mcap", "zstd files"])
def test_a_bag_without_its_metadata_is_read_whole(bag, tmp_path, kind):
    (KINDS[kind](bag, tmp_path / "copy") / "metadata.yaml").unlink()
    source = Source(tmp_path / "copy", Settings())
    assert [pair.name for pair in source] == sorted(path.stem for path in bag.glob("mask/*"))
    assert ["no metadata.yaml" in cause for cause in source.skipped] == [True]


def test_a_turned_photograph_is_read_upright(tmp_path):
    (tmp_path / "rgb").mkdir()
    exif = Image.Exif()
    exif[0x0112] = 6  # orientation
    Image.new("L", (64, 48)).save(tmp_path / "rgb/Brücke 1.JPG", exif=exif)
    assert [(pair.name, pair.rgb.size) for pair in Source(tmp_path, Settings())] == [
        ("Brücke 1", (48, 64))
    ]


def test_a_folder_pairs_by_stem_in_natural_order(folder, tmp_path):
    for name in (
        "rgb/f10.PNG",
        "rgb/f2.png",
        "rgb/._f2.png",
        "thermal/f10.png",
        "thermal/spare.png",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(folder / "rgb/000000.png", tmp_path / name)
    (tmp_path / "rgb/Thumbs.db").touch()
    (tmp_path / "rgb/f3.png").write_bytes((folder / "rgb/000000.png").read_bytes()[:5000])
    source = Source(tmp_path, Settings())
    assert [(pair.name, bool(pair.thermal)) for pair in source] == [("f2", False), ("f10", True)]
    spare, torn = source.skipped
    assert ("spare.png is not inspected" in spare, "f3.png" in torn) == (True, True)


def test_thermal_names_that_match_nothing_are_refused(folder, tmp_path):
    shutil.copytree(folder / "rgb", tmp_path / "rgb")
    (tmp_path / "thermal").mkdir()
    shutil.copy(folder / "thermal/000000.png", tmp_path / "thermal/000000_ir.png")
    with pytest.raises(InspectError, match="has the name of one in rgb/"):
        Source(tmp_path, Settings())


def test_messages_that_were_still_in_the_write_ahead_log_are_read(bag, tmp_path):
    shutil.copy(next(bag.glob("*.db3")), live := tmp_path / "live.db3")
    with closing(sqlite3.connect(live, isolation_level=None)) as database:
        last = database.execute("SELECT * FROM messages ORDER BY id DESC LIMIT 1").fetchone()
        database.execute("DELETE FROM messages WHERE id = ?", last[:1])
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("INSERT INTO messages VALUES (?, ?, ?, ?)", last)
        for suffix in ("", "-wal"):  # as the power fails
            shutil.copy(f"{live}{suffix}", tmp_path / f"left.db3{suffix}")
    assert len(list(Source(tmp_path / "left.db3", Settings()))) == 20


def test_a_sequence_loses_its_telemetry_and_then_its_frozen_frames(folder, tmp_path):
    shutil.copytree(folder / "rgb", tmp_path / "rgb")
    (tmp_path / "thermal").mkdir()
    for index, shown in enumerate((0, 1, 1, 3)):
        counts = read_image(folder / f"thermal/00000{shown}.png")
        write_image(
            tmp_path / f"thermal/00000{index}.png",
            np.pad(counts, ((0, 2), (0, 0)), constant_values=index),
        )
    source = Source(tmp_path, Settings(), sequence=True)
    assert [pair.thermal and pair.thermal.size for pair in source] == [
        (320, 256),
        (320, 256),
        None,
        (320, 256),
    ]
    assert ["repeat" in cause for cause in source.skipped] == [True]


def test_salvage_reads_a_jazzy_range(jazzy_messages):
    frame = {
        "/range": jazzy_messages.range(0.5, variance=0.1),
        "/image": jazzy_messages.image(np.eye(9, dtype="u1")),
    }
    ((path := jazzy_messages.bag([frame] * 3)) / "metadata.yaml").unlink()
    assert [pair.range_m for pair in Source(path, Settings())] == [0.5] * 3


def test_a_whole_bag_is_read_without_the_salvage_code(bag, monkeypatch):
    for name in ("bag", "storage"):
        monkeypatch.delitem(sys.modules, f"crack_inspect_ros.frames.{name}", raising=False)
    monkeypatch.setitem(sys.modules, "crack_inspect_ros.frames.salvage", None)
    assert len(list(Source(bag, Settings()))) == 20
