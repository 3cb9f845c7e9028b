"""Stages that overlap: each works on other threads while its results are still being used."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")


def mapped(
    work: Callable[[T], U], items: Iterable[T], threads: int, lead: Callable[[T], int]
) -> Iterator[U]:
    """In order. With an item, `lead` says how many may be under way while one is handed out."""
    begun: deque[Future[U]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        try:
            for item in items:
                begun.append(pool.submit(work, item))
                while len(begun) > lead(item):
                    yield begun.popleft().result()
            while begun:
                yield begun.popleft().result()
        finally:
            for each in begun:
                each.cancel()
