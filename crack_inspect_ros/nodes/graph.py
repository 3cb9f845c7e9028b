"""The nodes in one process: all of them, or the one that is named."""

import argparse
import sys
from contextlib import ExitStack
from importlib import import_module
from threading import Event
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import get_logger
from rclpy.utilities import remove_ros_args

from crack_inspect_ros.machine import return_free_memory
from crack_inspect_ros.nodes.stage import Stage

STAGES = ("registration", "fusion", "segmentation", "survey")
TRIM_EVERY_S = 10.0


def run_graph(stopping: Event) -> None:
    parser = argparse.ArgumentParser("inspect", description=__doc__)
    parser.add_argument("node", nargs="?", choices=STAGES)
    nodes = _create(parser.parse_args(remove_ros_args(sys.argv)[1:]).node)
    executor = SingleThreadedExecutor()
    with ExitStack() as held:
        for node in nodes:
            held.callback(node.destroy_node)
            held.callback(node.stop)
            node.start()
            executor.add_node(node)
        nodes[0].every(TRIM_EVERY_S, lambda: nodes[0].background.submit(return_free_memory))
        while not stopping.is_set():
            try:
                executor.spin_once(timeout_sec=0.2)
            except Exception as error:  # an invalid lifecycle request, or a message that is junk
                get_logger("crack_inspect").error(str(error), throttle_duration_sec=5)


def _create(name: str | None) -> list[Stage[Any]]:
    """Last stage first, so that each is ready before the one that feeds it."""
    nodes: list[Stage[Any]] = []
    for each in [name] if name else STAGES[::-1]:  # a process imports only what it runs
        kind = getattr(import_module(f"crack_inspect_ros.nodes.{each}"), f"{each.title()}Node")
        nodes.append(
            kind(name is None) if each == "survey" else kind(nodes[-1].hand if nodes else None)
        )
    if name:
        return nodes
    last, middle, first = (node.worker for node in nodes[1:])
    # A frame that would only queue for the network, or be dropped there, is not begun yet.
    first.hold_back_s = lambda: (
        last.backlog_s() + middle.in_hand * last.typical_s - first.typical_s - middle.typical_s
    )
    return nodes
