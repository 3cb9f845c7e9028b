"""Failures that the user can mend."""

import sys
from collections.abc import Callable


class InspectError(Exception):
    """Shown as one message with no traceback, so it names the cause and the remedy."""


class BadFrameError(InspectError):
    """One image cannot be used. The frames around it still can."""


class GpuError(InspectError):
    """The GPU cannot start or has no memory left, so building an engine again would not help."""


class Loss(str):
    """Why a part of a recording cannot be read at all, as opposed to one bad frame."""


class Unreadable(str):
    """Why one RGB frame or file cannot be read. `name` is the file's."""

    name: str

    def __new__(cls, cause: object, name: str = "") -> "Unreadable":
        text = super().__new__(cls, cause)
        text.name = name
        return text


class Notes(dict[str, str]):
    """What was worked around, by subject. `noted` is told of the first note on each."""

    def __init__(self, noted: Callable[[str], None]) -> None:
        super().__init__()
        self._noted = noted

    def add(self, subject: str, text: str | None) -> None:
        if text and subject not in self:
            self[subject] = text
            self._noted(text)


def exit_status(program: Callable[[], None], interrupted: int) -> int:
    """Run a program so that such a failure, or Ctrl-C, ends it with one line."""
    try:
        program()
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return interrupted
    except InspectError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        print(
            f"error: {error}. Check the path, its permissions and the free space.", file=sys.stderr
        )
        return 1
    return 0
