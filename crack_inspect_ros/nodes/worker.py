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
        self.typical_s = 0.0
        self.hold_back_s: Callable[[], float] = float
        """How long to wait before taking an item, so as to take a newer one."""
        self._handle, self._failed = handle, failed
        self._items: deque[T] = deque(maxlen=capacity)
        self._changed = Condition()
        self._thread: Thread | None = None

    @property
    def running(self) -> bool:
        return self._thread is not None

    @property
    def in_hand(self) -> int:
        return len(self._items) + (self.busy_since_s is not None)

    def backlog_s(self) -> float:
        """About how long until it is idle."""
        since_s = self.busy_since_s
        left_s = max(since_s + self.typical_s - time.monotonic(), 0) if since_s else 0
        return left_s + self.typical_s * len(self._items)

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
                self._changed.wait_for(lambda: not self.running, self.hold_back_s())
                if not self.running:
                    return
                item = self._items.popleft()
            self.busy_since_s = started_s = time.monotonic()
            try:
                self._handle(item)
            except Exception as error:
                self._failed(error)
            # One slow frame, such as a back end's first, must not hold up those after it.
            took_s = min(time.monotonic() - started_s, 2 * self.typical_s + 0.01)
            self.typical_s += 0.3 * (took_s - self.typical_s)
            self.busy_since_s = None
            del item  # or a paused node would hold on to its last frame
