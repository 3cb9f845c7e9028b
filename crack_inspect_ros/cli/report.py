"""`crack-inspect report`."""

from argparse import Namespace
from pathlib import Path

from crack_inspect_ros.reporting.report import REPORT_FILE, write_report


def main(arguments: Namespace) -> None:
    report(arguments.folder)


def report(folder: Path) -> None:
    print(write_report(folder))
    print(f"The report is {folder / REPORT_FILE}.")
