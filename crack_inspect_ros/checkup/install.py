"""Whether this machine can run the nodes and the network."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from crack_inspect_ros.checkup.finding import Finding
from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.inference.choice import open_backend
from crack_inspect_ros.inference.model import Model, load_model
from crack_inspect_ros.inference.second_look import second_look_model, terms_text
from crack_inspect_ros.inference.tiling import check_reference
from crack_inspect_ros.registration.rig_file import describe, load_rig
from crack_inspect_ros.settings import Settings

LEAST_SHARED_MB = 256


def check_ros() -> Iterator[Finding]:
    if why := _import_fails("rclpy"):
        yield Finding(
            "WARN",
            "ROS",
            f"{why}. The command works without it; for the nodes, source ROS 2's setup.bash.",
        )
        return
    yield Finding("OK", "ROS", os.environ.get("ROS_DISTRO", "rclpy imports"))
    if why := _import_fails("crack_inspect_ros.msg"):
        yield Finding(
            "WARN",
            "messages",
            f"{why}. For the nodes, run colcon build and source install/setup.bash.",
        )
    else:
        yield Finding("OK", "messages", "built")
    if (free_mb := shutil.disk_usage("/dev/shm").free // 2**20) < LEAST_SHARED_MB:
        yield Finding(
            "WARN",
            "shared memory",
            f"/dev/shm has {free_mb} MB free, too little for large images. Give a container "
            "--shm-size=1g, or run `fastdds shm clean`.",
        )


def check_network(settings: Settings, build_engine: bool) -> Iterator[Finding]:
    try:
        model = load_model(settings.model)
        models = [each for each in (model, second_look_model(settings)) if each]
    except InspectError as error:
        yield Finding("ERROR", "model", str(error))
        return
    yield Finding("OK", "model", f"{model.path}, on the {model.facts['fusion']} fusion")
    yield Finding("OK", "terms", terms_text(settings))
    if settings.rig:
        try:
            yield Finding("OK", "rig", describe(load_rig(settings.rig)))
        except InspectError as error:
            yield Finding("ERROR", "rig", str(error))
    findings = list(_tensorrt(models, settings, build_engine))
    yield from findings
    if any(
        each.level != "OK" and each.subject == "engine cache" for each in findings
    ) and settings.backend in ("auto", "tensorrt"):
        return  # opening it would build them
    for each, subject in zip(models, ("back end", "second look"), strict=False):
        try:
            with closing(open_backend(each, settings)) as backend:
                check_reference(each, each.gpu_sizes[0], backend.infer)
                yield Finding("OK", subject, f"{backend.name} gives the model's reference output")
        except InspectError as error:
            yield Finding("ERROR", subject, str(error))


def _tensorrt(models: list[Model], settings: Settings, build: bool) -> Iterator[Finding]:
    subject = "GPU"
    try:
        from crack_inspect_ros.inference.engine_run import gpu_name

        yield Finding("OK", subject, gpu := gpu_name())
        subject = "TensorRT"
        from crack_inspect_ros.inference.engine_build import tensorrt
        from crack_inspect_ros.inference.engine_cache import engine_path

        yield Finding("OK", subject, tensorrt()[0].__version__)
        for model in models if build else ():
            open_backend(model, replace(settings, backend="tensorrt")).close()
    except (ImportError, InspectError, RuntimeError) as error:
        outcome = "No engine was built" if build else "The CPU will do the work"
        remedy = (
            "TensorRT needs an NVIDIA driver, and the Python modules tensorrt and cuda-bindings "
            "for a CUDA that is no newer than the driver's (cuda-bindings 12.8.0 on JetPack 6)"
        )
        yield Finding(
            "ERROR" if build else "WARN", subject, f"{str(error).rstrip('.')}. {outcome}. {remedy}."
        )
        return
    cache = Path(settings.engine_cache).expanduser()
    if all(
        engine_path(each, size, gpu, cache).exists() for each in models for size in each.gpu_sizes
    ):
        yield Finding("OK", "engine cache", f"{cache} has this model's engines")
    else:
        remedy = (
            "Set inference.engine_cache to a folder that can be written"
            if build
            else "Build them now with --build-engine"
        )
        yield Finding(
            "WARN",
            "engine cache",
            f"{cache} lacks this model's engines, so a start takes minutes. {remedy}.",
        )


def _import_fails(module: str) -> str | None:
    """In another process, since a broken ROS can crash the one that imports it."""
    tried = subprocess.run(
        [sys.executable, "-c", f"import {module}"], capture_output=True, text=True
    )
    return (
        (tried.stderr.strip().splitlines() or [f"{module} crashes"])[-1]
        if tried.returncode
        else None
    )
