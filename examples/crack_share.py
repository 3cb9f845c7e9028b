#!/usr/bin/env python3
"""A subscriber of your own: pairs each mask with its overlay, and reports how much is cracked.

ros2 run crack_inspect_ros crack_share.py
"""

import contextlib

import cv2
import message_filters
import rclpy
from cv_bridge import CvBridge
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import Image


class CrackShare(Node):
    def __init__(self) -> None:
        super().__init__("crack_share")
        self._bridge = CvBridge()
        self._worst = 0.0
        self._save_to = self.declare_parameter("save_to", "").value
        topics = ("/crack_inspect/mask", "/crack_inspect/overlay")
        # Every output carries its RGB frame's header, so the stamps match exactly.
        subscribers = [message_filters.Subscriber(self, Image, topic) for topic in topics]
        message_filters.TimeSynchronizer(subscribers, 10).registerCallback(self._on_frame)

    def _on_frame(self, mask: Image, overlay: Image) -> None:
        share = (self._bridge.imgmsg_to_cv2(mask, "mono8") > 0).mean()
        self.get_logger().info(f"{share:.2%} of the frame is crack", throttle_duration_sec=1)
        if self._save_to and share > self._worst:
            self._worst = share
            cv2.imwrite(self._save_to, self._bridge.imgmsg_to_cv2(overlay, "bgr8"))


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(CrackShare())
    rclpy.try_shutdown()
