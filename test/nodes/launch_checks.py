"""inspect.launch.py under launch_testing. test_launch.py runs this, with a bag in BAG."""

import os
import time
import unittest
from pathlib import Path

import launch_testing
import launch_testing.markers
import rclpy
from ament_index_python import get_package_share_directory
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from sensor_msgs.msg import Image

from crack_inspect_ros.frames.messages import decode


@launch_testing.parametrize("composed", ["true", "false"])
@launch_testing.markers.keep_alive
def generate_test_description(composed):
    share = Path(get_package_share_directory("crack_inspect_ros"))
    arguments = {
        "bag": os.environ["BAG"],
        "composed": composed,
        "params": str(share / "config/params.yaml"),
    }
    return LaunchDescription(
        [
            IncludeLaunchDescription(
                str(share / "launch/inspect.launch.py"), launch_arguments=arguments.items()
            ),
            launch_testing.actions.ReadyToTest(),
        ]
    )


class WhileRunning(unittest.TestCase):
    def test_masks_come_from_nodes_with_their_own_names(self):
        rclpy.init()
        self.addCleanup(rclpy.shutdown)
        node, masks, deadline = rclpy.create_node("check"), [], time.monotonic() + 60
        node.create_subscription(Image, "/crack_inspect/mask", masks.append, 5)
        while len(masks) < 2 and time.monotonic() < deadline:
            rclpy.spin_once(node, timeout_sec=0.1)
        assert decode(masks[1]).any()
        assert {"registration", "fusion", "segmentation", "survey"} <= set(node.get_node_names())


@launch_testing.post_shutdown_test()
class AfterShutdown(unittest.TestCase):
    def test_every_process_exits_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
