"""The processor cores, and who uses them."""

import os


def cores() -> int:
    """Those that this process may use. Libraries count the host's, even under taskset."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def quieten_blas() -> None:
    """Call it before NumPy is imported. Our matrices are small, and BLAS's idle threads spin."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
