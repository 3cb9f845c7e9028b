"""The real nodes, in their own processes, over DDS on loopback."""

import signal
from dataclasses import replace

import cv2
import numpy as np
import pytest
from crack_inspect_ros.msg import Homography
from diagnostic_msgs.msg import DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage
from std_srvs.srv import Trigger

from bench.harness import camera_message
from crack_inspect_ros.frames.frame import Pair
from crack_inspect_ros.frames.geometry import distance_px
from crack_inspect_ros.frames.messages import decode, stamp_ns
from crack_inspect_ros.fusion.fused import fuse
from crack_inspect_ros.learning.metrics import count
from crack_inspect_ros.nodes.conversions import fused_of, registration_of
from crack_inspect_ros.pipeline import Pipeline
from crack_inspect_ros.registration.rig_file import load_rig
from crack_inspect_ros.simulation.flight import Flight


@pytest.mark.parametrize("composed", [True, False])
def test_the_graph_gives_what_the_core_gives(live, cameras_of, flight, tmp_path, composed):
    flight, pipeline = Flight(replace(flight.scenario, thermal_k1=-0.3)), Pipeline()
    cameras, previews = cameras_of(), []
    info = live.publisher("thermal/camera_info", CameraInfo)
    live.listen("preview/compressed", previews.append, CompressedImage)
    processes = live.start_nodes(composed, **{"registration.save_to": tmp_path})
    cameras.connect(1 if composed else 3)
    live.wait(info.get_subscription_count)
    lens = flight.thermal_lens
    info.publish(CameraInfo(width=320, height=256, k=lens.k, d=lens.d, distortion_model=lens.model))

    for index in range(100):
        pair = Pair(flight.rgb(time_s := index / 15), flight.thermal(time_s))
        heard = cameras.send(pair.rgb, pair.thermal)
        if index > 3 and heard["homography"].status == Homography.MEASURED:
            break
    assert all(message.header == camera_message(pair.rgb).header for message in heard.values())
    assert stamp_ns(heard["homography"].thermal_header) == pair.thermal.stamp_ns
    registration = registration_of(heard["homography"])
    assert registration.thermal_lens == lens
    assert (
        distance_px(
            registration.rgb_from_thermal, flight.rgb_from_thermal(time_s, time_s), (320, 256)
        )
        < 1.5
    )
    fused = fuse(pipeline.model.fusion, pair, registration)
    assert np.array_equal(fused_of(heard["fused"]), fused)
    assert heard["mask"].encoding == "mono8"
    assert np.array_equal(decode(heard["mask"]), pipeline.segmenter.mask(fused))
    assert decode(heard["overlay"])[decode(heard["mask"]) > 0, 2].min() > 200
    assert decode(previews[0]).shape == (384, 480, 3)

    saved = live.call(Trigger, "save_rig", Trigger.Request())
    assert (
        distance_px(
            load_rig(saved.message).rgb_from_thermal, registration.rgb_from_thermal, (320, 256)
        )
        < 1.5
    )

    for process in processes:
        assert process.stop(signal.SIGINT if composed else signal.SIGTERM) == 0
        assert "Traceback" not in process.output


def test_a_best_effort_compressed_camera_alone_then_a_bad_frame_then_a_blind_one(
    live, cameras_of, flight
):
    cameras = cameras_of(CompressedImage, qos_profile_sensor_data)
    (process,) = live.start_nodes()
    cameras.connect()

    def compressed(pixels):
        return CompressedImage(format="png", data=cv2.imencode(".png", pixels)[1].tobytes())

    heard = cameras.send(compressed(flight.rgb(1).pixels))
    assert heard["homography"].thermal_width == 0
    assert count(decode(heard["mask"]) > 0, flight.mask(1) > 0).centreline_f1 > 0.85
    cameras.rgb.publish(CompressedImage(format="png", data=b"junk"))
    live.wait(lambda: "An RGB frame was skipped" in process.output)
    assert not decode(cameras.send(compressed(np.zeros((99, 77), np.uint8)))["mask"]).any()
    live.wait(
        lambda: any(
            each.level == DiagnosticStatus.ERROR for each in live.diagnostics["segmentation"]
        )
    )


def test_a_node_pauses_and_resumes_and_survives_an_invalid_request(live, cameras_of, flight):
    cameras = cameras_of()
    live.start_nodes()
    cameras.connect()

    def change(transition):
        request = ChangeState.Request(transition=Transition(id=transition))
        return live.call(ChangeState, "segmentation/change_state", request).success

    assert change(Transition.TRANSITION_DEACTIVATE)
    assert change(Transition.TRANSITION_CLEANUP)
    cameras.rgb.publish(camera_message(flight.rgb(0)))
    live.wait(lambda: "fused" in cameras.heard)
    assert not live.spin(0.5, lambda: "mask" in cameras.heard)
    invalid = live.node.create_client(ChangeState, "/crack_inspect/segmentation/change_state")
    invalid.call_async(
        ChangeState.Request(transition=Transition(id=Transition.TRANSITION_ACTIVATE))
    )
    assert change(Transition.TRANSITION_CONFIGURE)
    assert change(Transition.TRANSITION_ACTIVATE)
    assert decode(cameras.send(flight.rgb(1))["mask"]).any()


@pytest.mark.parametrize(("policy", "skew_s"), [("exact", 0), ("approximate", 0.02)])
def test_message_filters_pairs_when_asked(live, cameras_of, flight, policy, skew_s):
    pytest.importorskip("message_filters", reason="message_filters comes only with a full ROS 2")
    cameras = cameras_of()
    live.start_nodes(**{"sync.policy": policy})
    cameras.connect()
    cameras.rgb.publish(camera_message(flight.rgb(0)))
    heard = cameras.send(flight.rgb(1), thermal := flight.thermal(1 + skew_s))
    assert stamp_ns(heard["mask"].header) == flight.rgb(1).stamp_ns
    assert stamp_ns(heard["homography"].thermal_header) == thermal.stamp_ns


def test_a_mistyped_topic_lists_those_present(live):
    live.publisher("/camera/image_raw")
    (process,) = live.start_nodes()
    live.wait(lambda: "Nothing publishes" in process.output)
    assert "/crack_inspect/rgb/image. Image topics present: /camera/image_raw." in process.output


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("overlay.opacty", 1, "Did you mean overlay.opacity?"),
        ("inference.threshold", 3, "must be a number from 0 to 0.99"),
        ("model", "/no/such.onnx", "Cannot read the model /no/such.onnx"),
    ],
)
def test_a_wrong_setting_gets_one_message(live, key, value, cause):
    (process,) = live.start_nodes(**{key: value})
    assert process.popen.wait(60) == 1
    assert cause in process.output
    assert len(process.output.splitlines()) == 1


def test_the_player_replays_a_bag_with_its_clock(live, bag):
    stamps = []
    live.listen("mask", lambda mask: stamps.append(stamp_ns(mask.header)))
    live.start_nodes(use_sim_time="true")
    live.wait_for_nodes()
    player = live.play(str(bag))
    live.wait(lambda: player.popen.poll() == 0 and stamps)
    assert set(map(str, stamps)) <= {path.stem for path in bag.glob("mask/*")}
    assert stamps == sorted(stamps)
    live.wait(lambda: live.facts("registration")["rgb_received"] == "20")
