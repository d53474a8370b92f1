"""The Taylor-Green vortex at a Reynolds number of 1600, beside a spectral solution."""

import csv
import subprocess
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import plot
from .programs import CASES, ROOT, Finished, execute, run_arguments

CASE = ROOT / "examples" / "cases" / "taylor_green.toml"
TOLERANCES = {"kinetic_energy": 0.005, "enstrophy": 0.05}
END = 10.0

Curve = list[tuple[float, float]]
"""Values by rising time."""


def reference(quantity: str) -> Curve:
    lines = (CASES / "taylor_green.csv").read_text(encoding="utf-8").splitlines()
    rows = [(float(row["time"]), float(row[quantity])) for row in csv.DictReader(lines[1:])]
    return [(time, value) for time, value in rows if time <= END]


def value_at(curve: Curve, time: float) -> float:
    after = min(max(bisect_left(curve, (time,)), 1), len(curve) - 1)
    (t0, a), (t1, b) = curve[after - 1 : after + 1]
    return a + (b - a) * (time - t0) / (t1 - t0)


@dataclass(frozen=True)
class Run:
    process: Finished
    curves: dict[str, Curve]

    def error(self, quantity: str) -> float:
        """The largest at any time: of the energy over its value then, and of the enstrophy over its peak."""
        expected = reference(quantity)
        peak = max(value for _, value in expected)
        return max(
            abs(value_at(self.curves[quantity], time) - value) / (peak if quantity == "enstrophy" else value)
            for time, value in expected
        )

    def is_accurate(self) -> bool:
        return all(self.error(quantity) <= tolerance for quantity, tolerance in TOLERANCES.items())

    def report(self) -> str:
        summary = self.process.output
        speed = (
            f"{summary['dofs']:,} unknowns, {summary['steps']:,} steps, "
            f"{summary['gdofs_per_second']:.3g} GDOF/s, {self.process.seconds:.0f} s from launch to exit"
        )
        errors = (
            f"{name}: off by {self.error(name):.2%}, of {most:.1%} allowed"
            for name, most in TOLERANCES.items()
        )
        return "\n".join([speed, *errors])

    def panel(self, quantity: str) -> Iterator[str]:
        curves = {"opflow": self.curves[quantity], "spectral, 512³ points": reference(quantity)}
        ticks = plot.ticks_up_to(max(value for curve in curves.values() for _, value in curve))
        x, y = plot.scale(0, END, plot.LEFT, plot.RIGHT), plot.scale(0, ticks[-1], plot.BOTTOM, plot.TOP)
        title = quantity.replace("_", " ").capitalize()
        yield from plot.axes(title, ("Time", "Mean over the box"), {t: x(t) for t in range(0, 11, 2)}, ticks)
        for name, curve in curves.items():
            yield plot.curve([(x(time), y(value)) for time, value in curve], *plot.STYLES[name])

    def plot(self) -> str:
        return plot.figure(
            [self.panel(quantity) for quantity in TOLERANCES], ["opflow", "spectral, 512³ points"]
        )


def run(program: Path, device: str, settings: Sequence[str], folder: str) -> Run:
    process = execute([program, *run_arguments(CASE, settings), "--device", device], folder=folder)

    def logged(quantity: str) -> Curve:
        query = [str(program), "log", "out/taylor_green", quantity, "--against", "t_sim", "--csv"]
        lines = subprocess.run(
            query, cwd=folder, capture_output=True, text=True, check=True
        ).stdout.splitlines()
        return [(float(row["t_sim"]), float(row[quantity])) for row in csv.DictReader(lines)]

    return Run(process, {quantity: logged(quantity) for quantity in TOLERANCES})
