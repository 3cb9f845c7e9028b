"""Live, the same account as offline, and the faults that only a robot has."""

import json
import subprocess
import sys
from pathlib import Path
from threading import Event

import pytest
from crack_inspect_ros.msg import CrackArray, Visibility
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, Image
from std_srvs.srv import Trigger

from bench.harness import camera_message
from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.frames.messages import decode
from crack_inspect_ros.nodes.inputs import Input
from crack_inspect_ros.nodes.intake import Tally
from crack_inspect_ros.nodes.registration import RegistrationNode
from crack_inspect_ros.nodes.survey import SurveyNode
from crack_inspect_ros.recorder import Recorder


@pytest.mark.parametrize("composed", [True, False])
def test_the_topics_run_json_and_the_report_count_every_frame_alike(
    live, cameras_of, wall_with, tmp_path, composed
):
    wall, heard, seen = wall_with([((100, 200), (800, 260), 6)], (1000, 512), zigzag_px=3), [], []
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    info = CameraInfo(
        width=640, height=512, k=[800.0, 0.0, 319.5, 0.0, 800.0, 255.5, 0.0, 0.0, 1.0]
    )
    live.publisher("rgb/camera_info", CameraInfo, latched).publish(info)
    live.start_nodes(composed, **{"survey.folder": tmp_path, "survey.standoff_m": 0.4})
    cameras = cameras_of()
    live.node.destroy_publisher(cameras.thermal)
    live.listen("cracks", heard.append, CrackArray)
    live.listen("visibility", seen.append, Visibility)
    live.wait_for_nodes()
    live.wait(lambda: cameras.rgb.get_subscription_count() >= (1 if composed else 4))
    live.spin(0.8)
    pictures, stamps = wall.pictures(range(0, 300, 5)), iter(range(10**9, 10**11, 10**7))

    def send(pixels):
        before, outputs = len(heard), cameras.send(Frame(pixels, stamp := next(stamps)))
        live.wait(lambda: len(heard) > before and heard[-1].header.stamp.nanosec == stamp % 10**9)
        return outputs

    send(pictures[0])
    assert heard[-1].cracks[0].scale == "standoff"  # so the latched camera_info came
    pictures[1][:, 320:] = 255
    assert not decode(send(pictures[1])["mask"])[:, 330:].any()
    assert (heard[-1].coverage, seen[-1].causes[-1]) == ("partly inspected", Visibility.GLARE)
    for pixels in pictures[2:40]:  # far more than can be served
        cameras.rgb.publish(camera_message(Frame(pixels, next(stamps))))
        live.spin(0.002)
    live.spin(1)

    def frozen():
        send(pictures[41])
        status = live.diagnostics["survey"][-1]
        return "frozen" in status.message and status.level == DiagnosticStatus.ERROR

    live.wait(frozen)
    on_topic = dict(zip(heard[-1].frame_states, heard[-1].frame_counts, strict=True))
    cameras.rgb.publish(Image(width=9, height=9, step=9, encoding="mono8"))
    live.wait(lambda: live.facts("survey").get("frames_unreadable") == "1")
    answer = live.call(Trigger, "finish", Trigger.Request())
    about, total = (
        json.loads((tmp_path / "run.json").read_bytes()),
        live.facts("survey")["frames_total"],
    )
    assert about["account"]["frames"] == on_topic | {"unreadable": 1}
    assert (
        about["account"]["total"] == int(total) == int(live.facts("registration")["rgb_received"])
    )
    assert on_topic["dropped"] > 0 < on_topic["frozen"]
    assert f"{on_topic['inspected']} of {total}, and 1 in part" in answer.message
    assert "too short" in (tmp_path / "report.html").read_text()
    assert not any("thermal" in each.message for each in live.diagnostics["registration"])


def test_the_tally_survives_either_node_starting_again():
    def counts(missed):
        return {each.state: each.frames for each in missed}

    tally = Tally(from_start=True)
    assert counts(tally.before(3, 1)) == {"unreadable": 1, "dropped": 2}
    assert counts(tally.before(4, 1)) == counts(tally.up_to(4, 1)) == {}
    assert counts(tally.up_to(7, 1)) == {"dropped": 2}
    assert counts(tally.before(7, 1)) == {}
    assert counts(tally.before(1, 0)) == {"dropped": 1}
    assert counts(Tally(from_start=False).before(900, 5)) == {}


def test_any_failure_to_configure_is_named(live, monkeypatch):
    monkeypatch.setattr(RegistrationNode, "load", lambda _: {}["the cause"])
    node = RegistrationNode(None)
    with pytest.raises(InspectError, match="KeyError: 'the cause'"):
        node.start()
    node.destroy_node()


def test_a_search_and_a_save_leave_the_executor_free(live, monkeypatch, flight):
    started, release, executor = [], Event(), SingleThreadedExecutor()

    def slow(name):
        return lambda *_: started.append(name) or (release.wait(60) and None)

    def spin_until(done):
        live.wait(lambda: executor.spin_once(0.01) or done())

    survey, registration = SurveyNode(True), RegistrationNode(None)
    for node in (survey, registration):
        node.start()
        executor.add_node(node)
    rgb, thermal = live.publisher("rgb/image"), live.publisher("thermal/image")
    pair = camera_message(flight.rgb(0)), camera_message(flight.thermal(0))
    try:
        spin_until(
            lambda: (
                thermal.publish(pair[1])
                or rgb.publish(pair[0])
                or ((tracker := registration._registrar.tracker) and tracker.known)
            )
        )
        monkeypatch.setattr("crack_inspect_ros.registration.tracker.polish", slow("search"))
        monkeypatch.setattr(Recorder, "save", slow("save"))
        client = live.node.create_client(Trigger, "/crack_inspect/save_rig")
        spin_until(client.service_is_ready)
        client.call_async(Trigger.Request())
        rgb.publish(pair[0])
        spin_until(lambda: len(set(started)) == 2)
        before = registration._rgb.received
        spin_until(lambda: rgb.publish(pair[0]) or registration._rgb.received > before + 2)
        assert not release.is_set()
    finally:
        monkeypatch.setattr("crack_inspect_ros.nodes.registration.save_rig", lambda *_: None)
        release.set()
        for node in (survey, registration):
            node.background.shutdown()
            node.stop()
            node.destroy_node()


def test_deleted_shared_memory_is_named_rather_than_the_camera(live):
    camera = Input(live.node, "rgb/image", print)
    assert "Nothing publishes" in camera.trouble(0)
    opened = (each.resolve() for each in Path("/proc/self/fd").iterdir())
    segments = [
        each for each in opened if each.match("/dev/shm/fast*_el") and "port" not in each.name
    ]
    for lock in segments:
        lock.unlink()
    assert "files in /dev/shm have been deleted" in camera.trouble(0)


def test_freed_memory_goes_back_to_the_system():
    program = """
import os
from crack_inspect_ros.machine import return_free_memory
blocks = [bytes([1]) * 50_000 for _ in range(2000)]
del blocks[:-1]
resident = lambda: int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE")
before = resident()
return_free_memory()
print(before - resident())
"""
    assert int(subprocess.check_output([sys.executable, "-c", program])) > 50e6
