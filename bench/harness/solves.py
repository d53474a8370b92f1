"""The rows that time steady solves and implicit steps, with default settings."""

import json
import math
import shutil
from functools import partial
from pathlib import Path

from . import meshes
from .programs import CASES, Figures, Programs, call, require
from .results import Job, Results
from .sizes import SIZES

POISSON_INTEGRAL = 0.010476059
"""Of the solution of cases/poisson3d.toml, from its sine series."""
SHEDDING_TIME = 5.0
EXPLICIT_STEPS = 2000


def time_poisson(element: str, cells: int, programs: Programs) -> Figures:
    box = f'mesh.box={{cells = {[cells] * 3}, element = "{element}"}}'
    figures = programs.run("overhead", "solve", CASES / "poisson3d.toml", box).figures()
    # The solution is singular at the edges, which holds its integral to the fourth order.
    error, tolerance = abs(figures["monitor"] / POISSON_INTEGRAL - 1), 0.6 / cells**4 + 1e-7
    require(error <= tolerance, f"the solution's integral is off by {error:.3g}")
    if element == "hexahedron":
        wave = programs.run("hex", "wave", "3", str(int(math.log2(cells)))).figures()
        figures["stage_seconds"] = 4 * figures["unknowns"] / wave["gdofs_per_second"] / 1e9
    return {**figures, "error": error, "tolerance": tolerance}


def shedding_mesh(folder: Path) -> Path:
    path = folder / "shedding.msh"
    if not path.exists():
        require(bool(shutil.which("gmsh")), f"there is no {path} and no gmsh; see --meshes and --make-meshes")
        folder.mkdir(parents=True, exist_ok=True)
        call("gmsh", CASES / "shedding.geo", "-2", "-v", "1", "-o", path)
    return path.resolve()


def time_shedding(programs: Programs, ready_meshes: Path | None) -> Figures:
    """Explicit steps keep their size, so a few tell their cost. The drags after those must agree."""
    mesh = f"mesh.file={json.dumps(str(shedding_mesh(ready_meshes or meshes.CACHE)))}"
    case, implicit = CASES / "shedding2d.toml", 'time.stepper="esdirk3"'
    explicit = programs.run_case(case, [mesh, f"time.steps={EXPLICIT_STEPS}"]).output
    early, late = (
        programs.run_case(case, [mesh, implicit, f"time.end={end}"]).output
        for end in (explicit["time"], SHEDDING_TIME)
    )
    error, tolerance = abs(early["monitor"]["drag"] / explicit["monitor"]["drag"] - 1), 1e-2
    require(error <= tolerance, f"the drag differs from that of explicit steps by {error:.3g}")
    return {
        "explicit_seconds": explicit["seconds"]["stepping"] / explicit["time"] * SHEDDING_TIME,
        "implicit_seconds": late["seconds"]["stepping"],
        "error": error,
        "tolerance": tolerance,
    }


def jobs(programs: Programs, results: Results, ready_meshes: Path | None) -> list[Job]:
    cells = SIZES[results.size].cells
    return [
        Job("poisson-tetrahedra", "opflow", partial(time_poisson, "simplex", cells, programs)),
        Job("poisson-hexahedra", "opflow", partial(time_poisson, "hexahedron", 2 * cells, programs)),
        Job("shedding", "opflow", partial(time_shedding, programs, ready_meshes)),
    ]
