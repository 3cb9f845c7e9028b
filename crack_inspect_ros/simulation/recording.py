"""A flight written out, as a bag or as a folder of images, with its truth beside it."""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from crack_inspect_ros.frames.files import new_folder, write_image
from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.frames.yaml_files import calibration_of, write_yaml
from crack_inspect_ros.simulation.flight import Flight, stamp_ns

TRUTH_FORMAT = 1
RGB_TOPIC, THERMAL_TOPIC, RANGE_TOPIC = "/rgb/image_raw", "/thermal/image_raw", "/range"
DEPTH_TOPIC, POSE_TOPIC = "/rgb/aligned_depth", "/pose"


def write_folder(
    flight: Flight, frames: int, out: Path, progress: Callable[[], object] = int
) -> None:
    """Files have no stamps, so here the two cameras fire together."""
    new_folder(out)
    has_depth = flight.scenario.depth_hz > 0
    for name in ("rgb", "thermal", *["depth"] * has_depth):
        (out / name).mkdir()
    for name, lens in (("rgb", has_depth and flight.rgb_camera), ("thermal", flight.thermal_lens)):
        if lens:
            with (out / name / "camera_info.yaml").open("w", encoding="utf-8") as file:
                write_yaml(calibration_of(lens), file)
    with _Truth(flight, out) as truth:
        for index in range(frames):
            name, time_s = f"{index:06d}", index / flight.scenario.rgb_hz
            write_image(out / "rgb" / f"{name}.png", flight.rgb(time_s).pixels)
            write_image(out / "thermal" / f"{name}.png", flight.thermal(time_s).pixels)
            if has_depth:
                write_image(out / "depth" / f"{name}.png", flight.depth_mm(time_s))
            truth.add(name, time_s, time_s)
            progress()


def write_bag(flight: Flight, frames: int, out: Path, progress: Callable[[], object] = int) -> None:
    """A ROS 2 bag in which each camera keeps its own rate."""
    new_folder(out)
    out.rmdir()  # the writer makes it
    with Writer(out, version=8) as writer, _Truth(flight, out) as truth:
        bag, depths = _BagWriter(writer), 0
        for camera, arrival_s, taken_s in _timetable(flight, frames):
            if camera == "thermal":
                frame = flight.thermal(taken_s)
                bag.camera(THERMAL_TOPIC, arrival_s, frame, flight.thermal_matrix)
                continue
            frame = flight.rgb(taken_s)
            bag.range(arrival_s, flight.range_m(taken_s))
            bag.pose(arrival_s, *flight.pose(taken_s))
            if flight.scenario.depth_hz and depths <= taken_s * flight.scenario.depth_hz + 1e-9:
                bag.image(DEPTH_TOPIC, arrival_s, Frame(flight.depth_mm(taken_s), frame.stamp_ns))
                depths += 1
            bag.camera(RGB_TOPIC, arrival_s, frame, flight.rgb_matrix)
            truth.add(str(frame.stamp_ns), taken_s, flight.thermal_time_s(taken_s))
            progress()


def _timetable(flight: Flight, frames: int) -> Iterator[tuple[str, float, float]]:
    """Each frame's camera, when it arrives and when it was taken, in order of arrival."""
    scenario = flight.scenario
    sent = round(flight.thermal_time_s(0) * scenario.thermal_hz)
    for index in range(frames):
        now_s = index / scenario.rgb_hz
        while (taken_s := sent / scenario.thermal_hz) <= flight.thermal_time_s(now_s):
            yield "thermal", min(taken_s + flight.thermal_latency_s, now_s), taken_s
            sent += 1
        yield "rgb", now_s, now_s


class _Truth:
    """mask/, truth.jsonl with a line a frame, and truth.json with the scenario and the cracks."""

    def __init__(self, flight: Flight, out: Path) -> None:
        self._flight, self._out = flight, out
        (out / "mask").mkdir()
        cracks = [
            [
                {
                    "points_px": line.points[::4].round(2).tolist(),
                    "widths_px": line.widths_px[::4].round(2).tolist(),
                }
                for line in crack
            ]
            for crack in flight.surface.cracks
        ]
        about = {"format": TRUTH_FORMAT, "scenario": asdict(flight.scenario)}
        about |= {"mm_per_wall_px": flight.mm_per_px, "cracks": cracks}
        (out / "truth.json").write_text(json.dumps(about) + "\n", encoding="utf-8")

    def __enter__(self) -> "_Truth":
        self._lines = (self._out / "truth.jsonl").open("w", encoding="utf-8")
        return self

    def __exit__(self, *_: object) -> None:
        self._lines.close()

    def add(self, name: str, rgb_s: float, thermal_s: float) -> None:
        flight = self._flight
        write_image(self._out / "mask" / f"{name}.png", flight.mask(rgb_s))
        line = {
            "name": name,
            "homography": flight.rgb_from_thermal(rgb_s, thermal_s).tolist(),
            "thermal_stamp_ns": flight.thermal_stamp_ns(thermal_s),
            "rgb_from_wall": flight.rgb_from_wall(rgb_s).tolist(),
            "range_m": flight.range_m(rgb_s),
        }
        print(json.dumps(line), file=self._lines)


class _BagWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._store = get_typestore(Stores.ROS2_HUMBLE)
        self._connections: dict[str, Any] = {}

    def camera(self, topic: str, arrival_s: float, frame: Frame, matrix: Array) -> None:
        info = self._make(
            "sensor_msgs/msg/CameraInfo",
            **self._described(topic, frame),
            distortion_model="plumb_bob",
            d=np.array(frame.lens.d if frame.lens else [0.0] * 5),
            k=matrix.ravel(),
            r=np.eye(3).ravel(),
            p=np.column_stack([matrix, np.zeros(3)]).ravel(),
            binning_x=0,
            binning_y=0,
            roi=self._make("sensor_msgs/msg/RegionOfInterest", 0, 0, 0, 0, False),
        )
        self._write(topic.replace("image_raw", "camera_info"), arrival_s, info)
        self.image(topic, arrival_s, frame)

    def image(self, topic: str, arrival_s: float, frame: Frame) -> None:
        image = self._make(
            "sensor_msgs/msg/Image",
            **self._described(topic, frame),
            encoding="bgr8" if frame.pixels.ndim == 3 else "mono16",
            is_bigendian=0,
            step=frame.pixels.strides[0],
            data=frame.pixels.view(np.uint8).ravel(),
        )
        self._write(topic, arrival_s, image)

    def range(self, time_s: float, range_m: float) -> None:
        header = self._header(stamp_ns(time_s), RGB_TOPIC)
        reading = self._make("sensor_msgs/msg/Range", header, 1, 0.05, 0.05, 12.0, range_m)
        self._write(RANGE_TOPIC, time_s, reading)

    def pose(self, time_s: float, position_mm: Array, camera_from_wall: Array) -> None:
        turn = cv2.Rodrigues(camera_from_wall.T)[0].ravel()
        angle = float(np.linalg.norm(turn))
        quaternion = (*turn * np.sinc(angle / 2 / np.pi) / 2, np.cos(angle / 2))
        pose = self._make(
            "geometry_msgs/msg/Pose",
            self._make("geometry_msgs/msg/Point", *position_mm / 1000),
            self._make("geometry_msgs/msg/Quaternion", *quaternion),
        )
        header = replace(self._header(stamp_ns(time_s), POSE_TOPIC), frame_id="wall")
        self._write(POSE_TOPIC, time_s, self._make("geometry_msgs/msg/PoseStamped", header, pose))

    def _described(self, topic: str, frame: Frame) -> dict[str, Any]:
        width, height = frame.size
        return {"header": self._header(frame.stamp_ns, topic), "width": width, "height": height}

    def _header(self, time_ns: int, topic: str) -> Any:
        stamp = self._make("builtin_interfaces/msg/Time", *divmod(time_ns, 10**9))
        return self._make("std_msgs/msg/Header", stamp, topic.split("/")[1] + "_optical")

    def _make(self, kind: str, *values: Any, **fields: Any) -> Any:
        return self._store.types[kind](*values, **fields)

    def _write(self, topic: str, arrival_s: float, message: Any) -> None:
        kind = message.__msgtype__
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=self._store
            )
        data = self._store.serialize_cdr(message, kind)
        self._writer.write(self._connections[topic], stamp_ns(arrival_s), data)
