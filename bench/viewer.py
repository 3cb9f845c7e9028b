"""A stand-in for rviz: it subscribes to the overlay and the mask, and says when it has."""

from contextlib import suppress

import rclpy
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import Image

rclpy.init()
node = rclpy.create_node("viewer")
for name in ("overlay", "mask"):
    node.create_subscription(Image, f"/crack_inspect/{name}", id, 5)
with suppress(KeyboardInterrupt, ExternalShutdownException):
    while not node.count_publishers("/crack_inspect/overlay"):
        rclpy.spin_once(node, timeout_sec=0.1)
    print("watching", flush=True)
    rclpy.spin(node)
