"""PyFR on the Euler and Navier-Stokes problems. pyfr_driver.py is the part that runs in its environment."""

import sys
from ctypes.util import find_library
from functools import cache, partial
from pathlib import Path

from . import meshes
from .model import STAGES, Problem
from .programs import Failure, Figures, Finished, Programs, execute, python_with, require
from .rates import Row, check_errors, steps_for
from .results import Job, Results
from .tilings import HEXAHEDRA

DRIVER = Path(__file__).with_name("pyfr_driver.py")


def interpreter() -> str | Path:
    # PyFR needs an MPI library even for one process.
    mpi = [] if find_library("mpi") else ["mpich"]
    return python_with("pyfr", "import pyfr.solvers, mpi4py.MPI", "pyfr==3.1", *mpi)


def drive(*arguments: object) -> Finished:
    # -P keeps this folder off the path, where this file would hide the real PyFR.
    return execute([interpreter(), "-P", DRIVER, *map(str, arguments)])


def time_backend(
    backend: str, points: str, problem: Problem, programs: Programs, results: Results
) -> Figures:
    steps = steps_for(problem, results)
    mesh = meshes.box_for_pyfr(problem.tiling, problem.cells)
    arguments = (problem.equation.name, mesh, problem.order, points, problem.dt, steps)
    run = drive(backend, programs.device_name, *arguments).output
    return {
        "gdofs_per_second": run["dofs"] * STAGES * steps / run["seconds"] / 1e9,
        **check_errors({"all": run["error"]}, problem, steps + run["untimed_steps"]),
    }


@cache
def backends(programs: Programs) -> list[str]:
    """Those that work on the device."""
    native = ["openmp"] if not programs.is_gpu else ["cuda"] if "NVIDIA" in programs.device_name else []
    working = []
    for backend in (*native, "opencl"):
        try:
            drive(backend, programs.device_name)
            working.append(backend)
        except Failure as failure:
            print(f"PyFR cannot use {backend}: {failure}", file=sys.stderr)
    require(bool(working), "PyFR has no backend for this device; OpenMP needs libxsmm 2")
    return working


def jobs(row: Row, programs: Programs, results: Results) -> list[Job]:
    """PyFR's own cases have Gauss points on hexahedra. Lobatto points, as in opflow, spare it some work."""
    variants = {"": "gauss-legendre"}
    if row.problem.tiling is HEXAHEDRA:
        variants["-lobatto"] = "gauss-legendre-lobatto"
    return [
        Job(
            row.name,
            f"pyfr-{backend}{variant}",
            partial(time_backend, backend, points, row.problem, programs, results),
        )
        for backend in backends(programs)
        for variant, points in variants.items()
    ]
