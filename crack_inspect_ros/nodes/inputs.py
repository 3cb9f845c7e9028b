"""Subscriptions that match whatever the publisher turns out to be."""

import re
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from threading import Condition
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from crack_inspect_ros.frames.messages import Incoming, stamp_ns
from crack_inspect_ros.frames.topics import IMAGE_TYPES, OWN_OUTPUT

SILENCE_S = 4.0


def message_class(name: str) -> Any:
    package, _, kind = name.split("/")
    return getattr(import_module(f"{package}.msg"), kind)


def published_topics(node: Node) -> dict[str, str]:
    """Each one's type."""
    found = node.get_topic_names_and_types()
    return {topic: types[0] for topic, types in found if node.count_publishers(topic)}


def lost_shared_memory() -> bool:
    """Whether a file that Fast DDS has open in this process has been deleted.

    It holds a lock file for each of its own ports and segments, and none for those of others.
    """
    targets = []
    for descriptor in Path("/proc/self/fd").glob("*"):
        with suppress(OSError):
            targets.append(str(descriptor.readlink()))
    return any(
        re.fullmatch(r"/dev/shm/fast(rtps|dds)_\w+_el \(deleted\)", each) for each in targets
    )


class Input:
    """Subscribes with the type, reliability and durability on offer, whenever they appear.

    A best-effort subscription to a reliable camera would lose most large frames.
    """

    def __init__(
        self,
        node: Node,
        name: str,
        callback: Callable[[Any], object],
        types: tuple[str, ...] = IMAGE_TYPES,
    ) -> None:
        self.topic = node.resolve_topic_name(name)
        self.received = 0
        self._node, self.name, self._callback, self._types = node, name, callback, types
        self._offer: tuple[str, bool, bool] | None = None
        self._subscription = None
        self._published = False
        self._counted = time.monotonic(), 0
        self._heard_s = time.monotonic()

    @property
    def reliable(self) -> bool:
        return bool(self._offer and self._offer[1])

    @property
    def is_expected(self) -> bool:
        """Whether the user has named a topic for it, or something has published on its own."""
        return bool(self._offer) or self.topic != self._node.resolve_topic_name(
            self.name, only_expand=True
        )

    def rate_hz(self) -> float:
        """Since this was last asked."""
        (then_s, before), self._counted = self._counted, (time.monotonic(), self.received)
        return (self.received - before) / (self._counted[0] - then_s)

    def poll(self) -> None:
        found = self._node.get_publishers_info_by_topic(self.name)
        found = [each for each in found if each.topic_type in self._types]
        self._published = bool(found)
        if not found:
            return
        reliable = all(each.qos_profile.reliability == ReliabilityPolicy.RELIABLE for each in found)
        # A camera_info may have been published once, before this node started.
        latched = all(
            each.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for each in found
        )
        if self._offer == (found[0].topic_type, reliable, latched):
            return
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._offer = found[0].topic_type, reliable, latched
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        kind = message_class(found[0].topic_type)
        durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
        qos = QoSProfile(depth=5, reliability=policy, durability=durability)
        self._subscription = self._node.create_subscription(kind, self.name, self._take, qos)

    def trouble(self, silence_s: float = SILENCE_S) -> str | None:
        """Why a camera has been silent, and what to do."""
        if time.monotonic() - self._heard_s < silence_s:
            return None
        if lost_shared_memory():
            return (
                f"No frames arrive on {self.topic}, and this process's files in /dev/shm have been "
                "deleted. Start the nodes and the camera's driver again. systemd deletes them at "
                "logout unless logind.conf has RemoveIPC=no."
            )
        if not self._published:
            present = [
                topic
                for topic, kind in published_topics(self._node).items()
                if kind in IMAGE_TYPES and not OWN_OUTPUT.search(topic)
            ]
            camera = self.name.partition("/")[0]
            return (
                f"Nothing publishes images on {self.topic}. Image topics present: "
                f"{', '.join(sorted(present)) or 'none'}. Start the camera, or name its topic with "
                f"{camera}:=TOPIC."
            )
        if not self.reliable:
            return (
                f"No frames arrive on {self.topic}, whose publisher is best-effort. If the camera "
                "has not stopped: Fast DDS loses "
                "large images unless the camera's process loads this package's config/fastdds.xml."
            )
        return f"No frames arrive on {self.topic}, though it has a publisher. Check the camera."

    def _take(self, message: Any) -> None:
        self.received += 1
        self._heard_s = time.monotonic()
        self._callback(message)


class FrameCache:
    """A camera's last frames, for a stage in its own process to look up by stamp."""

    def __init__(self, capacity: int) -> None:
        self._frames: deque[Incoming] = deque(maxlen=capacity)
        self._changed = Condition()

    def add(self, message: Any) -> None:
        with self._changed:
            self._frames.append(Incoming(message))
            self._changed.notify()

    def get(self, header: Any) -> Incoming | None:
        """Waits a moment: a small message can overtake the frame that it is about."""
        wanted_ns = stamp_ns(header)

        def find() -> Incoming | None:
            return next(
                (each for each in reversed(self._frames) if each.stamp_ns == wanted_ns), None
            )

        with self._changed:
            return self._changed.wait_for(find, timeout=0.1)
