"""What several commands make of their arguments."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.source import Source
from crack_inspect_ros.frames.topics import Topics
from crack_inspect_ros.settings import Settings

T = TypeVar("T")


def settings_of(arguments: Namespace) -> Settings:
    values = {}
    for assignment in arguments.set:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InspectError(f"--set takes KEY=VALUE, not {assignment!r}.")
        values[key.strip()] = value.strip()
    for option, key in (
        ("model", "model"),
        ("second_look", "survey.second_look"),
        ("camera_mask", "camera.mask"),
        ("rig", "registration.rig"),
        ("method", "registration.method"),
        ("mm_per_px", "survey.mm_per_px"),
    ):
        if value := getattr(arguments, option, ""):
            values[key] = value
    return Settings.of(values)


def given_for(kind: type, arguments: Namespace) -> dict[str, Any]:
    """The options that were given and are fields of a dataclass."""
    return {
        each.name: tuple(value) if isinstance(value, list) else value
        for each in fields(kind)
        if (value := getattr(arguments, each.name, None)) not in (None, [])
    }


def topics_of(arguments: Namespace) -> Topics:
    return Topics(**given_for(Topics, arguments))


def source_of(arguments: Namespace, path: Path, settings: Settings) -> Source:
    topics = topics_of(arguments)
    return Source(
        path, settings, getattr(arguments, "sequence", arguments.command == "calibrate"), topics
    )


def with_progress(frames: Iterable[T], total: int) -> Iterator[T]:
    """A bar on a terminal, and nothing in a log."""
    with (
        logging_redirect_tqdm(),
        tqdm(frames, total=total, unit="frame", disable=None, leave=False) as bar,
    ):
        yield from bar


def need_thermal(source: Source) -> None:
    if not source.has_thermal:
        raise InspectError(
            f"{source.path} has no pairs of RGB and thermal images to align. "
            "A folder needs thermal/ beside rgb/; in a bag, name the topic with --thermal."
        )


def refuse_existing(*paths: Path) -> None:
    for path in paths:
        if path.exists():
            raise InspectError(f"{path} exists. Name another with --out, or remove it.")
