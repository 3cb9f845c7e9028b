"""`make paper`. Each network is trained once and kept in out/paper/, so it can be resumed."""

import argparse
from pathlib import Path

import cv2
import torch

from bench.paper import ablation, baselines, fusion, light
from bench.paper.study import Study

TABLES = {"fusion": fusion, "ablation": ablation, "baselines": baselines, "light": light}

parser = argparse.ArgumentParser("bench.paper", description=__doc__)
parser.add_argument("--data", type=Path, required=True, help="the folder of real sets")
parser.add_argument("--only", choices=TABLES, nargs="+", default=TABLES)
parser.add_argument("--out", type=Path, default=Path("out/paper"))
arguments = parser.parse_args()

torch.set_num_threads(1)  # part of the budget, and it keeps the sums in one order
cv2.setNumThreads(1)
study = Study(arguments.data, arguments.out)
for name in arguments.only:
    TABLES[name].main(study)
