"""`make gpu-check`: TensorRT through the whole pipeline. It fails where TensorRT cannot run."""

import logging
import sys

from bench.speed import PYTHON_COLUMNS, in_python
from bench.table import table
from crack_inspect_ros.errors import exit_status
from crack_inspect_ros.settings import Settings


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    rows = [in_python(size, Settings(backend="tensorrt")) for size in ((640, 512), (1920, 1080))]
    table("Python with TensorRT, ms a pair", PYTHON_COLUMNS, rows)


if __name__ == "__main__":
    sys.exit(exit_status(main, interrupted=130))
