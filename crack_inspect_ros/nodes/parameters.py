"""The settings as ROS parameters."""

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from crack_inspect_ros.settings import SPECS, Settings

_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")


def declare_settings(node: Node, prefixes: tuple[str, ...]) -> Settings:
    """Check all that the user gave, then declare the settings that this node uses.

    The node must declare its overrides automatically, or a mistyped name would pass unseen.
    """
    given = {
        name: parameter.value
        for name, parameter in node.get_parameters_by_prefix("").items()
        if not name.startswith(_ROS_OWN)
    }
    settings = Settings.of(given)
    for name in given:
        node.undeclare_parameter(name)
    values = settings.by_key()
    for spec in SPECS:
        if spec.key.startswith(prefixes):
            descriptor = ParameterDescriptor(
                description=spec.help, additional_constraints=spec.allowed, read_only=True
            )
            node.declare_parameter(spec.key, values[spec.key], descriptor, ignore_override=True)
    return settings
