"""`make bench`. Run it on a machine that is doing nothing else."""

import argparse
import os
import platform
from pathlib import Path

import cv2
import onnxruntime

from bench import accuracy, load, registration, soak, speed, survey

parser = argparse.ArgumentParser("bench", description=__doc__)
parser.add_argument(
    "--only", choices=("speed", "load", "registration", "accuracy", "survey", "soak")
)
parser.add_argument("--soak-minutes", type=float, default=20)
parser.add_argument("--data", type=Path, help="the folder of real sets")
arguments = parser.parse_args()

processor = next(
    (
        line.partition(": ")[2]
        for line in Path("/proc/cpuinfo").read_text().splitlines()
        if "model name" in line
    ),
    platform.machine(),
)
print(
    f"{len(os.sched_getaffinity(0))} cores of {processor}; Python {platform.python_version()}, "
    f"OpenCV {cv2.__version__}, ONNX Runtime {onnxruntime.__version__}."
)
if arguments.only in (None, "speed"):
    speed.main()
if arguments.only in (None, "registration"):
    registration.main(arguments.data)
if arguments.only in (None, "accuracy"):
    accuracy.main(arguments.data)
if arguments.only in (None, "survey"):
    survey.main()
if arguments.only in (None, "load"):
    load.main()
if arguments.only in (None, "soak"):
    soak.main(arguments.soak_minutes)
