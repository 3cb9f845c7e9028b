import csv
import math

import cv2
import numpy as np
import pytest
from hypothesis import settings
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from crack_inspect_ros.cli.__main__ import main
from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.simulation.cracks import Line, coverage
from crack_inspect_ros.simulation.flight import Flight, stamp_ns
from crack_inspect_ros.simulation.noise import fractal_noise, photograph
from crack_inspect_ros.simulation.recording import write_bag, write_folder
from crack_inspect_ros.simulation.scenario import Scenario

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def flight():
    return Flight(Scenario(seed=7))


@pytest.fixture(scope="session")
def bag(flight, tmp_path_factory):
    path = tmp_path_factory.mktemp("recordings") / "night bag"
    write_bag(flight, 20, path)
    return path


@pytest.fixture(scope="session")
def folder(flight, tmp_path_factory):
    path = tmp_path_factory.mktemp("recordings") / "Brücke 1"
    write_folder(flight, 4, path)
    return path


@pytest.fixture
def command(capsys):
    """Runs crack-inspect, checks its exit status, and gives all that it printed."""

    def run(*words, status=0):
        found = main([str(word) for word in words])
        printed = "".join(capsys.readouterr())
        assert found == status, printed
        return printed

    return run


@pytest.fixture
def _no_second_look(monkeypatch):
    """For tests of geometry. It would rightly take their ruled lines for joints."""
    monkeypatch.setattr("crack_inspect_ros.survey.surveyor.second_look_model", lambda _: None)


@pytest.fixture
def run(command, tmp_path_factory):
    """Runs a source. It gives what was printed, the rows of cracks.csv, and the results folder."""

    def run(source, *options):
        out = tmp_path_factory.mktemp("results")
        printed = command("run", source, "--out", out, *options)
        with (out / "cracks.csv").open(encoding="utf-8", newline="") as file:
            return printed, list(csv.DictReader(file)), out

    return run


@pytest.fixture
def folder_of(tmp_path_factory):
    def folder_of(*images):
        (rgb := tmp_path_factory.mktemp("photographs") / "rgb").mkdir()
        for index, image in enumerate(images):
            cv2.imwrite(str(rgb / f"{index}.png"), image)
        return rgb.parent

    return folder_of


class Messages:
    """sensor_msgs as a bag holds them. `bag` stamps each with its frame's time."""

    def __init__(self, home, store=Stores.ROS2_HUMBLE):
        self.home, self.store = home, get_typestore(store)

    def of(self, kind, **fields):
        return self.store.types[f"sensor_msgs/msg/{kind}"](header=None, **fields)

    def image(self, pixels, encoding="mono8"):
        height, width = pixels.shape[:2]
        data = np.ascontiguousarray(pixels).view(np.uint8).ravel()
        shape = {"height": height, "width": width, "step": len(data) // height}
        return self.of("Image", encoding=encoding, is_bigendian=0, data=data, **shape)

    def range(self, metres, limits=(0.05, 1000), **more):
        limits = dict(zip(("min_range", "max_range"), limits, strict=True))
        return self.of("Range", radiation_type=1, field_of_view=0.1, range=metres, **limits, **more)

    def info(self, size=(640, 512), focal=600, centre=None, d=(0,) * 5, binning=0, roi=(0,) * 4):
        """`roi` is x, y, the width and the height."""
        x, y = centre or (np.array(size) - 1) / 2
        k = np.array([focal, 0, x, 0, focal, y, 0, 0, 1], float) * bool(focal)
        region = self.store.types["sensor_msgs/msg/RegionOfInterest"]
        return self.of(
            "CameraInfo",
            width=size[0],
            height=size[1],
            distortion_model="plumb_bob",
            d=np.array(d, float),
            k=k,
            r=np.eye(3).ravel(),
            p=np.insert(k, [3, 6, 9], 0),
            binning_x=binning,
            binning_y=binning,
            roi=region(roi[0], roi[1], roi[3], roi[2], False),
        )

    def bag(self, frames, **options):
        """Each frame is a dict of messages by topic, or None for one that is lost. 10 Hz."""
        path, connections, types = self.home.mktemp("bag") / "bag", {}, self.store.types
        with Writer(path, version=8, **options) as writer:
            for index, messages in enumerate(frames):
                at_ns = stamp_ns(index / 10)
                stamp = types["builtin_interfaces/msg/Time"](*divmod(at_ns, 10**9))
                for topic, message in (messages or {}).items():
                    kind, message.header = (
                        message.__msgtype__,
                        types["std_msgs/msg/Header"](stamp, ""),
                    )
                    if topic not in connections:
                        connections[topic] = writer.add_connection(
                            topic, kind, typestore=self.store
                        )
                    writer.write(connections[topic], at_ns, self.store.serialize_cdr(message, kind))
        return path


@pytest.fixture(scope="session")
def messages(tmp_path_factory):
    return Messages(tmp_path_factory)


@pytest.fixture(scope="session")
def jazzy_messages(tmp_path_factory):
    return Messages(tmp_path_factory, Stores.ROS2_JAZZY)


class Wall:
    """Lit concrete with straight cracks of exact widths, each given as (start, end, width)."""

    def __init__(self, cracks, size=(640, 512), blur_px=0.8, seed=0, zigzag_px=0):
        rng, lines = np.random.default_rng(seed), []
        for start, end, width in cracks:
            points = np.linspace(start, end, round(2 * math.dist(start, end)))
            along, aside = np.argsort(-np.ptp(points, axis=0))
            points[:, aside] += zigzag_px * (
                np.sin(points[:, along] / 9) + 2 * np.sin(points[:, along] / 23)
            )
            lines.append(Line(points, np.full(len(points), float(width))))
        albedo = np.exp(0.12 * fractal_noise(rng, size, 2, 60)) * (1 - 0.8 * coverage(lines, size))
        self.light = cv2.GaussianBlur(albedo.astype(np.float32), (0, 0), blur_px)
        # Wider than the cracks, as labels often are.
        self.mask = (coverage(lines, size, 5) > 0.3).astype(np.uint8) * 255

    def view(self, left=0, top=0, index=0, level=120, size=(640, 512), **more):
        """The arguments of Surveyor.add."""
        window = np.s_[top : top + size[1], left : left + size[0]]
        pixels = photograph(np.random.default_rng(index), self.light[window], level)
        pair = Pair(Frame(pixels, stamp_ns(index / 10)), name=str(index), **more)
        return pair, None, self.mask[window].copy()

    def pictures(self, lefts, **more):
        return [self.view(left, 0, index, **more)[0].rgb.pixels for index, left in enumerate(lefts)]


@pytest.fixture(scope="session")
def wall_with():
    return Wall
