from functools import partial

import pytest
from crack_inspect_ros.msg import Homography
from sensor_msgs.msg import Image

from bench.harness import camera_message, harness

OUTPUTS = {"homography": Homography, "fused": Image, "mask": Image, "overlay": Image}


@pytest.fixture
def live():
    with harness() as running:
        yield running


class Cameras:
    """Sends one pair at a time, and waits for all that comes of it."""

    def __init__(self, live, rgb_kind=Image, qos=5):
        self.live, self.heard = live, {}
        self.rgb, self.thermal = (
            live.publisher("rgb/image", rgb_kind, qos),
            live.publisher("thermal/image", Image, qos),
        )
        for name, kind in OUTPUTS.items():
            live.listen(name, lambda message, name=name: self.heard.update({name: message}), kind)

    def connect(self, subscriptions=1):
        self.live.wait_for_nodes()
        self.live.wait(lambda: self.rgb.get_subscription_count() >= subscriptions)
        self.live.wait(lambda: self.thermal.get_subscription_count() >= min(subscriptions, 2))
        self.live.spin(0.6)

    def send(self, rgb, thermal=None):
        self.heard.clear()
        if thermal:
            self.thermal.publish(camera_message(thermal))
            self.live.spin(0.05)
        self.rgb.publish(rgb if hasattr(rgb, "header") else camera_message(rgb))
        self.live.wait(lambda: len(self.heard) == len(OUTPUTS))
        return self.heard


@pytest.fixture
def cameras_of(live):
    return partial(Cameras, live)
