import csv
import json

import numpy as np
import pytest
from crack_inspect_ros.msg import CrackArray
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, NavSatFix, Range
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

from bench.harness import camera_message
from crack_inspect_ros.frames.frame import Frame


@pytest.mark.parametrize("composed", [True, False])
def test_cracks_are_published_and_kept_through_a_kill(
    live, cameras_of, wall_with, command, tmp_path, composed
):
    wall, heard, markers = (
        wall_with([((100, 200), (800, 260), 6)], (1000, 512), zigzag_px=3),
        [],
        [],
    )
    nodes = live.start_nodes(
        composed, **{"survey.folder": tmp_path, "survey.classes_mm": "[1.0,9.0]"}
    )
    cameras = cameras_of()
    live.listen("cracks", heard.append, CrackArray)
    live.listen("markers", markers.append, MarkerArray)
    others = {
        "rgb/camera_info": CameraInfo(
            width=640, height=512, k=[800.0, 0.0, 319.5, 0.0, 800.0, 255.5, 0.0, 0.0, 1.0]
        ),
        "range": Range(max_range=9.0, range=0.4),
        "pose": Odometry(),
        "gps": NavSatFix(latitude=46.5, longitude=7.9),
    }
    others["pose"].pose.pose.position.x, others["gps"].status.status = 3.0, 0
    publishers = {name: live.publisher(name, type(each)) for name, each in others.items()}
    cameras.connect(1 if composed else 4)
    live.wait(lambda: publishers["range"].get_subscription_count() == 2)

    def send(frame):
        rgb, before = camera_message(frame), len(heard)
        for name, message in others.items():
            message.header = rgb.header
            publishers[name].publish(message)
        live.spin(0.05)
        cameras.send(rgb)
        live.wait(lambda: len(heard) > before and len(markers) > before)
        assert heard[-1].header == markers[-1].markers[0].header == rgb.header

    for index in range(7):
        send(wall.view(50 * index, 0, index)[0].rgb)
    assert {(each.coverage, each.segment, each.cracks[0].crack_id) for each in heard} == {
        ("inspected", 1, 1)
    }
    (crack,) = heard[-1].cracks
    assert (crack.width_mean_mm, crack.length_mm) == pytest.approx((3, 368), rel=0.05)
    assert (crack.width_class, crack.pose.pose.position.x, crack.latitude) == ("1 to 9 mm", 3, 46.5)
    assert (crack.confidence > 0.5, heard[-1].doubtful) == (True, 0)
    assert max(crack.centrelines[0].x_px) == pytest.approx(500, abs=8)
    clear, line, label = markers[-1].markers
    assert (clear.action, line.points[0].z) == (Marker.DELETEALL, pytest.approx(0.4))
    assert 0 < label.scale.x < label.scale.z
    assert label.text == "1: " + crack.width.replace("±", "+/-")

    answer = live.call(Trigger, "finish", Trigger.Request())
    assert answer.success
    assert answer.message.endswith(str(tmp_path / "report.html"))
    assert json.loads((tmp_path / "run.json").read_text())["complete"]

    send(Frame(np.zeros((512, 640), np.uint8), wall.view(index=7)[0].rgb.stamp_ns))
    assert (heard[-1].coverage, heard[-1].segment, heard[-1].cracks) == ("too dark", 0, [])
    live.spin(2.5)
    again = live.kill_and_respawn(nodes[-1])
    assert "7 of 8. NOT INSPECTED: 1 too dark" in command("report", tmp_path)
    assert "cut short" in (tmp_path / "report.html").read_text()
    (row,) = csv.DictReader((tmp_path / "cracks.csv").read_text().splitlines())
    assert (tmp_path / "masks" / f"{row['frame']}.png").exists()
    assert (tmp_path / "cracks.geojson").exists()

    live.diagnostics.clear()
    live.wait_for_nodes()
    assert again.stop() == 0
    assert "nothing was inspected" in (tmp_path / "part-2" / "report.html").read_text()
    assert "The survey started 2 times" in (tmp_path / "report.html").read_text()


def test_a_replayed_bag_gives_millimetres_and_a_pose(live, bag):
    heard = []
    live.listen("cracks", lambda message: heard.extend(message.cracks), CrackArray)
    live.start_nodes(use_sim_time="true")
    live.wait_for_nodes()
    live.play(str(bag))
    live.wait(lambda: heard)
    assert (heard[0].scale, heard[0].pose.header.frame_id) == ("range", "wall")
