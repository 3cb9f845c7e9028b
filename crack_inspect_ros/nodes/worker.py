"""A thread with a short queue that never grows."""

import time
from collections import Counter, deque
from collections.abc import Callable
from threading import Condition, Thread
from typing import Generic, TypeVar

T = TypeVar("T")


class Worker(Generic[T]):
    """When it cannot keep up, the oldest item is dropped. `dropped` counts by cause."""

    def __init__(
        self, handle: Callable[[T], None], failed: Callable[[Exception], None], capacity: int = 1
    ) -> None:
        self.received = 0
        self.dropped: Counter[str] = Counter(busy=0, inactive=0)
        self.busy_since_s: float | None = None
        self._handle, self._failed = handle, failed
        self._items: deque[T] = deque(maxlen=capacity)
        self._changed = Condition()
        self._thread: Thread | None = None

    @property
    def running(self) -> bool:
        return self._thread is not None

    def start(self) -> None:
        self._thread = Thread(target=self._run, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Finishes the item in hand."""
        with self._changed:
            thread, self._thread = self._thread, None
            self.dropped["inactive"] += len(self._items)
            self._items.clear()
            self._changed.notify()
        if thread:
            thread.join()

    def put(self, item: T) -> None:
        with self._changed:
            self.received += 1
            if not self.running:
                self.dropped["inactive"] += 1
                return
            self.dropped["busy"] += len(self._items) == self._items.maxlen
            self._items.append(item)
            self._changed.notify()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._items or not self.running)
                if not self.running:
                    return
                item = self._items.popleft()
            self.busy_since_s = time.monotonic()
            try:
                self._handle(item)
            except Exception as error:
                self._failed(error)
            self.busy_since_s = None
            del item  # or a paused node would hold on to its last frame
