"""Stages that overlap: each works on other threads while its results are still being used."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import cv2

from crack_inspect_ros.machine import cores

T = TypeVar("T")
U = TypeVar("U")

THREADS = min(cores(), 12)
PIXELS_AHEAD = 26_000_000
"""It bounds the memory."""


def lead(size: tuple[int, int], share: float = 1) -> int:
    """How many frames of that size may be under way while one is handed on."""
    return min(THREADS + 1, int(share * PIXELS_AHEAD) // math.prod(size))


@contextmanager
def opencv_on_one_thread() -> Iterator[None]:
    """How OpenCV splits a job, and so how it rounds, depends on whether its pool is busy."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(before)


def mapped(
    work: Callable[[T], U],
    items: Iterable[T],
    ahead: Callable[[T], int],
    threads: int = THREADS,
) -> Iterator[U]:
    """In order, with a `lead` for each item. With one thread, the work is done in order too."""
    begun: deque[Future[U]] = deque()
    with opencv_on_one_thread(), ThreadPoolExecutor(threads) as pool:
        try:
            for item in items:
                begun.append(pool.submit(work, item))
                while begun and (begun[0].done() or len(begun) > ahead(item)):
                    yield begun.popleft().result()
            while begun:
                yield begun.popleft().result()
        finally:
            for each in begun:
                each.cancel()
