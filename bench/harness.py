"""The real nodes in their own processes, and a node that feeds them and listens, on loopback."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.nodes.conversions import image_message
from crack_inspect_ros.nodes.graph import STAGES
from crack_inspect_ros.nodes.process import use_large_image_profile


def confine_ros() -> None:
    """To loopback and a domain of its own, for this process and its children."""
    os.environ["ROS_DOMAIN_ID"] = str(30 + os.getpid() % 70)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    for name in (
        "ROS_STATIC_PEERS",
        "ROS_DISCOVERY_SERVER",
        "FASTRTPS_DEFAULT_PROFILES_FILE",
        "FASTDDS_DEFAULT_PROFILES_FILE",
    ):
        os.environ.pop(name, None)
    use_large_image_profile()


class Process:
    def __init__(self, *command: str) -> None:
        self._log = tempfile.NamedTemporaryFile("w+", encoding="utf-8")  # noqa: SIM115
        self.popen = subprocess.Popen(command, stdout=self._log, stderr=subprocess.STDOUT)

    @property
    def output(self) -> str:
        with open(self._log.name, encoding="utf-8") as log:  # noqa: PTH123
            return log.read()

    def stop(self, number: int = signal.SIGINT) -> int:
        self.popen.send_signal(number)
        try:
            return self.popen.wait(15)
        finally:
            self.popen.kill()


class Harness:
    def __init__(self, held: ExitStack) -> None:
        self.node = rclpy.create_node("harness")
        self.processes: list[Process] = []
        self.diagnostics: dict[str, list[Any]] = defaultdict(list)
        self._held, self._executor = held, SingleThreadedExecutor()
        self._executor.add_node(self.node)
        held.callback(self.node.destroy_node)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._note, 20)

    def start(self, *command: str) -> Process:
        self.processes.append(Process(*command))
        self._held.callback(self.processes[-1].stop)
        return self.processes[-1]

    def kill_and_respawn(self, process: Process) -> Process:
        """As the launch file does. Fast DDS leaves a killed process's segment behind."""
        locks = [each.resolve() for each in Path(f"/proc/{process.popen.pid}/fd").iterdir()]
        process.stop(signal.SIGKILL)
        for lock in locks:
            if re.fullmatch(r"/dev/shm/fast(rtps|dds)_[0-9a-f]{16}_el", str(lock)):
                for path in (lock, Path(str(lock).removesuffix("_el"))):
                    self._held.callback(path.unlink, missing_ok=True)
        self.processes.remove(process)
        return self.start(*process.popen.args)

    def start_nodes(self, composed: bool = True, **settings: object) -> list[Process]:
        options = [word for key, value in settings.items() for word in ("-p", f"{key}:={value}")]
        return [
            self.start(
                sys.executable, "-m", "crack_inspect_ros.nodes", *stage, "--ros-args", *options
            )
            for stage in ([()] if composed else [(stage,) for stage in STAGES])
        ]

    def wait_for_nodes(self, seconds: float = 60) -> None:
        self.wait(lambda: all(self.diagnostics[stage] for stage in STAGES), seconds)

    def start_viewer(self) -> Process:
        viewer = self.start(sys.executable, str(Path(__file__).with_name("viewer.py")))
        self.wait(lambda: "watching" in viewer.output)
        return viewer

    def play(self, *arguments: str) -> Process:
        return self.start(sys.executable, "-m", "crack_inspect_ros.nodes.player", *arguments)

    def listen(self, name: str, callback: Callable[[Any], object], kind: type = Image) -> None:
        self.node.create_subscription(kind, f"/crack_inspect/{name}", callback, 30)

    def publisher(self, name: str, kind: type = Image, qos: QoSProfile | int = 5) -> Any:
        return self.node.create_publisher(
            kind, name if name[0] == "/" else f"/crack_inspect/{name}", qos
        )

    def spin(self, seconds: float, until: Callable[[], object] = bool) -> bool:
        deadline = time.monotonic() + seconds
        while not until() and (left := deadline - time.monotonic()) > 0:
            self._executor.spin_once(min(left, 0.05))
        return bool(until())

    def wait(self, until: Callable[[], object], seconds: float = 60) -> None:
        """Raises, with what the processes said, if it does not happen or if one fails."""

        def failed() -> bool:
            return any(each.popen.poll() for each in self.processes)

        if not self.spin(seconds, lambda: until() or failed()) or not until():
            raise TimeoutError(
                "\n".join(["It did not happen.", *(each.output for each in self.processes)])
            )

    def facts(self, stage: str, index: int = -1) -> dict[str, str]:
        return {each.key: each.value for each in self.diagnostics[stage][index].values}

    def call(self, kind: type, name: str, request: Any) -> Any:
        client = self.node.create_client(kind, f"/crack_inspect/{name}")
        self.wait(client.service_is_ready)
        self.spin(0.3)
        answer = client.call_async(request)
        self.wait(answer.done)
        return answer.result()

    def _note(self, report: DiagnosticArray) -> None:
        for status in report.status:
            self.diagnostics[status.name.removeprefix("/crack_inspect/")].append(status)


@contextmanager
def harness() -> Iterator[Harness]:
    confine_ros()
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    with ExitStack() as held:
        held.callback(rclpy.try_shutdown)
        yield Harness(held)


def camera_message(frame: Frame) -> Image:
    header = Header(stamp=Time(nanoseconds=frame.stamp_ns).to_msg(), frame_id="camera")
    if frame.pixels.itemsize == 1:
        return image_message(header, frame.pixels)
    message = image_message(header, frame.pixels.view("u1"))
    message.width, message.encoding = frame.size[0], "mono16"
    return message
