"""ros2 launch crack_inspect_ros inspect.launch.py rgb:=TOPIC thermal:=TOPIC"""

import signal
import time
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from ament_index_python import get_package_share_directory
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch.events.process import ProcessExited
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from crack_inspect_ros.frames.topics import READINGS, Topics, camera_inputs
from crack_inspect_ros.frames.yaml_files import read_yaml
from crack_inspect_ros.settings import NAMED_SECOND_LOOKS, SHIPPED_MODELS

PACKAGE = "crack_inspect_ros"
STAGES = ("registration", "fusion", "segmentation", "survey")
TEXTS = {
    "rgb": "The RGB camera's Image or CompressedImage topic. In a bag it is found unasked.",
    "thermal": "The thermal camera's topic.",
    "cameras": "Ready-made topics, such as realsense,boson: names in config/cameras/, or files.",
    "range": "A sensor_msgs/Range topic with the distance to the surface.",
    "depth": "A depth image topic, aligned to the RGB camera.",
    "pose": "An Odometry or PoseStamped topic, to say where each crack was seen from.",
    "gps": "A NavSatFix topic, for the same.",
    "out": "A folder for cracks.csv and report.html.",
    "mm_per_px": "The size of a pixel on the surface, if there is no depth or range to tell it.",
    "frame": "rviz's fixed frame: the RGB images' frame_id, or one that tf ties to it.",
    "bag": "A bag to replay on simulated time, in place of live cameras.",
    "params": "A parameter file, like config/params.yaml.",
    "model": "An ONNX model in place of the default one, or open, which allows paid work.",
    "second_look": "A second look of your own, or none to list every mark.",
    "namespace": "For a second rig: its nodes and topics go here, not under /crack_inspect.",
    "camera_mask": "An image that is black on what is fixed to the RGB camera, such as a guard.",
    "rig": "A rig file from `crack-inspect calibrate` or the save_rig service.",
}
SWITCHES = {
    "rviz": ("false", "Open rviz on the overlay, the mask and the markers."),
    "composed": ("true", "One process for all nodes, rather than one each."),
}
MOST_FAILED_STARTS, SHORTEST_LIFE_S = 5, 20


class _Respawning:
    """Ends the launch if starting one process again would only fail again."""

    def __init__(self) -> None:
        self._started_s, self._failures = time.monotonic(), 0

    def on_exit(self, event: ProcessExited, context: LaunchContext) -> list[Action] | None:
        now_s = time.monotonic()
        # A library that aborts on import may do so only after minutes of building an engine.
        failed = now_s - self._started_s < SHORTEST_LIFE_S or event.returncode == -signal.SIGABRT
        self._started_s, self._failures = now_s, (self._failures + 1) * failed
        # Status 1 or 2 is a node's refusal of its settings or its model.
        hopeless = event.returncode in (1, 2) or self._failures >= MOST_FAILED_STARTS
        if hopeless and (stop := _stop_all(event, context)):
            return [LogInfo(msg=f"{event.process_name} cannot keep running. See above."), stop]
        return None


def generate_launch_description() -> LaunchDescription:
    texts = [
        DeclareLaunchArgument(name, default_value="", description=text)
        for name, text in TEXTS.items()
    ]
    switches = [
        DeclareLaunchArgument(
            name,
            default_value=default,
            description=text,
            choices=["true", "false", "True", "False"],
        )
        for name, (default, text) in SWITCHES.items()
    ]
    return LaunchDescription([*texts, *switches, OpaqueFunction(function=_actions)])


def _actions(context: LaunchContext) -> list[Action]:
    given = {name: context.launch_configurations[name] for name in TEXTS}
    rviz, composed = (context.launch_configurations[name].lower() == "true" for name in SWITCHES)
    named = {"model": SHIPPED_MODELS, "second_look": NAMED_SECOND_LOOKS}
    for name in ("bag", "params", "model", "second_look", "rig", "camera_mask"):
        if given[name] and given[name] not in named.get(name, ()):
            given[name] = str(Path(given[name]).expanduser().absolute())
            if not Path(given[name]).exists():  # launch itself would only warn of a params file
                raise FileNotFoundError(f"{name}:={given[name]} does not exist. Check the path.")

    for camera in filter(None, given["cameras"].split(",")):
        given |= {name: given[name] or topic for name, topic in _ready_made(camera.strip()).items()}
    namespace = "/" + (given["namespace"].strip("/") or "crack_inspect")
    topics = {name: "/" + given[name].lstrip("/") for name in asdict(Topics()) if given[name]}
    overrides = {"use_sim_time": True} if given["bag"] else {}
    for key, name in (
        ("model", "model"),
        ("survey.second_look", "second_look"),
        ("registration.rig", "rig"),
        ("camera.mask", "camera_mask"),
        ("survey.folder", "out"),
        ("survey.mm_per_px", "mm_per_px"),
    ):
        if given[name]:
            overrides[key] = ParameterValue(given[name], value_type=str)
    parameters = [each for each in (given["params"], overrides) if each]
    # The player publishes straight to the inputs, so a replay never mixes with live cameras.
    inputs = {} if given["bag"] else _live_inputs(topics)

    # No name= here: it would rename every node of a process.
    actions = [
        Node(
            package=PACKAGE,
            executable="inspect",
            arguments=stage,
            parameters=parameters,
            remappings=list(inputs.items()),
            namespace=namespace,
            output="screen",
            respawn=True,
            respawn_delay=0.2,
            on_exit=_Respawning().on_exit,
        )
        for stage in ([[]] if composed else [[stage] for stage in STAGES])
    ]
    if given["bag"]:
        options = [f"--{name}={topic}" for name, topic in topics.items()]
        options.append(f"--listeners={1 if composed else len(STAGES)}")
        actions.append(
            Node(
                package=PACKAGE,
                executable="play",
                arguments=[given["bag"], *options],
                namespace=namespace,
                output="screen",
                on_exit=lambda event, context: (
                    _stop_all(event, context) if event.returncode or not rviz else None
                ),
            )
        )
    if rviz:
        # Raises now. If launch found it missing later, it would leave the nodes running.
        get_package_share_directory("rviz2")
        layout = Path(get_package_share_directory(PACKAGE)) / "config" / "inspect.rviz"
        actions.append(
            Node(
                package="rviz2",
                executable="rviz2",
                arguments=[
                    "-d",
                    str(layout),
                    "-f",
                    given["frame"] or _frame_of(given["bag"], topics),
                ],
                parameters=[{"use_sim_time": bool(given["bag"])}],
                remappings=[
                    (f"/crack_inspect/{name}", f"{namespace}/{name}")
                    for name in ("overlay", "mask", "fused", "markers")
                ],
            )
        )
    return actions


def _frame_of(bag: str, topics: dict[str, str]) -> str:
    """A replay has no tf, so the markers show only in their own frame."""
    if not bag:
        return "base_link"
    from crack_inspect_ros.frames.bag import Bag  # slow to import

    with closing(Bag(Path(bag), Topics(**topics), lambda _: None)) as opened:
        frames = (message for name, _, message in opened.messages() if name == "rgb/image")
        return next((each.header.frame_id for each in frames), "") or "base_link"


def _ready_made(camera: str) -> dict[str, str]:
    folder = Path(get_package_share_directory(PACKAGE)) / "config" / "cameras"
    files = {path.stem: path for path in sorted(folder.glob("*.yaml"))}
    path = files.get(camera.lower(), Path(camera).expanduser())
    if not path.is_file():
        raise FileNotFoundError(
            f"cameras:={camera} is neither a file nor one of {', '.join(files)}."
        )
    return read_yaml(
        path,
        "a camera's topics",
        lambda given: {name: topic for name, topic in asdict(Topics(**given)).items() if topic},
    )


def _live_inputs(topics: dict[str, str]) -> dict[str, str]:
    cameras = {name: topics[name] for name in ("rgb", "thermal") if name in topics}
    options = {name: name.removesuffix("/image") for name in READINGS}
    return camera_inputs(cameras) | {
        name: topics[option] for name, option in options.items() if option in topics
    }


def _stop_all(event: ProcessExited, context: LaunchContext) -> Shutdown | None:
    return None if context.is_shutdown else Shutdown(reason=f"{event.process_name} ended")
