"""Crack inspection from an RGB and a thermal camera."""

from pkgutil import extend_path

# colcon generates `crack_inspect_ros.msg` in its install space. Searching every copy of the
# package means that a checkout or a pip install ahead of it on the path cannot hide the messages.
# Nothing else may go here: the install space has rosidl's empty __init__.py in place of this one.
__path__ = extend_path(__path__, __name__)
