"""The row that times a time average."""

import math
from functools import partial

from .model import WAVE, Problem
from .programs import Figures, Programs, require
from .rates import settings, steps_for
from .results import Job, Results
from .sizes import SIZES

EVERY = 10
REPEATS = 3


def time_average(problem: Problem, programs: Programs, results: Results) -> Figures:
    """Of all fields. Runs with and without it take turns, so that both meet the same noise."""
    # The first step takes a sample too. With few steps, that one would show.
    steps = EVERY * max(5, math.ceil(steps_for(problem, results) / EVERY))
    plain = settings(problem, steps)
    averaged = [*plain, f"average.every={EVERY}", 'monitor={size="norm(mean_p)"}']
    seconds = {"plain": math.inf, "averaged": math.inf}
    for _ in range(REPEATS):
        for kind, overrides in (("plain", plain), ("averaged", averaged)):
            run = programs.run_case(WAVE.case, overrides).output
            seconds[kind] = min(seconds[kind], run["seconds"]["stepping"])

    # The trapezoidal mean of exp(iωt) over this phase, with samples `turn` apart.
    turn = 2 * math.pi * math.sqrt(3) * EVERY * problem.dt
    phase = turn * steps / EVERY
    expected = run["norm"]["p"] * abs(math.sin(phase / 2) / (phase / turn * math.tan(turn / 2)))
    size = run["monitor"]["size"]
    require(abs(size - expected) < 1e-3, f"the mean has the norm {size}, and should have {expected}")
    return {f"{kind}_step_seconds": value / steps for kind, value in seconds.items()}


def jobs(programs: Programs, results: Results) -> list[Job]:
    problem = Problem(WAVE, 4, SIZES[results.size].cells)
    return [Job("average", "opflow", partial(time_average, problem, programs, results))]
