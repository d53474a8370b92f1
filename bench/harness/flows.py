"""The rows that time cases as users write them: with models, walls, limiters and the automatic step."""

import json
import math
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import meshes
from .programs import CASES, ROOT, Figures, Programs, call, require
from .results import Job, Results
from .sizes import SIZES

EXAMPLES = ROOT / "examples" / "cases"
CHECKED_STEPS = 2
AT_THE_NODES = ["model.volume_flux=central", "equation.shock_capturing=false"]


@dataclass(frozen=True)
class Flow:
    case: Path
    steps: int
    settings: Callable[[int], list[str]] = lambda _cells: []
    """The case's settings, for a mesh of about the size of a box with so many cubes a side."""


def sphere_mesh(cells: int, folder: Path) -> Path:
    path = folder / f"sphere-{cells}.msh"
    if not path.exists():
        require(bool(shutil.which("gmsh")), f"there is no {path} and no gmsh; see --meshes and --make-meshes")
        folder.mkdir(parents=True, exist_ok=True)
        # At a scale of exactly 1, Gmsh 4.8 leaves a sliver that folds over itself.
        options = f"-3 -v 1 -order 2 -bin -clscale {0.98 * 32 / cells}".split()
        call("gmsh", CASES / "sphere.geo", *options, "-o", path)
    return path.resolve()


def flows(ready_meshes: Path | None) -> dict[str, Flow]:
    def around_sphere(cells: int) -> list[str]:
        return [f"mesh.file={json.dumps(str(sphere_mesh(cells, ready_meshes or meshes.CACHE)))}"]

    def box(cells: int) -> list[str]:
        return [f"mesh.box.cells={[cells] * 3}"]

    return {
        "sphere": Flow(CASES / "sphere3d.toml", 200, around_sphere),
        "limited-blast": Flow(CASES / "limited_blast3d.toml", 200, box),
        "cylinder-example": Flow(EXAMPLES / "navier_stokes.toml", 2000, lambda _cells: AT_THE_NODES),
        "cylinder-example-default": Flow(EXAMPLES / "navier_stokes.toml", 2000),
        "pulse-example": Flow(EXAMPLES / "pulse.toml", 2000),
    }


def run_settings(flow: Flow, cells: int, steps: int) -> list[str]:
    return [*flow.settings(cells), f"time.steps={steps}", "output={}"]


def compare_with_host(flow: Flow, programs: Programs) -> Figures:
    """These flows have no exact solution. A few steps on a coarse mesh must be those of the interpreter."""
    settings = run_settings(flow, SIZES["tiny"].cells, CHECKED_STEPS)
    ours, reference = (
        programs.run_case(flow.case, settings, choice).output["norm"]
        for choice in ({}, {"OPFLOW_DEVICE": "host"})
    )
    error, tolerance = math.dist(ours.values(), reference.values()) / math.hypot(*reference.values()), 1e-10
    require(error <= tolerance, f"the norms differ from the host's by {error:.3g}")
    return {"error": error, "tolerance": tolerance}


def time_flow(flow: Flow, programs: Programs, results: Results) -> Figures:
    check = compare_with_host(flow, programs)
    run = programs.run_case(flow.case, run_settings(flow, SIZES[results.size].cells, flow.steps)).output
    return {
        "dofs": run["dofs"],
        "flow_gdofs_per_second": run["gdofs_per_second"],
        "step_seconds": run["seconds"]["stepping"] / run["steps"],
        **check,
    }


def jobs(programs: Programs, results: Results, ready_meshes: Path | None) -> list[Job]:
    return [
        Job(row, "opflow", partial(time_flow, flow, programs, results))
        for row, flow in flows(ready_meshes).items()
    ]
