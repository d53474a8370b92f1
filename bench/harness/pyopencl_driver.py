"""Times a kernel of pyopencl's as bench/arrays.cpp times opflow's, and prints one JSON object.

usage: pyopencl_driver.py DEVICE_NAME sum|dot|scan SIDE
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import empty, empty_like, to_device
from pyopencl.reduction import ReductionKernel
from pyopencl.scan import GenericScanKernel
from pyopencl.tools import ImmediateAllocator, MemoryPool

IN_ROW = 4


def eighths(count: int, multiplier: int) -> Any:
    return (np.arange(count, dtype=np.uint32) * np.uint32(multiplier) >> 26) / 8 - 4


def prepare(queue: Any, kernel: str, count: int) -> tuple[Callable[[], object], Any, Any]:
    """Gives the launch, its output, and what that should be."""
    values = eighths(count, 2654435761)
    x, total = to_device(queue, values), empty(queue, (), np.float64)
    # With a pool, its temporary arrays cost no allocation either.
    pool = MemoryPool(ImmediateAllocator(queue))
    if kernel == "sum":
        add = ReductionKernel(queue.context, np.float64, "0", "a + b", "x[i]", "const double* x")
        return lambda: add(x, out=total, allocator=pool), total, values.sum()
    if kernel == "dot":
        others = eighths(count, 2246822519)
        y = to_device(queue, others)
        dot = ReductionKernel(queue.context, np.float64, "0", "a + b", "x[i] * y[i]", "double* x, double* y")
        return lambda: dot(x, y, out=total, allocator=pool), total, (values * others).sum()
    sums = empty_like(x)
    scan = GenericScanKernel(
        queue.context, np.float64, "double* x, double* sums", "x[i]", "a + b", "0", "sums[i] = item;"
    )
    return lambda: scan(x, sums, allocator=pool), sums, values.cumsum()


def main() -> None:
    name, kernel, count = sys.argv[1], sys.argv[2], int(sys.argv[3]) ** 3
    device = next(d for platform in cl.get_platforms() for d in platform.get_devices() if d.name == name)
    queue = cl.CommandQueue(cl.Context([device]))
    launch, output, expected = prepare(queue, kernel, count)

    times = []
    for _ in range(8):
        start = time.perf_counter()
        for _ in range(IN_ROW):
            launch()
        queue.finish()
        times.append((time.perf_counter() - start) / IN_ROW)
    rate = (8 if kernel == "sum" else 16) * count / statistics.median(times[1:]) / 1e9
    print(json.dumps({"gbytes_per_second": rate, "mistakes": int(np.sum(output.get() != expected))}))


if __name__ == "__main__":
    main()
