"""`make bench`. Run it on a machine that is doing nothing else. It rewrites docs/benchmarks.md."""

import argparse
import platform
import subprocess
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from bench.table import record
from crack_inspect_ros.machine import cores, share_cores

PARTS = (
    "live",
    "command",
    "library",
    "gpu",
    "accuracy",
    "lists",
    "coverage",
    "survey",
    "registration",
    "load",
    "soak",
)

parser = argparse.ArgumentParser("bench", description=__doc__)
parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
parser.add_argument("--soak-minutes", type=float, default=20)
parser.add_argument("--data", type=Path, help="the folder of real sets")
arguments = parser.parse_args()
share_cores()

if len(arguments.only) > 1:  # each in a process of its own, so that none inherits another's memory
    for part in arguments.only:
        subprocess.run([sys.executable, "-m", "bench", *sys.argv[1:], "--only", part], check=True)
    sys.exit()

(part,) = arguments.only
if part != "gpu":
    import cv2

    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(": ")[2] for line in lines if "model name" in line)
    hardware = (
        f"{cores()} cores of {next(names, platform.machine())}; Python "
        f"{platform.python_version()}, "
        f"OpenCV {cv2.__version__}, ONNX Runtime {version('onnxruntime')}."
    )
    print(f"\n## {part}, on {hardware}")
    record("Hardware", hardware)
given = {
    "accuracy": [arguments.data],
    "lists": [arguments.data],
    "coverage": [arguments.data],
    "registration": [arguments.data],
    "soak": [arguments.soak_minutes],
}
import_module(f"bench.{part}").main(*given.get(part, []))
