import os
import re
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest
from sensor_msgs.msg import Image

from bench.harness import camera_message, confine_ros, harness

# The checkout's launch/ folder imports as an empty `launch`, so that proves nothing.
pytest.importorskip("launch_testing", reason="launch_testing comes only with a full ROS 2")

LAUNCH = (shutil.which("ros2"), "launch", "crack_inspect_ros", "inspect.launch.py")


def finished(*words):
    confine_ros()
    return subprocess.run(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=200
    )


def test_launch_testing(bag, monkeypatch):
    monkeypatch.setenv("BAG", str(bag))
    result = finished(
        sys.executable,
        "-m",
        "launch_testing.launch_test",
        Path(__file__).with_name("launch_checks.py"),
    )
    assert result.returncode == 0, result.stdout
    assert result.stdout.count("Ran 1 test") == 4


def test_live_topics_are_remapped(flight):
    with harness() as live:
        camera, masks = live.publisher("/front/image_raw"), []
        live.listen("mask", masks.append)
        launch = live.start(*LAUNCH, "rgb:=front/image_raw", "thermal:=/boson/image_raw")
        live.node.create_timer(0.2, lambda: camera.publish(camera_message(flight.rgb(0))))
        live.wait(lambda: masks)
        live.wait(lambda: "Nothing publishes images on /boson/image_raw" in launch.output)
        assert launch.stop() == 0
        assert "finished cleanly" in launch.output


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("params:=/no/such.yaml", "params:=/no/such.yaml does not exist"),
        ("second_look:=/no/such.onnx", "second_look:=/no/such.onnx does not exist"),
        ("cameras:=bosun", "one of boson, lepton, optris, realsense"),
        ("rgb:=/cam", "no image topic /cam"),
    ],
)
def test_a_mistake_ends_the_launch_with_its_cause(bag, argument, cause):
    printed = finished(*LAUNCH, f"bag:={bag}", argument).stdout
    assert cause in printed
    assert "Traceback" not in printed


def test_a_ready_made_camera_in_a_namespace_with_a_node_that_is_killed(flight):
    with harness() as live:
        camera, masks = live.publisher("/camera/camera/color/image_raw"), []
        live.node.create_subscription(Image, "/left/mask", masks.append, 5)
        launch = live.start(
            *LAUNCH,
            "cameras:=realsense,boson",
            "namespace:=left",
            "composed:=false",
            "model:=open",
            "second_look:=open-second-look",
        )
        frames = (camera_message(replace(flight.rgb(0), stamp_ns=at)) for at in count(10**9, 10**8))
        live.node.create_timer(0.3, lambda: camera.publish(next(frames)))
        live.wait(lambda: masks and "/flir_boson/image_raw" in launch.output)
        os.kill(
            int(re.search(r"inspect-2\]: process started with pid \[(\d+)", launch.output)[1]),
            signal.SIGKILL,
        )
        live.wait(lambda: launch.output.count("process started") == 5)
        masks.clear()
        live.wait(lambda: len(masks) > 2)
        assert launch.stop() == 0


def test_a_refused_setting_ends_the_launch_rather_than_respawning(tmp_path):
    (tmp_path / "bad.yaml").write_text("/**: {ros__parameters: {overlay.opacity: 7}}")
    assert finished(*LAUNCH, f"params:={tmp_path / 'bad.yaml'}").stdout.count("from 0 to 1") == 1


def test_a_node_that_keeps_aborting_ends_the_launch_and_says_why(tmp_path, monkeypatch):
    (tmp_path / "onnxruntime.py").write_text("import os; os.abort()")
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{os.environ['PYTHONPATH']}")
    printed = finished(*LAUNCH).stdout
    assert printed.count("tensorrt cannot run") >= 5
    assert "cannot keep running" in printed
