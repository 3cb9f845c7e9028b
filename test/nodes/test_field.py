"""Clocks, faults and control, over DDS on loopback."""

import signal
import sys
from dataclasses import replace
from itertools import count
from threading import Event, Thread

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image

from bench.harness import STAGES, camera_message
from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.frames.messages import decode, stamp_ns

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


@pytest.fixture(scope="module")
def pairs(flight):
    return [(flight.rgb(at / 15), flight.thermal(at / 15)) for at in range(8)]


def says(live, stage, words, level=WARN, meanwhile=None):
    """Waits for the next report that has these words."""
    before = len(live.diagnostics[stage])

    def said():
        if meanwhile:
            meanwhile()
        return any(
            words in each.message and each.level == level
            for each in live.diagnostics[stage][before:]
        )

    live.wait(said)


def sender(cameras, pairs, rgb_ns=None, thermal_ns=None):
    """Each call sends the next pair, stamped by a running clock unless a function restamps it."""
    numbers = count()

    def send(thermal=None):
        rgb, own = pairs[(number := next(numbers)) % len(pairs)]
        rgb = Frame(np.roll(rgb.pixels, number // len(pairs), 0))  # or a lap would be a replay
        now_ns = cameras.live.node.get_clock().now().nanoseconds
        return cameras.send(
            replace(rgb, stamp_ns=(rgb_ns or int)(now_ns)),
            replace(thermal or own, stamp_ns=(thermal_ns or int)(now_ns)),
        )

    return send


def accounted(live, stage):
    facts = {key: int(value) for key, value in live.facts(stage).items() if value.isdecimal()}
    dropped = sum(value for key, value in facts.items() if key.startswith("dropped_"))
    return facts["received"] == facts["processed"] + dropped


def test_cameras_that_come_late_on_other_clocks_freeze_and_stop(live, cameras_of, pairs):
    live.start_nodes(use_sim_time="true")  # with no /clock
    says(live, "registration", "Nothing publishes", ERROR)
    cameras = cameras_of()
    cameras.connect()
    for stamps, words in (
        ((int, lambda ns: ns + 37 * 10**9), "s off the RGB"),
        ((lambda _: 0,) * 2, "no stamps"),
    ):
        send = sender(cameras, pairs, *stamps)
        says(live, "registration", words, meanwhile=send)
        live.wait(lambda send=send: send()["homography"].thermal_width)

    send = sender(cameras, pairs)
    live.wait(
        lambda: (
            send()["homography"].thermal_width
            and live.facts("registration")["clock_offset_s"] == "0.000"
        )
    )
    says(live, "registration", "frames repeat", meanwhile=lambda: send(pairs[0][1]))
    assert not send(pairs[0][1])["homography"].thermal_width
    says(
        live,
        "registration",
        "No frames arrive on /crack_inspect/thermal",
        meanwhile=lambda: cameras.send(pairs[1][0]),
    )
    for rgb, thermal in (*pairs[:3], *pairs[:3]):  # it returns, in a bag that loops
        paired = cameras.send(rgb, thermal)["homography"].thermal_header
    assert stamp_ns(paired) == thermal.stamp_ns


def test_a_flood_of_good_bad_and_resized_frames_is_accounted_for(live, cameras_of, pairs):
    cameras = cameras_of()
    (process,) = live.start_nodes()
    cameras.connect()
    large = camera_message(Frame(cv2.resize(pairs[0][0].pixels, (1921, 1083)), 10**9))

    def flood():
        for _ in range(3):
            cameras.rgb.publish(large)

    says(live, "registration", "faster than they are served", meanwhile=flood)
    live.spin(1)
    for index in range(60):
        cameras.rgb.publish(Image(width=index + 1, height=9, step=999, encoding="mono8"))
        live.spin(0.02)
    assert decode(cameras.send(pairs[0][0])["mask"]).size in (640 * 512, 1921 * 1083)
    live.spin(1.2)
    live.wait(lambda: all(accounted(live, stage) for stage in STAGES))
    facts = [live.facts(stage) for stage in STAGES]
    assert int(facts[0]["dropped_bad"]) > 0 < int(facts[0]["dropped_busy"])
    assert [each["received"] for each in facts] == [
        facts[0]["rgb_received"],
        *(each["processed"] for each in facts[:-1]),
    ]
    assert 0 < process.output.count("too short") < 7


def test_settings_change_while_running_and_the_model_is_really_released(live, cameras_of, pairs):
    cameras = cameras_of()
    live.start_nodes()
    cameras.connect()

    def change(key, value):
        request = SetParameters.Request(parameters=[Parameter(key, value=value).to_parameter_msg()])
        return live.call(SetParameters, "segmentation/set_parameters", request).results[0]

    before = decode(cameras.send(pairs[0][0])["mask"]).sum()
    assert change("inference.threshold", 0.95).successful
    assert change("overlay.opacity", 1).successful
    heard = cameras.send(pairs[0][0])
    assert 0 < decode(heard["mask"]).sum() < 0.9 * before
    assert (decode(heard["overlay"])[decode(heard["mask"]) > 0] == (40, 40, 255)).all()
    assert "from 0 to 0.99" in change("inference.threshold", 3.0).reason
    assert "read-only" in change("model", "other.onnx").reason

    for transition in (Transition.TRANSITION_DEACTIVATE, Transition.TRANSITION_CLEANUP):
        live.call(
            ChangeState,
            "segmentation/change_state",
            ChangeState.Request(transition=Transition(id=transition)),
        )
    says(live, "segmentation", "ros2 lifecycle set")
    assert live.facts("segmentation")["backend"] == "released"


def test_split_the_others_carry_on_when_a_killed_node_returns(live, cameras_of, pairs):
    cameras = cameras_of()
    processes = live.start_nodes(composed=False)
    cameras.connect(3)
    numbers = count(10**9, 10**8)
    live.node.create_timer(
        0.25,
        lambda: cameras.rgb.publish(camera_message(replace(pairs[0][0], stamp_ns=next(numbers)))),
    )
    for process in processes:
        live.kill_and_respawn(process)
        since_ns = next(numbers)
        live.wait(
            lambda at=since_ns: (
                "mask" in cameras.heard and stamp_ns(cameras.heard["mask"].header) > at
            )
        )
    assert decode(cameras.heard["mask"]).any()


def test_two_rigs_keep_apart_and_a_stalled_subscriber_holds_up_neither(live, cameras_of, pairs):
    cameras, other, masks = cameras_of(), live.publisher("/rear/rgb/image"), []
    live.node.create_subscription(Image, "/rear/mask", masks.append, 5)
    live.start_nodes()
    live.start(sys.executable, "-m", "crack_inspect_ros.nodes", "--ros-args", "-r", "__ns:=/rear")
    viewer = live.start_viewer()
    cameras.connect()
    expected = decode(cameras.send(pairs[0][0])["mask"])
    viewer.popen.send_signal(signal.SIGSTOP)
    try:
        for _ in range(90):  # more overlays than its shared memory holds
            assert (decode(cameras.send(pairs[0][0])["mask"]) == expected).all()
    finally:
        viewer.popen.send_signal(signal.SIGCONT)
    assert not masks
    live.wait(lambda: other.publish(camera_message(Frame(pairs[0][0].pixels[:99]))) or masks)
    assert (masks[0].height, cameras.heard["mask"].height) == (99, 512)
    live.wait(lambda: live.diagnostics["/rear/segmentation"])


def test_doctor_finds_live_cameras_and_gives_their_launch_command(live, command, pairs):
    rgb, stop = live.publisher("/front/image_raw"), Event()
    thermal = live.publisher("/other/image", qos=qos_profile_sensor_data)

    def film():
        for index in count():
            if stop.wait(0.1):
                return
            for publisher, frame in zip((rgb, thermal), pairs[index % len(pairs)], strict=True):
                publisher.publish(camera_message(replace(frame, stamp_ns=10**9 + index * 10**8)))

    (camera := Thread(target=film)).start()
    try:
        printed = command("doctor", "--live", "--seconds", 2)
        assert "topics are: /front/image_raw, /other/image" in command(
            "doctor", "--rgb", "/frnt", status=1
        )
    finally:
        stop.set()
        camera.join()
    assert "640×512 bgr8 at 10.0 Hz" in printed
    assert "best-effort" in printed
    assert "inspect.launch.py rgb:=/front/image_raw thermal:=/other/image" in printed
