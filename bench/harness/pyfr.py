"""PyFR on the Euler problem. pyfr_driver.py is the part that runs in its environment."""

import sys
from ctypes.util import find_library
from functools import cache, partial
from pathlib import Path

from . import meshes
from .model import STAGES, Problem
from .programs import Failure, Figures, Programs, can_run, execute, python_with
from .rates import Row, check_errors, steps_for
from .results import Job, Results

DRIVER = Path(__file__).with_name("pyfr_driver.py")


def interpreter() -> str | Path:
    # PyFR needs an MPI library even for one process.
    mpi = [] if find_library("mpi") else ["mpich"]
    return python_with("pyfr", "import pyfr.solvers, mpi4py.MPI", "pyfr==3.1", *mpi)


def time_backend(backend: str, problem: Problem, programs: Programs, results: Results) -> Figures:
    steps = steps_for(problem, results)
    mesh = meshes.box_for_pyfr(problem.cells)
    arguments = (backend, programs.device_name, mesh, problem.order, problem.dt, steps)
    # -P keeps this folder off the path, where this file would hide the real PyFR.
    run = execute([interpreter(), "-P", DRIVER, *map(str, arguments)]).output
    return {
        "gdofs_per_second": run["dofs"] * STAGES * steps / run["seconds"] / 1e9,
        **check_errors({"all": run["error"]}, problem, steps + run["untimed_steps"]),
    }


@cache
def backends(programs: Programs) -> list[str]:
    """OpenMP stands in on a CPU whose OpenCL driver PyFR cannot use."""
    if programs.is_gpu:
        has_cuda = can_run(interpreter(), "from pyfr.backends.cuda import compiler; compiler.NVRTC()")
        return ["opencl", "cuda"] if has_cuda and "NVIDIA" in programs.device_name else ["opencl"]
    try:
        execute([interpreter(), "-P", DRIVER, "opencl", programs.device_name])
    except Failure as failure:
        print(f"PyFR falls back on OpenMP: {failure}", file=sys.stderr)
        return ["openmp"]
    return ["opencl"]


def jobs(row: Row, programs: Programs, results: Results) -> list[Job]:
    return [
        Job(row.name, f"pyfr-{backend}", partial(time_backend, backend, row.problem, programs, results))
        for backend in backends(programs)
    ]
