"""The rows that time an objective with its gradient, in plain forward runs."""

from functools import partial

from .programs import Figures, Programs, require
from .results import Job, Results
from .sizes import SIZES

STATES = 30
STEPS = {"gpu": 40, "cpu": 12, "tiny": 3}
"""Few enough that the device holds every stage."""
LONG_RUN = {"gpu": (256, 10_000), "cpu": (24, 10_000), "tiny": (4, 100)}
"""Squares a side, and steps."""

ROWS = {
    "gradient-acoustics": "Acoustics by its speeds, on tetrahedra",
    "gradient-acoustics-hexahedra": "The same on hexahedra",
    "gradient-euler": "Euler by its initial state, on tetrahedra",
    "gradient-euler-hexahedra": "The same on hexahedra",
    "gradient-short": "Acoustics on quadrilaterals",
    "gradient-long": f"The same for a long run, with memory for {STATES} states",
}


def time_gradient(programs: Programs, *arguments: str | int) -> Figures:
    run = programs.run("gradients", *map(str, arguments)).figures()
    require(run["error"] < 1e-4, f"the gradient differs from a central difference by {run['error']:.1e}")
    return run


def jobs(programs: Programs, results: Results) -> list[Job]:
    cells, steps = SIZES[results.size].cells, STEPS[results.size]
    squares, many = LONG_RUN[results.size]
    arguments: list[tuple[str | int, ...]] = [
        ("acoustics", "simplex", 3, cells, 4, steps),
        ("acoustics", "hexahedron", 3, cells * 3 // 2, 3, steps),
        ("euler", "simplex", 3, cells, 3, steps),
        ("euler", "hexahedron", 3, cells * 3 // 2, 3, steps),
        ("acoustics", "quadrilateral", 2, squares, 3, many // 50),
        ("acoustics", "quadrilateral", 2, squares, 3, many, STATES),
    ]
    return [
        Job(row, "opflow", partial(time_gradient, programs, *words))
        for row, words in zip(ROWS, arguments, strict=True)
    ]
