"""The rows that time everything but stages: monitors, start-up, set-up, memory, scheduling, conversions."""

import math
import tempfile
from dataclasses import replace
from functools import partial

from . import meshes
from .model import EULER, WAVE, Problem
from .programs import CASES, WORK, Environment, Figures, Finished, Programs, require
from .rates import check_errors, settings, steps_for
from .results import Job, Results
from .sizes import SIZES

SMALL_CASE = CASES / "maxwell2d.toml"
ONE_STEP = "time.steps=1"
PROBES = 50


def time_monitor(problem: Problem, programs: Programs, results: Results) -> Figures:
    # A run also computes its monitors at the start. With few steps, that one would show.
    steps = max(10, steps_for(problem, results))
    run = programs.run("overhead", "monitor", WAVE.case, *settings(problem, steps)).figures()
    require(run["records"] == steps + 1, f"{steps} steps gave {run['records']:.0f} values of the energy")
    # The energy is half the squared norm. Interpolation errs by less than Taylor's remainder.
    tolerance = problem.tolerance(steps) + (WAVE.wavenumber / problem.cells) ** 5 / math.factorial(5)
    error = max(abs(math.sqrt(2 * run[end]) - WAVE.amplitude) for end in ("least", "greatest"))
    require(
        error <= tolerance, f"the energy goes from {run['least']} to {run['greatest']}, and should be 0.5"
    )
    return step_times(run, steps)


def step_times(run: Figures, steps: int) -> Figures:
    return {f"{kind}_step_seconds": run[f"{kind}_seconds"] / steps for kind in ("plain", "monitored")}


def time_probes(problem: Problem, programs: Programs, results: Results) -> Figures:
    """Of the pressure, which is no field but a formula of them, and is 1 throughout."""
    steps = max(10, steps_for(problem, results))
    points = ([(i + 0.5) * factor % 1 for factor in (0.02, 0.377, 0.613)] for i in range(PROBES))
    probes = ", ".join(f'p{i} = "probe(p, {point})"' for i, point in enumerate(points))
    overrides = [*settings(problem, steps), f"monitor={{{probes}}}"]
    run = programs.run("overhead", "monitor", EULER.case, *overrides).figures()
    require(run["records"] == (steps + 1) * PROBES, f"{steps} steps gave {run['records']:.0f} values")
    error = max(abs(run[end] - 1) for end in ("least", "greatest"))
    require(error < 1e-9, f"the pressure goes from {run['least']} to {run['greatest']}, and should be 1")
    return step_times(run, steps)


def time_receivers(problem: Problem, programs: Programs, results: Results) -> Figures:
    steps = max(10, steps_for(problem, results))
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        run = programs.run("overhead", "receivers", WAVE.case, folder, *settings(problem, steps)).figures()
    require(run["bytes"] > 8 * 1000 * steps, f"{steps} steps gave a file of {run['bytes']:.0f} bytes")
    return step_times(run, steps)


def time_sources(problem: Problem, programs: Programs, results: Results) -> Figures:
    steps = max(10, steps_for(problem, results))
    run = programs.run("overhead", "sources", WAVE.case, *settings(problem, steps)).figures()
    return step_times(run, steps)


def time_checkpoint(problem: Problem, programs: Programs) -> Figures:
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        run = programs.run("overhead", "checkpoint", WAVE.case, folder, *settings(problem, 10)).figures()
    require(run["wrong_values"] == 0, f"{run['wrong_values']:.0f} values of the checkpoint are wrong")
    return run


def caches_in(folder: str) -> Environment:
    return {name: f"{folder}/{name}" for name in ("OPFLOW_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH")}


def time_start(programs: Programs) -> Figures:
    """`opflow run` goes on to compute norms and errors, so the first step is timed in another program."""

    def first_step(caches: Environment) -> float:
        run = programs.run("overhead", "first-step", SMALL_CASE, ONE_STEP, environment=caches)
        return run.figures()["clock"] - run.launched

    def whole_run(caches: Environment, *overrides: str) -> Finished:
        run = programs.run_case(SMALL_CASE, [ONE_STEP, *overrides], caches)
        # A step of 0.001 moves the solution by 0.004, and elements of order 4 follow that to 1%.
        require(math.hypot(*run.output["error"].values()) < 4e-5, f"the errors are {run.output['error']}")
        return run

    figures = {}
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        for caches in ("cold", "warm"):
            figures[f"{caches}_step_seconds"] = first_step(caches_in(one))
            figures[f"{caches}_process_seconds"] = whole_run(caches_in(other)).seconds
        new_mesh = whole_run(caches_in(other), "mesh.box={cells=[12, 12], lower=[-1, -1], upper=[1, 1]}")
    return {**figures, "new_mesh_builds": new_mesh.output["kernel_builds"]}


def run_briefly(problem: Problem, programs: Programs, from_file: bool) -> Finished:
    """Two steps, so that every buffer has been used, and with warm caches, so that no compiler runs."""

    def run(on: Problem) -> Finished:
        mesh = meshes.shuffled_box(on.cells) if from_file else None
        walls = ["boundary.default=exact"] if from_file else []
        return programs.run_case(on.equation.case, [*settings(on, 2, mesh), *walls])

    run(replace(problem, cells=2))
    finished = run(problem)
    check_errors(finished.output["error"], problem, 2)
    return finished


def time_setup(cells: int, programs: Programs) -> Figures:
    run = run_briefly(Problem(WAVE, 2, cells), programs, from_file=True)
    seconds = run.output["seconds"]
    return {
        "elements": run.output["elements"],
        "setup_seconds": seconds["setup"],
        "outside_steps_seconds": run.seconds - seconds["stepping"],
        "peak_bytes": run.peak_bytes,
    }


def measure_memory(problem: Problem, programs: Programs) -> Figures:
    run = run_briefly(problem, programs, from_file=False)
    return {"state_bytes": 8 * run.output["dofs"], "peak_bytes": run.peak_bytes}


def time_chain(instructions: int, programs: Programs) -> Figures:
    run = programs.run("overhead", "chain", str(instructions)).figures()
    require(run["wrong_values"] == 0, f"{run['wrong_values']:.0f} sums are wrong")
    require(
        run["launches"] >= instructions, f"{instructions} instructions made {run['launches']:.0f} launches"
    )
    return run


def time_conversions(cells: int, programs: Programs) -> Figures:
    run = programs.run("overhead", "conversions", str(cells)).figures()
    require(run["error"] < 1e-13, f"the conversions change a cubic by {run['error']}")
    return run


def jobs(programs: Programs, results: Results) -> list[Job]:
    sizes = SIZES[results.size]
    measures = {
        "monitor": partial(time_monitor, Problem(WAVE, 4, sizes.cells), programs, results),
        "probes": partial(time_probes, Problem(EULER, 3, sizes.cells), programs, results),
        "receivers": partial(time_receivers, Problem(WAVE, 4, sizes.cells), programs, results),
        "sources": partial(time_sources, Problem(WAVE, 4, sizes.cells), programs, results),
        "checkpoint": partial(time_checkpoint, Problem(WAVE, 4, min(2 * sizes.cells, 32)), programs),
        "start": partial(time_start, programs),
        "setup-small": partial(time_setup, sizes.setup_cells[0], programs),
        "setup-large": partial(time_setup, sizes.setup_cells[1], programs),
        "chain": partial(time_chain, sizes.instructions, programs),
        "conversions-small": partial(time_conversions, 2, programs),
        "conversions-large": partial(time_conversions, 2 * sizes.cells, programs),
    }
    if not programs.is_gpu:
        measures["memory"] = partial(measure_memory, Problem(WAVE, 4, 2 * sizes.cells), programs)
    return [Job(row, "opflow", measure) for row, measure in measures.items()]
