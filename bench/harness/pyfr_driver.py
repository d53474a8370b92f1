"""Times PyFR on the problem of cases/euler3d.toml or cases/navier_stokes3d.toml, and prints a JSON object.

usage: pyfr_driver.py BACKEND DEVICE_NAME [EQUATION MESH ORDER POINTS DT STEPS]

POINTS names the rule for the nodes of hexahedra. Without an equation it only opens the device.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from pyfr.backends import get_backend
from pyfr.backends.opencl.driver import OpenCL
from pyfr.inifile import Inifile
from pyfr.progress import NullProgressSequence
from pyfr.readers import get_reader_by_name
from pyfr.readers.native import NativeReader
from pyfr.solvers import get_solver

UNTIMED_STEPS = 2  # PyFR builds kernels and graphs when it first needs them.

# Like lsrk4, rk45 is a low-storage method of five stages and fourth order.
CASE = """
[backend]
precision = double
[constants]
gamma = 1.4
mu = 5e-4
Pr = 0.72
[solver]
system = {system}
order = {order}
[solver-time-integrator]
formulation = std
scheme = rk45
controller = none
tstart = 0
tend = 1e9
dt = {dt}
[solver-interfaces]
riemann-solver = rusanov
ldg-beta = 0.5
ldg-tau = 0.1
[solver-interfaces-tri]
flux-pts = williams-shunn
[solver-elements-tet]
soln-pts = shunn-ham
[solver-interfaces-quad]
flux-pts = {points}
[solver-elements-hex]
soln-pts = {points}
[soln-ics]
rho = 1 + {density} * sin(2 * pi * (x + y + z))
u = 0.3 + {shear} * sin(2 * pi * (x + y + z))
v = 0.2 - {shear} * sin(2 * pi * (x + y + z))
w = 0.1
p = 1
"""
WAVES = {"euler": {"density": 0.2, "shear": 0.0}, "navier_stokes": {"density": 0.0, "shear": 0.05}}
"""The amplitudes of the two waves."""


def open_backend(name: str, device_name: str, config: Any) -> Any:
    if name == "opencl":
        places = {
            device.name: (i, j)
            for i, platform in enumerate(OpenCL().get_platforms())
            for j, device in enumerate(platform.get_devices("ALL"))
        }
        config.set("backend-opencl", "platform-id", places[device_name][0])
        config.set("backend-opencl", "device-id", places[device_name][1])
    return get_backend(name, config)


def read_mesh(gmsh_file: Path) -> Any:
    native, unfinished = gmsh_file.with_suffix(".pyfrm"), gmsh_file.with_suffix(".part")
    if not native.exists():
        with gmsh_file.open() as text:
            get_reader_by_name("gmsh", text, NullProgressSequence()).write(str(unfinished), 1e-5)
        unfinished.rename(native)
    return NativeReader(str(native)).mesh


def error_of(solver: Any, density: float, shear: float) -> float:
    """The root mean square over the solution points, which is near the L2 norm on the unit cube."""
    state, points = solver.soln[0], solver.system.ele_ploc_upts[0]
    wave = np.sin(2 * np.pi * (points.sum(axis=1) - 0.6 * solver.tcurr))
    shear *= np.exp(-12 * np.pi**2 * solver.cfg.getfloat("constants", "mu") * solver.tcurr)
    rho, u, v, w = 1 + density * wave, 0.3 + shear * wave, 0.2 - shear * wave, 0.1
    exact = np.stack([rho, rho * u, rho * v, rho * w, 2.5 + rho * (u * u + v * v + w * w) / 2], axis=1)
    return float(np.sqrt(((state - exact) ** 2).sum(axis=1).mean()))


def measure(backend: Any, config: Any, mesh: Path, wave: dict[str, float], steps: int) -> dict[str, float]:
    dt = config.getfloat("solver-time-integrator", "dt")
    solver = get_solver(backend, read_mesh(mesh), None, config)
    solver.advance_to(UNTIMED_STEPS * dt)
    backend.wait()
    untimed = solver.nacptsteps

    start = time.perf_counter()
    solver.advance_to((UNTIMED_STEPS + steps) * dt)
    backend.wait()
    seconds = time.perf_counter() - start

    # PyFR sums its time, so rounding can leave it a sliver to take as a step of its own.
    taken = solver.nacptsteps - untimed
    return {
        "dofs": solver.soln[0].size,
        "seconds": seconds * steps / taken,
        "error": error_of(solver, **wave),
        "untimed_steps": UNTIMED_STEPS,
    }


def main() -> None:
    match sys.argv[1:]:
        case [backend, device]:
            open_backend(backend, device, Inifile())
            print("{}")
        case [backend, device, equation, mesh, order, points, dt, steps]:
            system, wave = equation.replace("_", "-"), WAVES[equation]
            config = Inifile(CASE.format(system=system, order=order, points=points, dt=dt, **wave))
            opened = open_backend(backend, device, config)
            print(json.dumps(measure(opened, config, Path(mesh), wave, int(steps))))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
