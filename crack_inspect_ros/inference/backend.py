"""What every back end offers."""

from typing import Protocol

from crack_inspect_ros.frames.geometry import Array, Size


class Backend(Protocol):
    name: str
    sizes: tuple[Size, ...]
    """The only input sizes that it runs, or none if any multiple of the stride will do."""

    def infer(self, fused: Array) -> Array:
        """H×W×C uint8 to H×W probabilities, valid until the next call. One caller at a time."""

    def close(self) -> None: ...
