"""Parses the command line, then imports only the command that was asked for."""

import importlib
import logging
import signal
import sys

from crack_inspect_ros.cli.arguments import parser
from crack_inspect_ros.errors import InspectError, exit_status
from crack_inspect_ros.machine import share_cores

TRAINING_NEEDS = ("torch", "safetensors", "lightning", "matplotlib", "joblib")


def main(argv: list[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    share_cores()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("crack_inspect_ros").setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    def command() -> None:
        try:
            importlib.import_module(f"crack_inspect_ros.cli.{arguments.command}").main(arguments)
        except ModuleNotFoundError as error:
            wanted = "'.[train]'" if error.name in TRAINING_NEEDS else error.name
            raise InspectError(
                f"`{arguments.command}` needs {error.name}. In the checkout: pip install {wanted}"
            ) from error

    return exit_status(command, interrupted=130)


if __name__ == "__main__":
    sys.exit(main())
