"""The rows that time reductions, a scan and a stencil on plain arrays, and pyopencl beside them."""

from functools import partial
from pathlib import Path

from .programs import Figures, Finished, Programs, execute, python_with, require
from .results import Job, Results
from .sizes import SIZES

KERNELS = ("sum", "dot", "scan", "stencil")
DRIVER = Path(__file__).with_name("pyopencl_driver.py")


def interpreter() -> str | Path:
    return python_with("pyopencl", "import pyopencl.scan", "pyopencl==2026.1.5", "mako")


def checked(run: Finished, side: int) -> Figures:
    figures = run.figures()
    require(figures["mistakes"] == 0, f"{figures['mistakes']:.0f} results are wrong")
    return {"gbytes_per_second": figures["gbytes_per_second"], "entries": side**3}


def time_opflow(kernel: str, side: int, programs: Programs) -> Figures:
    return checked(programs.run("arrays", kernel, str(side)), side)


def time_pyopencl(kernel: str, side: int, programs: Programs) -> Figures:
    return checked(execute([interpreter(), "-P", DRIVER, programs.device_name, kernel, str(side)]), side)


def jobs(programs: Programs, results: Results, with_pyopencl: bool) -> list[Job]:
    side = SIZES[results.size].array_side
    found = []
    for kernel in KERNELS:
        found.append(Job(f"array-{kernel}", "opflow", partial(time_opflow, kernel, side, programs)))
        if with_pyopencl and kernel != "stencil":
            found.append(Job(f"array-{kernel}", "pyopencl", partial(time_pyopencl, kernel, side, programs)))
    return found
