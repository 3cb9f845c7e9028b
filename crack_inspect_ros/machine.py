"""The processor cores and the memory, and who uses them."""

import ctypes
import os


def cores() -> int:
    """Those that this process may use. Libraries count the host's, even under taskset."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def share_cores() -> None:
    """Call it before NumPy and OpenCV are imported, or their threads fight the network's."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # small matrices, and threads that spin
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", str(min(max(cores() // 2, 1), 4)))


def return_free_memory() -> None:
    """glibc keeps freed memory for each thread, so a process that runs for hours slowly grows."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
