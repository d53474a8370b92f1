"""The rows that time layer potentials, in interactions of a source with a target."""

from functools import partial

from .programs import Figures, Programs, require
from .results import Job, Results
from .sizes import SIZES

FLOPS_PER_PAIR = {"laplace": 13, "helmholtz": 209}
"""Of a double layer. A division, a root, a logarithm, a sine and a cosine count as one each."""


def time_pairs(kernel: str, targets: str, nodes: int, programs: Programs) -> Figures:
    run = programs.run("pairs", kernel, targets, str(nodes)).figures()
    require(run["error"] < 1e-10, f"the potential is wrong by {run['error']:.1e}")
    return {**run, "flops_per_pair": FLOPS_PER_PAIR[kernel]}


def jobs(programs: Programs, results: Results) -> list[Job]:
    nodes = SIZES[results.size].curve_nodes
    return [
        Job(f"{kernel}-{targets}", "opflow", partial(time_pairs, kernel, targets, nodes, programs))
        for kernel in FLOPS_PER_PAIR
        for targets in ("far", "curve")
    ]
