from queue import SimpleQueue
from threading import Event

from crack_inspect_ros.nodes.worker import Worker


def test_a_busy_worker_takes_the_newest_counts_the_rest_and_outlives_a_failure():
    seen, go_on = SimpleQueue(), Event()

    def handle(item):
        seen.put(item)
        go_on.wait()
        assert item, "bad"

    worker = Worker(handle, seen.put)
    worker.start()
    worker.put(0)
    assert seen.get(timeout=10) == 0
    for item in (1, 2, 3):
        worker.put(item)
    go_on.set()
    assert isinstance(seen.get(timeout=10), AssertionError)
    assert (seen.get(timeout=10), worker.dropped["busy"]) == (3, 2)
    worker.stop()


def test_a_worker_that_holds_back_takes_the_newest_and_still_stops_at_once():
    seen, waits_s = SimpleQueue(), iter((0.5, 600))
    worker = Worker(seen.put, seen.put)
    worker.hold_back_s = lambda: next(waits_s)
    worker.start()
    worker.put("old")
    worker.put("new")
    assert seen.get(timeout=10) == "new"
    worker.put("never")
    worker.stop()
    assert (seen.empty(), worker.dropped) == (True, {"busy": 1, "inactive": 1})
