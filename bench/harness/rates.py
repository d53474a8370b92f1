"""The rows that time whole runs, in GDOF/s."""

import json
import math
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from . import curved, meshes, tilings
from .model import (
    BLAST,
    ELASTICITY,
    ENTROPY,
    EULER,
    MAXWELL,
    NAVIER_STOKES,
    SHALLOW_WATER,
    STAGES,
    VISCOUS_ENTROPY,
    WAVE,
    Equation,
    Problem,
    rate_limits,
)
from .programs import Environment, Figures, Programs, require, run_arguments
from .results import SHARE, Job, Results
from .sizes import SIZES, Sizes


@dataclass(frozen=True)
class Row:
    problem: Problem
    has_baseline: bool = False
    has_pyfr: bool = False
    mapping: str = ""
    unstructured: bool = False
    quadrature: int = 0
    curved: str = ""
    """Which elements are: "walls" or "all"."""

    @property
    def name(self) -> str:
        problem = self.problem
        variants = [
            "" if problem.tiling.is_default else problem.tiling.name,
            self.mapping,
            "float32" * (problem.bits == 32),
            "gmsh" * self.unstructured,
            f"quadrature-{self.quadrature}" * bool(self.quadrature),
            self.curved and f"curved-{self.curved}",
        ]
        return "-".join([problem.equation.name, str(problem.order), *filter(None, variants)])

    @property
    def environment(self) -> Environment:
        return {"OPFLOW_MAPPING": self.mapping} if self.mapping else {}


def simplex_rows(sizes: Sizes, is_gpu: bool) -> list[Row]:
    def cells(order: int) -> int:
        return sizes.cells * (2 if order <= 2 else 1)

    tiles = [Row(Problem(WAVE, 4, sizes.cells, bits), mapping="tiles") for bits in (64, 32)]
    return [
        *(Row(Problem(WAVE, order, cells(order)), has_baseline=order <= 6) for order in range(1, 9)),
        *(
            Row(Problem(EULER, order, cells(order)), has_baseline=True, has_pyfr=True)
            for order in range(2, 5)
        ),
        Row(Problem(WAVE, 4, sizes.cells, bits=32)),
        Row(Problem(EULER, 3, sizes.cells, bits=32)),
        *(tiles if is_gpu else []),
        Row(Problem(MAXWELL, 4, sizes.cells)),
        Row(Problem(MAXWELL, 4, sizes.cells), unstructured=True),
        Row(Problem(ELASTICITY, 4, sizes.cells)),
        Row(Problem(SHALLOW_WATER, 4, sizes.squares, tiling=tilings.TRIANGLES)),
        *(Row(Problem(NAVIER_STOKES, order, sizes.cells), has_pyfr=True) for order in (3, 4)),
        Row(Problem(NAVIER_STOKES, 3, sizes.cells), quadrature=8),
        Row(Problem(EULER, 3, sizes.cells), quadrature=7),
        *(Row(Problem(WAVE, 3, sizes.cells), curved=which) for which in ("walls", "all")),
    ]


def tensor_rows(sizes: Sizes) -> list[Row]:
    def on(
        equation: Equation, order: int, bits: int = 64, tiling: tilings.Tiling = tilings.HEXAHEDRA
    ) -> Problem:
        return Problem(equation, order, sizes.cells * (2 if order <= 4 else 1), bits, tiling)

    return [
        *(Row(on(WAVE, order), has_baseline=True) for order in range(2, 6)),
        *(Row(on(EULER, order), has_baseline=True, has_pyfr=True) for order in range(2, 6)),
        *(Row(on(ENTROPY, order), has_baseline=True) for order in range(2, 5)),
        Row(on(ENTROPY, 3, tiling=tilings.CURVED_HEXAHEDRA)),
        Row(on(VISCOUS_ENTROPY, 3)),
        Row(on(BLAST, 3)),
        Row(on(NAVIER_STOKES, 3), has_pyfr=True),
        Row(replace(on(NAVIER_STOKES, 4), cells=sizes.cells * 3 // 2), has_pyfr=True),
        *(Row(on(equation, 3, bits=32)) for equation in (WAVE, EULER, NAVIER_STOKES)),
        Row(on(EULER, 3, tiling=tilings.GENERAL_HEXAHEDRA)),
        Row(on(EULER, 3, tiling=tilings.CURVED_HEXAHEDRA)),
        Row(replace(on(EULER, 3), cells=sizes.cells * 3 // 2), quadrature=7),
        Row(Problem(SHALLOW_WATER, 4, sizes.squares, tiling=tilings.QUADRILATERALS)),
    ]


def mixture_rows(sizes: Sizes) -> list[Row]:
    """The mixtures and their other parts. Prisms and pyramids have about as many unknowns as tetrahedra."""
    prisms, pyramids, mixed = sizes.cells * 9 // 8, sizes.cells * 7 // 8, sizes.cells * 3 // 2
    problems = [
        *(
            Problem(equation, order, prisms, tiling=tilings.PRISMS)
            for equation in (WAVE, EULER)
            for order in (3, 4)
        ),
        *(Problem(equation, 3, pyramids, tiling=tilings.PYRAMIDS) for equation in (WAVE, EULER)),
        *(Problem(equation, 3, mixed, tiling=tilings.MIXTURE) for equation in (WAVE, EULER)),
        Problem(EULER, 3, mixed, tiling=tilings.GENERAL_MIXTURE),
    ]
    return list(map(Row, problems))


def rows(sizes: Sizes, is_gpu: bool) -> list[Row]:
    return [*simplex_rows(sizes, is_gpu), *tensor_rows(sizes), *mixture_rows(sizes)]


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


def check_totals(run: Mapping[str, Any]) -> Figures:
    """For a run with shocks, all of whose steps must have captured them."""
    require(run["capturing_steps"] == run["steps"], f"only {run['capturing_steps']} steps captured shocks")
    error, tolerance = math.hypot(*run["monitor"].values()), 1e-11
    require(error <= tolerance, f"the totals changed by {error:.3g}")
    return {"error": error, "tolerance": tolerance}


def row_settings(row: Row, steps: int, ready_meshes: Path | None) -> list[str]:
    """Writes the row's mesh, if it needs one."""
    problem, tiling = row.problem, row.problem.tiling
    if row.unstructured:
        mesh = meshes.unstructured_cube(problem.cells, ready_meshes or meshes.CACHE)
        return [*settings(problem, steps, mesh), 'boundary.wall.E="-E"']
    if row.curved:
        mesh = curved.warped_box(problem.cells, walls_only=row.curved == "walls")
        return [*settings(problem, steps, mesh), "boundary.default=exact"]
    if not tiling.box_element:
        mesh = meshes.periodic_box(tiling, problem.cells)
        return [*settings(problem, steps, mesh), f"mesh.periodic={json.dumps(meshes.PERIODIC_SIDES)}"]
    element = [] if tiling.is_default else [f"mesh.box.element={tiling.box_element}"]
    return [*settings(problem, steps), *element, f"equation.quadrature={row.quadrature}"]


def command(row: Row, steps: int, ready_meshes: Path | None) -> str:
    """For a shell. A comment has the row's name, and the tolerance for the errors of all fields together."""
    variables = [f"{name}={value}" for name, value in row.environment.items()]
    arguments = run_arguments(row.problem.equation.case, row_settings(row, steps, ready_meshes))
    comment = f"# {row.name}, tolerance {row.problem.tolerance(steps):.3g}"
    return f"{comment}\n{shlex.join([*variables, 'opflow', *arguments])}"


def shares_of_parts(problem: Problem) -> Figures:
    """For a mixture, the share of the unknowns that each row of a single shape stands for."""
    parts = {shape: Row(replace(problem, tiling=tiling)) for shape, tiling in problem.tiling.parts}
    return {SHARE + row.name: problem.dofs_by_shape()[shape] / problem.dofs for shape, row in parts.items()}


def time_opflow(row: Row, programs: Programs, results: Results, ready_meshes: Path | None) -> Figures:
    problem = row.problem
    steps = steps_for(problem, results)
    overrides = row_settings(row, steps, ready_meshes)
    run = programs.run_case(problem.equation.case, overrides, row.environment).output
    is_counted = not row.unstructured
    require(not is_counted or run["dofs"] == problem.dofs, f"{run['dofs']} unknowns, and not {problem.dofs}")
    return {
        **{name: run[name] for name in ("gdofs_per_second", "elements", "dofs", "steps")},
        "stepping_seconds": run["seconds"]["stepping"],
        **problem.costs(),
        **shares_of_parts(problem),
        **(check_totals(run) if problem.equation.has_shocks else check_errors(run["error"], problem, steps)),
    }


def time_baseline(problem: Problem, programs: Programs) -> Figures:
    """It checks its own result, against plain loops."""
    program = "hex" if problem.tiling is tilings.HEXAHEDRA else "stage"
    return programs.run(
        program, problem.equation.name, str(problem.order), str(problem.cells.bit_length() - 1)
    ).figures()


def jobs(row: Row, programs: Programs, results: Results, ready_meshes: Path | None) -> list[Job]:
    opflow = Job(row.name, "opflow", partial(time_opflow, row, programs, results, ready_meshes))
    baseline = Job(row.name, "baseline", partial(time_baseline, row.problem, programs))
    return [opflow, baseline] if row.has_baseline else [opflow]
