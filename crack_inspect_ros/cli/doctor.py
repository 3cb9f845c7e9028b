"""`crack-inspect doctor`."""

import json
import logging
import shlex
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterable
from contextlib import closing
from dataclasses import astuple
from itertools import chain, islice, takewhile
from pathlib import Path

from crack_inspect_ros.checkup.cameras import check_cameras
from crack_inspect_ros.checkup.finding import Finding
from crack_inspect_ros.checkup.install import check_network, check_ros
from crack_inspect_ros.cli.options import settings_of, topics_of
from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.bag import Bag
from crack_inspect_ros.frames.files import VIDEO_SUFFIXES
from crack_inspect_ros.frames.folder import holds_images
from crack_inspect_ros.frames.topics import Topics
from crack_inspect_ros.settings import Settings

Cameras = tuple[dict[str, str], list[Finding]]


def main(arguments: Namespace) -> None:
    settings, topics, bag = settings_of(arguments), topics_of(arguments), arguments.source
    if not arguments.build_engine:
        logging.getLogger("crack_inspect_ros").setLevel(logging.ERROR)  # the findings say it all
    ros = _shown(check_ros())
    has_ros = all(each.level == "OK" for each in ros if each.subject in ("ROS", "messages"))
    found, inputs = ros + _shown(check_network(settings, arguments.build_engine)), dict[str, str]()
    try:
        if bag:
            inputs, findings = _in_bag(bag, topics, arguments.seconds or 60, settings)
        elif arguments.live or topics != Topics():
            inputs, findings = _live(topics, arguments.seconds or 5, settings, has_ros)
        else:
            findings = []
            print("To check cameras too, name a bag or add --live.")
    except InspectError as error:
        findings = [Finding("ERROR", "cameras", str(error))]
    if errors := [each.subject for each in found + _shown(findings) if each.level == "ERROR"]:
        raise InspectError(f"Mend the {' and the '.join(dict.fromkeys(errors))} first, as above.")
    print("\nUse:", shlex.join(_command(arguments, inputs, has_ros)))


def _shown(findings: Iterable[Finding]) -> list[Finding]:
    shown = []
    for each in findings:
        print(f"{each.level:6}{each.subject:14}{each.text}", flush=True)
        shown.append(each)
    return shown


def _in_bag(path: Path, topics: Topics, seconds: float, settings: Settings) -> Cameras:
    if holds_images(path) or path.suffix.lower() in VIDEO_SUFFIXES:
        raise InspectError(f"{path} is not a bag, so it has no topics to check. Give it to `run`.")
    losses: dict[str, None] = {}
    with closing(Bag(path, topics, losses.setdefault)) as bag:
        first = list(islice(messages := bag.messages(), 1))
        rest = takewhile(lambda each: each[1] - first[0][1] <= seconds * 1e9, messages)
        findings = check_cameras(bag.inputs, chain(first, rest), settings)
    findings += [Finding("WARN", "scale", text) for text in bag.passed_over]
    return bag.inputs, findings + [Finding("WARN", "bag", each) for each in losses]


def _live(topics: Topics, seconds: float, settings: Settings, has_ros: bool) -> Cameras:
    if not has_ros:
        raise InspectError("Live topics need ROS and this package's messages.")
    asked = json.dumps(
        {"topics": astuple(topics), "seconds": seconds, "settings": settings.by_key()}
    )
    probe = subprocess.run(
        [sys.executable, "-m", "crack_inspect_ros.nodes.probe", asked],
        capture_output=True,
        text=True,
    )
    if probe.returncode:
        raise InspectError(probe.stderr.strip().rpartition("\n")[2].removeprefix("error: "))
    answer = json.loads(probe.stdout.splitlines()[-1])
    return answer["inputs"], [Finding(*each) for each in answer["findings"]]


def _command(arguments: Namespace, inputs: dict[str, str], has_ros: bool) -> list[str]:
    named = {name.partition("/")[0]: topic for name, topic in inputs.items() if "info" not in name}
    named |= {name: value for name in ("model", "rig") if (value := getattr(arguments, name))}
    if not has_ros or (arguments.source and "rgb" not in named):
        options = [f"--{name}={value}" for name, value in named.items()] + [
            f"--set={each}" for each in arguments.set
        ]
        return [
            "crack-inspect",
            "run",
            str(arguments.source or "BAG"),
            "--out",
            "results",
            *options,
        ]
    if not inputs:
        named = {"rgb": "TOPIC", "thermal": "TOPIC"} | named
    if arguments.source:
        named["bag"] = str(arguments.source)
    return [
        "ros2",
        "launch",
        "crack_inspect_ros",
        "inspect.launch.py",
        *(f"{name}:={value}" for name, value in named.items()),
    ]
