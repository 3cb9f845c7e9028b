import shlex
import shutil
import sqlite3
from contextlib import closing

import pytest

from crack_inspect_ros.checkup import install
from crack_inspect_ros.checkup.finding import Finding
from crack_inspect_ros.cli import doctor
from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.simulation.flight import Flight
from crack_inspect_ros.simulation.recording import write_bag
from crack_inspect_ros.simulation.scenario import Scenario


def test_a_good_bag_ends_with_its_launch_command(command, bag):
    printed = command("doctor", bag)
    assert "/rgb/image_raw: 640×512 bgr8 at 15.0 Hz" in printed
    assert "/thermal/image_raw: 320×256 mono16 at 8.7 Hz" in printed
    assert "gives the model's reference output" in printed
    assert shlex.split(printed.partition("Use: ")[2].splitlines()[0])[3:] == [
        "inspect.launch.py",
        "rgb:=/rgb/image_raw",
        "thermal:=/thermal/image_raw",
        "range:=/range",
        "pose:=/pose",
        f"bag:={bag}",
    ]


def test_without_ros_it_ends_with_a_command_that_works(command, bag, monkeypatch, tmp_path):
    monkeypatch.setattr(doctor, "check_ros", lambda: [Finding("WARN", "ROS", "none")])
    monkeypatch.chdir(tmp_path)
    words = shlex.split(command("doctor", bag).partition("Use: ")[2].splitlines()[0])
    assert "Frames: 20" in command(*words[1:])
    assert "Live topics need ROS" in command("doctor", "--live", status=1)


def test_lost_frames_and_another_clock_are_found(command, bag, tmp_path):
    shutil.copytree(bag, copy := tmp_path / "bag")
    with closing(sqlite3.connect(next(copy.glob("*.db3")))) as database, database:
        rows = "SELECT m.id, data FROM messages m JOIN topics t ON t.id = topic_id WHERE name = ?"
        for row, _ in database.execute(rows, ["/rgb/image_raw"]).fetchall()[5:8]:
            database.execute("DELETE FROM messages WHERE id = ?", [row])
        for row, data in database.execute(rows, ["/thermal/image_raw"]).fetchall():
            seconds = (int.from_bytes(data[4:8], "little") + 37).to_bytes(4, "little")
            database.execute(
                "UPDATE messages SET data = ? WHERE id = ?", [data[:4] + seconds + data[8:], row]
            )
    printed = command("doctor", copy)
    assert "about 3 of 20 frames lost" in printed
    assert "clock is +37.0 s off" in printed


def test_a_blind_camera_is_an_error(command, tmp_path):
    write_bag(Flight(Scenario(grey_level=0)), 2, tmp_path / "bag")
    printed = command("doctor", tmp_path / "bag", status=1)
    assert "show nothing" in printed
    assert "Use:" not in printed


@pytest.mark.parametrize("option", ["--model", "--rig"])
def test_a_missing_file_is_an_error(command, option):
    assert f"ERROR {option[2:]}" in command("doctor", option, "/no/such", status=1)


def test_missing_engines_are_reported_and_built_only_when_asked(command, monkeypatch, tmp_path):
    pytest.importorskip("tensorrt_rtx_bindings")
    monkeypatch.setattr("crack_inspect_ros.inference.engine_run.gpu_name", lambda: "A mock GPU")
    asked = []

    def opened(model, settings):
        asked.append(settings.backend)
        raise InspectError("it was asked")

    monkeypatch.setattr(install, "open_backend", opened)
    words = ("doctor", "--set", f"inference.engine_cache={tmp_path}")
    assert ("--build-engine" in command(*words), asked) == (True, [])
    assert "No engine was built" in command(*words, "--build-engine", status=1)
    assert asked[0] == "tensorrt"
