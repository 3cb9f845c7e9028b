"""`python -m crack_inspect_ros.nodes [NODE] --ros-args ...`"""

import sys
from threading import Event

from crack_inspect_ros.machine import share_cores


def _graph(stopping: Event) -> None:
    from crack_inspect_ros.nodes.graph import run_graph  # slow, so only once signals are handled

    run_graph(stopping)


if __name__ == "__main__":
    share_cores()
    from crack_inspect_ros.nodes.process import run_process  # rclpy imports NumPy

    sys.exit(run_process(_graph))
