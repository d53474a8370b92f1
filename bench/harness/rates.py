"""The rows that time whole runs, in GDOF/s."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import curved, meshes
from .model import (
    ELASTICITY,
    EULER,
    MAXWELL,
    NAVIER_STOKES,
    SHALLOW_WATER,
    STAGES,
    WAVE,
    Problem,
    rate_limits,
)
from .programs import Figures, Programs, require
from .results import Job, Results
from .sizes import SIZES, Sizes


@dataclass(frozen=True)
class Row:
    problem: Problem
    has_baseline: bool = False
    mapping: str = ""
    unstructured: bool = False
    quadrature: int = 0
    curved: str = ""
    """Which elements are: "walls" or "all"."""

    @property
    def name(self) -> str:
        problem = self.problem
        variants = [
            self.mapping,
            "float32" * (problem.bits == 32),
            "gmsh" * self.unstructured,
            f"quadrature-{self.quadrature}" * bool(self.quadrature),
            self.curved and f"curved-{self.curved}",
        ]
        return "-".join([problem.equation.name, str(problem.order), *filter(None, variants)])


def rows(sizes: Sizes, is_gpu: bool) -> list[Row]:
    def cells(order: int) -> int:
        return sizes.cells * (2 if order <= 2 else 1)

    tiles = [Row(Problem(WAVE, 4, sizes.cells, bits), mapping="tiles") for bits in (64, 32)]
    return [
        *(Row(Problem(WAVE, order, cells(order)), has_baseline=order <= 6) for order in range(1, 9)),
        *(Row(Problem(EULER, order, cells(order)), has_baseline=True) for order in range(2, 5)),
        Row(Problem(WAVE, 4, sizes.cells, bits=32)),
        *(tiles if is_gpu else []),
        Row(Problem(MAXWELL, 4, sizes.cells)),
        Row(Problem(MAXWELL, 4, sizes.cells), unstructured=True),
        Row(Problem(ELASTICITY, 4, sizes.cells)),
        Row(Problem(SHALLOW_WATER, 4, sizes.squares)),
        Row(Problem(NAVIER_STOKES, 3, sizes.cells)),
        Row(Problem(EULER, 3, sizes.cells), quadrature=7),
        *(Row(Problem(WAVE, 3, sizes.cells), curved=which) for which in ("walls", "all")),
    ]


def steps_for(problem: Problem, results: Results) -> int:
    """Enough to last the least time even at the device's limit."""
    require(bool(results.ceilings()), "the number of steps follows from the ceilings, which are missing")
    by_bandwidth, by_arithmetic = rate_limits(problem.costs(), results.ceilings())
    limit = by_bandwidth if results.is_gpu else min(by_bandwidth, by_arithmetic)
    return max(3, math.ceil(SIZES[results.size].seconds * limit * 1e9 / (STAGES * problem.dofs)))


def settings(problem: Problem, steps: int, mesh: Path | None = None) -> list[str]:
    cells = [problem.cells] * problem.equation.dimension
    return [
        f"mesh.file={json.dumps(str(mesh), ensure_ascii=False)}" if mesh else f"mesh.box.cells={cells}",
        f"mesh.order={problem.order}",
        f"mesh.precision=float{problem.bits}",
        f"time.dt={problem.dt}",
        f"time.steps={steps}",
    ]


def check_errors(errors: Mapping[str, float | None], problem: Problem, steps: int) -> Figures:
    """`errors` are by field. JSON has null for one that is not finite."""
    require(bool(errors), "the run measured no error")
    error = math.hypot(*(math.nan if value is None else value for value in errors.values()))
    tolerance = problem.tolerance(steps)
    require(error <= tolerance, f"the error is {error:.3g}, and the tolerance {tolerance:.3g}")
    return {"error": error, "tolerance": tolerance}


def time_opflow(row: Row, programs: Programs, results: Results, ready_meshes: Path | None) -> Figures:
    problem = row.problem
    steps = steps_for(problem, results)
    if row.unstructured:
        mesh = meshes.unstructured_cube(problem.cells, ready_meshes or meshes.CACHE)
        overrides = [*settings(problem, steps, mesh), 'boundary.wall.E="-E"']
    elif row.curved:
        mesh = curved.warped_box(problem.cells, walls_only=row.curved == "walls")
        overrides = [*settings(problem, steps, mesh), "boundary.default=exact"]
    else:
        overrides = [*settings(problem, steps), f"equation.quadrature={row.quadrature}"]
    environment = {"OPFLOW_MAPPING": row.mapping} if row.mapping else {}
    run = programs.run_case(problem.equation.case, overrides, environment).output
    return {
        **{name: run[name] for name in ("gdofs_per_second", "elements", "dofs", "steps")},
        "stepping_seconds": run["seconds"]["stepping"],
        **problem.costs(),
        **check_errors(run["error"], problem, steps),
    }


def time_baseline(problem: Problem, programs: Programs) -> Figures:
    """It checks its own result, against plain loops."""
    return programs.run(
        "stage", problem.equation.name, str(problem.order), str(problem.cells.bit_length() - 1)
    ).figures()


def jobs(row: Row, programs: Programs, results: Results, ready_meshes: Path | None) -> list[Job]:
    opflow = Job(row.name, "opflow", partial(time_opflow, row, programs, results, ready_meshes))
    baseline = Job(row.name, "baseline", partial(time_baseline, row.problem, programs))
    return [opflow, baseline] if row.has_baseline else [opflow]
