"""A ROS process of this package: its DDS profile, its logging and its signals."""

import logging
import os
import shutil
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from threading import Event, active_count

import rclpy
from ament_index_python import get_package_share_directory
from rclpy.logging import get_logger
from rclpy.signals import SignalHandlerOptions

from crack_inspect_ros.errors import InspectError, exit_status

log = logging.getLogger(__name__)

SEGMENT_BYTES = 64 * 2**20
_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")


def use_large_image_profile() -> None:
    """Fast DDS's own shared-memory segment is smaller than one frame. A user's profile wins."""
    if any(os.environ.get(name) for name in _PROFILE_VARIABLES):
        return
    if shutil.disk_usage("/dev/shm").free < 1.1 * SEGMENT_BYTES:
        log.warning("/dev/shm is too small for large images. Give a container --shm-size=1g.")
        return
    # A profile's transports are added to those of a localhost-only ROS, and would undo it.
    confined = os.environ.get("ROS_LOCALHOST_ONLY") == "1"
    confined |= os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") in ("LOCALHOST", "OFF")
    config = Path(get_package_share_directory("crack_inspect_ros")) / "config"
    profile = config / ("fastdds_loopback.xml" if confined else "fastdds.xml")
    os.environ.update(dict.fromkeys(_PROFILE_VARIABLES, str(profile)))


class _ToRos(logging.Handler):
    """The core's log, with each kind of line once in five seconds at most."""

    def __init__(self) -> None:
        super().__init__()
        self._quiet_until_s: dict[object, float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        kind, now_s = record.msg, time.monotonic()
        if now_s < self._quiet_until_s.get(kind, 0):
            return
        self._quiet_until_s[kind] = now_s + 5
        if record.levelno >= logging.WARNING:
            get_logger("crack_inspect").warning(record.getMessage())
        else:
            get_logger("crack_inspect").info(record.getMessage())


def run_process(program: Callable[[Event], None]) -> int:
    """The exit status of `program`, which is to return once its event is set by a signal."""
    stopping = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    core_log = logging.getLogger("crack_inspect_ros")
    core_log.setLevel(logging.INFO)
    core_log.addHandler(_ToRos())

    def with_ros() -> None:
        use_large_image_profile()
        try:
            rclpy.init(args=sys.argv, signal_handler_options=SignalHandlerOptions.NO)
        except RuntimeError as error:
            raise InspectError(
                f"ROS cannot use these arguments or this parameter file: {error}"
            ) from error
        try:
            program(stopping)
        finally:
            rclpy.try_shutdown()

    status = exit_status(with_ros, interrupted=0)
    if active_count() > 1:
        # A registration search is still in OpenCV, and Python's own exit would abort it noisily.
        sys.stdout.flush()
        os._exit(status)
    return status
