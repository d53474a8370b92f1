"""Runs wave3d on several ranks, and compares that with one process."""

import math
import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from .model import STAGES, WAVE, Problem
from .programs import Figures, execute, require
from .rates import check_errors, settings
from .results import Job, Results
from .tables import Line, number, ratio, table

ORDER = 4
CELLS = {"gpu": 32, "host": 16}
"""By device. Any other has 24."""

PARTS_OF_A_STAGE = {
    "pack": ("exchange", "pack"),
    "interior": ("", "interior"),
    "unpack": ("exchange", "unpack"),
    "rim": ("", "rim"),
}
"""How the kinds of the profile's instructions start and end."""


@dataclass(frozen=True)
class Machine:
    program: Path
    device: str
    launcher: list[str] | None

    def run(
        self, options: Sequence[str], ranks: int = 1, threads: int = 1, folder: str = "."
    ) -> dict[str, Any]:
        """Without a launcher, each rank or thread gets a core of its own, and a GPU's ranks get all."""
        command = [str(self.program), "run", str(WAVE.case), "--json", "--device", self.device, *options]
        if self.launcher:
            return execute([*self.launcher, "-n", str(ranks), *command], folder=folder).output

        cores = sorted(os.sched_getaffinity(0))

        def pinned(first: int) -> list[str]:
            own = cores if self.device == "gpu" else cores[first : first + threads]
            return ["taskset", "-c", ",".join(map(str, own)), *command]

        if ranks == 1:
            limits = dict.fromkeys(("POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"), str(threads))
            return execute(pinned(0), limits, folder).output
        each = [word for rank in range(ranks) for word in (":", "-n", "1", *pinned(rank))]
        return execute(["mpirun", "--oversubscribe", "--bind-to", "none", *each[1:]], folder=folder).output


def copies_along_axes(ranks: int) -> list[int]:
    """Three factors, about as equal as they can be."""
    copies = [1, 1, 1]
    while ranks > 1:
        factor = next(f for f in range(2, ranks + 1) if ranks % f == 0)
        copies[copies.index(min(copies))] *= factor
        ranks //= factor
    return copies


class Study:
    def __init__(self, machine: Machine, ranks: list[int], cells: int | None, seconds: float) -> None:
        self._machine = machine
        self._ranks = ranks
        self._problem = Problem(WAVE, ORDER, cells or CELLS.get(machine.device, 24))
        self._steps = 3
        trial = machine.run(self._options())
        self._steps = max(self._steps, math.ceil(self._steps * seconds / trial["seconds"]["stepping"]))
        self._serial = machine.run(self._options())
        check_errors(self._serial["error"], self._problem, self._steps)
        self.results = Results(trial["device"], machine.device == "gpu", f"{self._problem.cells} cells")

    def jobs(self) -> Iterator[Job]:
        for count in self._ranks:
            row = str(count)
            yield Job(row, "strong", partial(self._time, ranks=count))
            if count == 1:
                continue
            if not self.results.is_gpu and not self._machine.launcher:
                yield Job(row, "threads", partial(self._time, threads=count))
            yield Job(row, "weak", partial(self._time, ranks=count, copies=count))
            yield Job(row, "profile", partial(self._profile, count))

    def _options(self, copies: int = 1) -> list[str]:
        """The wave has period 1, so a box of several copies holds the same solution in each."""
        upper = copies_along_axes(copies)
        box = [f"mesh.box.cells={[self._problem.cells * n for n in upper]}", f"mesh.box.upper={upper}"]
        return [word for text in [*settings(self._problem, self._steps), *box] for word in ("--set", text)]

    def _time(self, ranks: int = 1, threads: int = 1, copies: int = 1) -> Figures:
        run = self._machine.run(self._options(copies), ranks, threads)
        difference = max(
            abs((run[kind][field] or math.inf) / math.sqrt(copies) - value)
            for kind in ("norm", "error")
            for field, value in self._serial[kind].items()
        )
        require(difference < 1e-12, f"norms and errors differ by {difference:.3g} from those of one process")
        return {"gdofs_per_second": run["gdofs_per_second"], "difference": difference}

    def _profile(self, ranks: int) -> Figures:
        """Rank 0's stage in the strong run, without the programs that start and end the run."""
        with tempfile.TemporaryDirectory(dir=".") as traces:  # Other nodes can see the working directory.
            profile = self._machine.run([*self._options(), "--profile"], ranks, folder=traces)["profile"]
        stages = STAGES * self._steps
        figures = {}
        for part, (first, last) in PARTS_OF_A_STAGE.items():
            rows = [
                row
                for row in profile["instructions"]
                if row["kind"].startswith(first) and row["kind"].endswith(f", {last}")
            ]
            require(bool(rows), f"the profile has no {part}")
            figures[f"{part}_seconds"] = sum(row["seconds"] for row in rows) / stages
            if part == "pack":
                figures["bytes"] = sum(row["bytes"] for row in rows) / stages
        flight = next(row for row in profile["activities"] if row["name"] == "messages of an exchange")
        return {**figures, "flight_seconds": flight["seconds"] / stages}

    def _rates(self, count: int) -> Line:
        results, row = self.results, str(count)
        alone, strong, threads = (
            results.rate("1", "strong"),
            results.rate(row, "strong"),
            results.rate(row, "threads"),
        )
        weak, ideal = results.rate(row, "weak"), alone and count * alone
        differences = [
            sample.get("difference", 0)
            for samples in results.samples.get(row, {}).values()
            for sample in samples
        ]
        return [
            row,
            *(number(strong), ratio(strong, ideal)),
            *(number(threads), ratio(strong, threads)),
            *(number(weak), ratio(weak, ideal)),
            f"{max(differences, default=0):.0e}",
        ]

    def _stage(self, count: int) -> Line:
        stage = self.results.best(str(count), "profile")
        times = [number(1e3 * stage[f"{part}_seconds"]) for part in (*PARTS_OF_A_STAGE, "flight")]
        return [str(count), f"{stage['bytes']:,.0f}", *times]

    def markdown(self) -> str:
        problem = self._problem
        rates = [
            "Ranks",
            "Strong",
            "Efficiency",
            "Threads",
            "Ranks over threads",
            "Weak",
            "Efficiency",
            "Difference",
        ]
        stage = ["Ranks", "Bytes sent", "Pack", "Interior", "Unpack", "Rim", "In flight"]
        profiled = [count for count in self._ranks if self.results.best(str(count), "profile")]
        sections = [
            f"## {self.results.device}",
            f"GDOF/s on {problem.cells}³ cubes ({problem.dofs / 1e6:.3g} MDOF), {self._steps} steps:",
            table(rates, [self._rates(count) for count in self._ranks]),
        ]
        if profiled:
            sections += [
                "A stage of the strong run on rank 0, in ms:",
                table(stage, list(map(self._stage, profiled))),
            ]
        return "\n\n".join([*sections, *(f"FAILED: {failure}" for failure in self.results.failures)])
