"""Every file and frame is inspected or counted under a cause, and nothing that is kept is lost."""

import csv
import io
import json
import shutil
import struct
from contextlib import closing

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from crack_inspect_ros.errors import BadFrameError, InspectError
from crack_inspect_ros.frames.files import decode_file
from crack_inspect_ros.frames.source import Source
from crack_inspect_ros.inference.model import load_model
from crack_inspect_ros.recorder import Recorder
from crack_inspect_ros.reporting.parts import next_part
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.survey.surveyor import Surveyor

pytestmark = pytest.mark.usefixtures("_no_second_look")


@pytest.fixture(scope="module")
def wall(wall_with):
    return wall_with(
        [((100, 100), (300, 160), 5), ((900, 300), (1200, 420), 8)], (1400, 512), zigzag_px=3
    )


def agree(printed, out, frames):
    """The terminal, run.json and the report all have these counts."""
    total, page = sum(frames.values()), (out / "report.html").read_text()
    account = json.loads((out / "run.json").read_bytes())["account"]
    assert (account["frames"], account["total"]) == (frames, total)
    assert f"Frames inspected: {frames['inspected']} of {total}" in printed
    assert f"<b>{frames['inspected']} of {total}</b>" in page
    for state in frames.keys() - {"inspected"}:
        assert f"{frames[state]} {state}" in printed.partition("NOT INSPECTED")[2]
        assert f"{frames[state]} {state}" in page


def test_every_file_in_a_folder_is_read_or_counted(wall, run, folder_of):
    (picture,) = wall.pictures([0])
    rgb, jpeg = folder_of(picture) / "rgb", cv2.imencode(".jpg", picture)[1].tobytes()
    (rgb / "day 2").mkdir()
    (rgb / "day 2/loop").symlink_to(rgb)
    (rgb / "gone.jpg").symlink_to(rgb / "nowhere")
    read = dict.fromkeys(("a.jfif", "day 2/0.JPG", "no suffix"), jpeg)
    unread = {"empty.jpg": b"", "b.HEIC": b"\0\0\0\x18ftypheic", "c.DNG": jpeg, "z.mp4": b"video"}
    beside = dict.fromkeys(("Thumbs.db", "._a.jfif", "notes.txt", "c.xmp"), b"text")
    for name, data in (read | unread | beside).items():
        (rgb / name).write_bytes(data)
    printed, rows, out = run(rgb.parent)
    agree(printed, out, {"inspected": 4, "unreadable": 5})
    assert [row["frame"] for row in rows] == ["0", "a", "no suffix", "day 2_0"]
    assert all(name in (out / "report.html").read_text() for name in [*unread, "gone.jpg"])


@pytest.mark.parametrize(
    ("bits", "sample_format", "planar", "cause"), [(32, 3, 1, "floats"), (16, 1, 2, "planar")]
)
def test_a_tiff_that_would_be_misread_is_refused_by_name(bits, sample_format, planar, cause):
    tags = {256: 4, 257: 4, 258: bits, 262: 2, 273: 200, 277: 3, 284: planar, 339: sample_format}
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    with pytest.raises(BadFrameError, match=cause):
        decode_file((b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries).ljust(999, b"\0"))


def test_a_gap_and_bad_frames_in_a_bag_are_in_the_headline_once(wall, messages, run):
    frames = [{"/image": messages.image(each)} for each in wall.pictures(range(0, 300, 10))]
    frames[5:12] = [None] * 7
    for index in (0, *range(18, 24), 29):
        frames[index]["/image"].encoding = "junk"
    printed, _, out = run(messages.bag(frames))
    agree(printed, out, {"dropped": 7, "inspected": 15, "unreadable": 8})


def test_a_run_that_is_cut_short_counts_what_it_never_reached(
    wall, folder_of, command, monkeypatch, tmp_path
):
    source, add = folder_of(*wall.pictures(range(0, 100, 10))), Surveyor.add

    def failing(self, pair, *more):
        if int(pair.name) >= 4:
            raise InspectError("The power has gone.")
        add(self, pair, *more)

    monkeypatch.setattr(Surveyor, "add", failing)
    assert "4 of 10. NOT INSPECTED: 6 not reached" in command(
        "run", source, "--out", tmp_path, status=1
    )
    printed = command("report", tmp_path)
    agree(printed, tmp_path, {"inspected": 4, "not reached": 6})
    assert "cut short" in printed


@pytest.mark.parametrize(
    "step", ["survey.journal.Journal.commit", "results.ResultsFolder.list_cracks"]
)
def test_a_run_whose_last_save_fails_is_not_complete(folder, command, monkeypatch, tmp_path, step):
    def fail(_):
        if (tmp_path / "masks/000003.png").exists():
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(f"crack_inspect_ros.{step}", fail)
    assert "No space left" in command("run", folder, "--out", tmp_path, status=1)
    assert not json.loads((tmp_path / "run.json").read_bytes())["complete"]


@pytest.mark.parametrize("ids_go_on", [True, False])
def test_one_report_has_all_parts_and_the_frames_between_them(wall, command, tmp_path, ids_go_on):
    source = {"path": "live", "sequence": True, "topics": {}}
    for start, left in ((0, 0), (25, 700)):
        path, first_id = next_part(tmp_path)
        settings = Settings(mm_per_px=0.1, classes_mm="0.3 0.7" if start else "0.1 0.2 0.7")
        recorder = Recorder(
            settings, load_model(), path, source, first_id=first_id if ids_go_on else 1
        )
        with closing(recorder):
            for index in range(5):
                recorder.add(*wall.view(left + 10 * index, 0, start + index))
            recorder.finish() if start else recorder.save(whole=True)
    printed = command("report", tmp_path)
    assert "Cracks: 2." in printed
    assert "10 of 30. NOT INSPECTED: 20 dropped. It was cut short" in printed
    rows = list(csv.DictReader((tmp_path / "cracks.csv").read_text().splitlines()))
    assert [(row["crack_id"], row["part"], row["segment"], row["width_class"]) for row in rows] == [
        ("1", "1", "1", "0.2 to 0.7 mm"),
        ("2", "2", "2", "0.7 mm or more"),
    ]
    assert (tmp_path / "part-2/masks" / f"{rows[1]['frame']}.png").exists()
    page = (tmp_path / "report.html").read_text()
    assert ("the node started again" in page, "differ in survey.classes_mm" in page) == (True, True)
    assert not list(tmp_path.rglob("*.edited-*"))


def test_nothing_that_a_person_typed_is_lost(wall, run, folder_of, command, tmp_path):
    _, _, written = run(folder_of(*wall.pictures([0])))
    out = shutil.copytree(written, tmp_path / "moved")
    ours = (out / "cracks.csv").read_bytes()
    command("report", out)
    assert not list(out.glob("*.edited-*"))
    for name, typed in (
        ("cracks.csv", b",checked"),
        ("cracks.csv", b";\xe4"),
        ("report.html", b"<p>Signed"),
    ):
        (out / name).write_bytes(typed)
        command("report", out)
    (out / ".checksums.json").unlink()  # as in the results of release 0.3
    (out / "doubtful.csv").write_bytes(b"mine")
    command("report", out)
    assert {path.name: path.read_bytes() for path in out.glob("*.edited-*")} == {
        "cracks.edited-1.csv": b",checked",
        "cracks.edited-2.csv": b";\xe4",
        "report.edited-1.html": b"<p>Signed",
        "doubtful.edited-1.csv": b"mine",
    }
    assert (out / "cracks.csv").read_bytes() == ours


def test_a_frame_too_small_to_judge_is_not_inspected(run, folder_of):
    tiny = (np.full(shape, 99, np.uint8) for shape in ((1, 1), (3, 900), (40, 33)))
    assert "0 of 3. NOT INSPECTED: 3 no signal" in run(folder_of(*tiny))[0]


@pytest.mark.filterwarnings("ignore")
@given(
    st.sampled_from(["TIFF", "JPEG", "PNG"]),
    st.dictionaries(st.integers(4, 120), st.integers(0, 255), max_size=4),
)
def test_a_file_with_damaged_tags_never_stops_a_run(tmp_path_factory, kind, damage):
    (rgb := tmp_path_factory.getbasetemp() / "damaged/rgb").mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif.update({271: "DJI", 274: 6})
    Image.new("RGB", (30, 20)).save(stream := io.BytesIO(), kind, exif=exif)
    data = bytearray(stream.getvalue())
    for at, value in damage.items():
        data[at % len(data)] = value
    (rgb / "a.jpg").write_bytes(data)
    source = Source(rgb.parent, Settings())
    assert len(list(source)) + len(source.missed) == 1
