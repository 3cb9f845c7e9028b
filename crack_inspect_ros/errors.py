"""Failures that the user can mend."""

import sys
from collections.abc import Callable


class InspectError(Exception):
    """Shown as one message with no traceback, so it names the cause and the remedy."""


class BadFrameError(InspectError):
    """One image cannot be used. The frames around it still can."""


class Loss(str):
    """Why a part of a recording cannot be read at all, as opposed to one bad frame."""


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
