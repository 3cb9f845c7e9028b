"""The settings as ROS parameters."""

from collections.abc import Iterable

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.settings import SPECS, Settings

_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")


class LiveSettings:
    """Checks all that the user gave, then declares the settings that this node uses.

    The node must declare its overrides automatically, or a mistyped name would pass unseen.
    """

    def __init__(self, node: Node, prefixes: tuple[str, ...]) -> None:
        given = _ours(node.get_parameters_by_prefix("").values())
        self.now = Settings.of(given)
        for name in given:
            node.undeclare_parameter(name)
        values = self.now.by_key()
        for spec in SPECS:
            if spec.key.startswith(prefixes):
                descriptor = ParameterDescriptor(
                    description=spec.help,
                    additional_constraints=spec.allowed,
                    read_only=not spec.live,
                    dynamic_typing=spec.live,  # so that 1 serves for 1.0
                )
                node.declare_parameter(spec.key, values[spec.key], descriptor, ignore_override=True)
        node.add_on_set_parameters_callback(self._change)

    def _change(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            self.now = Settings.of(self.now.by_key() | _ours(parameters))
        except InspectError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def _ours(parameters: Iterable[Parameter]) -> dict[str, object]:
    return {each.name: each.value for each in parameters if not each.name.startswith(_ROS_OWN)}
