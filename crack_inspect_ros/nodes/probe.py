"""Listens to live cameras for `crack-inspect doctor`, and prints what it finds as JSON."""

import json
import sys
import time
from collections import deque
from collections.abc import Iterator
from functools import partial
from threading import Event
from typing import Any

import rclpy
from rclpy.node import Node

from crack_inspect_ros.checkup.cameras import check_cameras
from crack_inspect_ros.checkup.finding import Finding
from crack_inspect_ros.frames.topics import Topics, choose_inputs, passed_over
from crack_inspect_ros.nodes.inputs import Input, published_topics
from crack_inspect_ros.nodes.process import run_process
from crack_inspect_ros.settings import Settings

DISCOVERY_S = 2


class Probe:
    def __init__(self, stopping: Event) -> None:
        self.node, self.inputs = Node("crack_inspect_doctor"), dict[str, Input]()
        self._stopping = stopping

    def listen(self, topics: dict[str, str], seconds: float) -> Iterator[tuple[str, int, Any]]:
        heard: deque[tuple[str, int, Any]] = deque()
        types = published_topics(self.node)

        def take(name: str, message: Any) -> None:
            heard.append((name, time.time_ns(), message))

        for name, topic in topics.items():
            self.inputs[name] = Input(self.node, topic, partial(take, name), (types[topic],))
            self.inputs[name].poll()
        deadline_s = time.monotonic() + seconds
        while time.monotonic() < deadline_s and not self._stopping.is_set():
            rclpy.spin_once(self.node, timeout_sec=0.1)
            while heard:
                yield heard.popleft()
        for subscription in list(self.node.subscriptions):
            self.node.destroy_subscription(subscription)

    def first(self, topic: str) -> Any:
        """None if no message comes within a second."""
        return next((message for _, _, message in list(self.listen({"": topic}, 1))), None)


def probe(stopping: Event) -> None:
    asked = json.loads(sys.argv[1])
    ears = Probe(stopping)
    stopping.wait(DISCOVERY_S)
    types = published_topics(ears.node)
    inputs = choose_inputs(types, ears.first, Topics(*asked["topics"]))
    findings = check_cameras(
        inputs, ears.listen(inputs, asked["seconds"]), Settings.of(asked["settings"])
    )
    findings += [Finding("WARN", "scale", text) for text in passed_over(types, inputs)]
    for camera in ("rgb", "thermal"):
        if heard := ears.inputs.get(f"{camera}/image"):
            if not heard.received:
                findings.append(
                    Finding("ERROR" if camera == "rgb" else "WARN", camera, str(heard.trouble(0)))
                )
            elif heard.reliable:
                findings.append(Finding("OK", f"{camera} QoS", "reliable"))
            else:
                findings.append(
                    Finding(
                        "OK",
                        f"{camera} QoS",
                        "best-effort: if frames are lost, start its driver with config/fastdds.xml",
                    )
                )
    print(json.dumps({"inputs": inputs, "findings": findings}))


if __name__ == "__main__":
    sys.exit(run_process(probe))
