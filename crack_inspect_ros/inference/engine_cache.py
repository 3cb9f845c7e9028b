"""Engines kept on disk, and the check that each passes before it is used."""

import hashlib
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from crack_inspect_ros.errors import GpuError, InspectError
from crack_inspect_ros.frames.geometry import Array, Size
from crack_inspect_ros.inference.engine_build import build_engine, tensorrt
from crack_inspect_ros.inference.model import Model
from crack_inspect_ros.inference.tiling import check_reference

log = logging.getLogger(__name__)


class Runnable(Protocol):
    def infer(self, fused: Array) -> Array: ...

    def close(self) -> None: ...


def engine_path(model: Model, size: Size, gpu: str, cache: Path) -> Path:
    trt, _ = tensorrt()
    key = hashlib.sha256(
        model.content + f"{trt.__name__} {trt.__version__} {gpu} checked levels".encode()
    )
    return cache / f"{key.hexdigest()[:20]}-{size[0]}x{size[1]}.engine"


def checked_engine(
    model: Model, size: Size, gpu: str, cache: Path, load: Callable[[bytes], Runnable]
) -> Runnable:
    """From the cache if it is there and still right. Otherwise built, checked, and then cached."""
    path = engine_path(model, size, gpu, cache)

    def checked(plan: bytes) -> Runnable:
        engine = load(plan)
        try:
            check_reference(model, size, engine.infer)
        except InspectError:
            engine.close()
            raise
        return engine

    try:
        return checked(path.read_bytes())
    except OSError:
        log.info("Building a %d×%d TensorRT engine, once. A Jetson takes minutes.", *size)
    except GpuError:
        raise
    except InspectError as error:
        log.warning("Rebuilding %s: %s.", path, error)
    plan = build_engine(model, size)
    engine = checked(plan)
    try:
        cache.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}.part")
        partial.write_bytes(plan)
        partial.replace(path)
    except OSError as error:
        log.warning("Cannot keep the engine (%s). Set inference.engine_cache.", error)
    return engine
