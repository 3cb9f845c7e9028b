"""Plays a bag into the pipeline's inputs, with /clock, once the nodes are listening."""

import argparse
import logging
import sys
import time
from contextlib import closing
from pathlib import Path
from threading import Event

from rclpy.node import Node
from rclpy.time import Time
from rclpy.utilities import remove_ros_args
from rosgraph_msgs.msg import Clock

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.bag import Bag
from crack_inspect_ros.frames.topics import Topics
from crack_inspect_ros.nodes.inputs import message_class
from crack_inspect_ros.nodes.process import run_process
from crack_inspect_ros.nodes.stage import NAMESPACE

log = logging.getLogger("crack_inspect_ros.player")


def play(stopping: Event) -> None:
    parser = argparse.ArgumentParser("play", description=__doc__)
    parser.add_argument("bag", type=Path)
    for name in vars(Topics()):
        parser.add_argument(
            f"--{name}", default="", metavar="TOPIC", help="where the bag leaves doubt"
        )
    parser.add_argument("--rate", type=float, default=1.0, help="times the recorded speed")
    parser.add_argument("--listeners", type=int, default=1, help="RGB subscriptions to wait for")
    arguments = parser.parse_args(remove_ros_args(sys.argv)[1:])
    if not arguments.rate > 0:
        parser.error("the rate must be above 0")
    topics = Topics(*(getattr(arguments, name) for name in vars(Topics())))

    with closing(Bag(arguments.bag.expanduser(), topics, log.warning)) as bag:
        if "rgb/image" not in bag.inputs:
            raise InspectError(
                "The nodes need an RGB camera, and this bag has only a thermal one. "
                "Use `crack-inspect run` on it."
            )
        for text in bag.passed_over:
            log.warning(text)
        node = Node("player", namespace=NAMESPACE)
        publishers = {
            name: node.create_publisher(message_class(bag.type_of(name)), name, 5)
            for name in bag.inputs
        }
        clock = node.create_publisher(Clock, "/clock", 1)
        while publishers["rgb/image"].get_subscription_count() < arguments.listeners:
            if stopping.wait(0.05):
                return
        stopping.wait(0.5)  # the other inputs are subscribed within moments
        log.info("Playing %s.", ", ".join(bag.inputs.values()))
        started_s, first_ns = time.monotonic(), None
        for name, time_ns, data in bag.serialised():
            first_ns = time_ns if first_ns is None else first_ns
            if stopping.wait(
                started_s + (time_ns - first_ns) / 1e9 / arguments.rate - time.monotonic()
            ):
                return
            if name == "rgb/image":
                clock.publish(Clock(clock=Time(nanoseconds=time_ns).to_msg()))
            publishers[name].publish(data)
        stopping.wait(1)  # for the last frames to come through
        log.info("The bag has ended.")


if __name__ == "__main__":
    sys.exit(run_process(play))
