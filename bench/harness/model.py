"""What a stage of lsrk4 must cost, and how close its result must be."""

from dataclasses import dataclass, replace
from math import factorial, pi, sqrt
from pathlib import Path

from .programs import CASES, Figures
from .shapes import Shape
from .tilings import TETRAHEDRA, Tiling

STAGES = 5

COSTS = """\
GDOF/s is elements x nodes x fields x stages per second, in billions. A stage of lsrk4 reads and writes
the state and the residual, except that the first reads no residual and the last writes none: 3.6 words a
DOF. An element adds its metric, and a 4-byte link for each face; neighbours are taken to come from a
cache. Flops are those of the derivative and lift matrices, which are dense except that quadrilaterals,
hexahedra and prisms work by axis, with the metric and the normal on the cheaper side; pointwise work is
left out. The roofline is the lower of the two ceilings. The FMA ceiling does not bind matrix units, so a
kernel that uses them may pass it. Navier-Stokes also reads the state twice, and stores the stress and the
heat flux. Rows with quadrature or curved elements are counted as if they had neither."""


@dataclass(frozen=True)
class Equation:
    """A file in cases/, with the facts about it and its exact solution that the models need."""

    name: str
    fields: int
    derivatives: int
    """Products with a derivative matrix, for an element in a stage."""
    lifts: int
    amplitude: float
    """The L2 norm of the part of the solution that moves, all fields together."""
    frequency: float = 2 * pi * sqrt(3)
    wavenumber: float = 2 * pi * sqrt(3)
    speed: float = 1.0
    """Of the fastest signal."""
    dimension: int = 3
    extra_words: float = 0.0
    """For a DOF: what a stage's first kernel reads and hands to its second."""
    neglected: float = 0.0
    """Bounds the L2 norm of the rates that the exact solution leaves out."""
    has_shocks: bool = False
    """It then has no exact solution, and its monitors are the changes of what it conserves."""

    @property
    def case(self) -> Path:
        return CASES / f"{self.name}{self.dimension}d.toml"


WAVE = Equation("wave", fields=4, derivatives=6, lifts=2, amplitude=1.0)
EULER = Equation("euler", fields=5, derivatives=15, lifts=5, amplitude=0.151, frequency=1.2 * pi, speed=1.7)
NAVIER_STOKES = Equation(
    "navier_stokes",
    fields=5,
    derivatives=27,
    lifts=17,
    amplitude=0.051,
    frequency=1.2 * pi,
    speed=1.7,
    extra_words=1 + 2 * 9 / 5,
    neglected=3e-4,  # The heating at its peak, mu |grad u|^2.
)
ENTROPY = replace(EULER, name="entropy")
VISCOUS_ENTROPY = replace(NAVIER_STOKES, name="viscous_entropy")
BLAST = replace(EULER, name="blast", speed=5.0, has_shocks=True)
MAXWELL = Equation("maxwell", fields=6, derivatives=18, lifts=6, amplitude=sqrt(14 / 8))
ELASTICITY = Equation("elasticity", fields=9, derivatives=18, lifts=9, amplitude=sqrt(3), speed=sqrt(3))
SHALLOW_WATER = Equation(
    "shallow_water",
    fields=3,
    derivatives=6,
    lifts=3,
    amplitude=0.5,
    frequency=2 * pi,
    wavenumber=2 * pi,
    speed=1.7,
    dimension=2,
)


@dataclass(frozen=True)
class Problem:
    """An equation on a unit box of so many cells a side, or on a mesh as fine."""

    equation: Equation
    order: int
    cells: int
    bits: int = 64
    tiling: Tiling = TETRAHEDRA

    def dofs_by_shape(self) -> dict[Shape, int]:
        return {
            shape: count * shape.nodes(self.order) * self.equation.fields
            for shape, count in self.tiling.elements(self.cells).items()
        }

    @property
    def dofs(self) -> int:
        return sum(self.dofs_by_shape().values())

    @property
    def dt(self) -> float:
        """A fifth of the stability limit on a box of simplices, which leaves room for worse elements."""
        return 0.4 / (self.cells * self.equation.speed * (self.order + 2) * (self.order + 3))

    def costs(self) -> Figures:
        equation, d, word = self.equation, self.equation.dimension, self.bits / 8
        geometry = flops = 0.0
        for shape, count in self.tiling.elements(self.cells).items():
            derivative, lift = shape.matrix_entries(self.order)
            geometry += count * (d * d * word + 4 * len(shape.faces))
            flops += count * 2 * (equation.derivatives * derivative + equation.lifts * lift)
        return {
            "bits": self.bits,
            "bytes_per_dof": (4 - 2 / STAGES + equation.extra_words) * word + geometry / self.dofs,
            "flops_per_dof": flops / self.dofs,
        }

    def tolerance(self, steps: int) -> float:
        """Bounds the L2 error, and is at most half of what a solver that did nothing would have.

        The error grows no faster than that of a derivative, a polynomial of degree p - 1. Chebyshev's bound
        for that is 2 (k h / 2)^p / p! of its size. The metric of a distorted hexahedron is quadratic along
        the axis of a derivative, so collocation leaves its flux two degrees less.
        """
        equation, time = self.equation, steps * self.dt
        phase = equation.wavenumber * equation.speed * time

        def chebyshev(p: int) -> float:
            return 2 * (equation.wavenumber / self.cells / 2) ** p / factorial(p)

        in_space = chebyshev(self.order) + self.tiling.distortion * chebyshev(max(self.order - 2, 0))
        in_time = (phase / steps) ** 4
        round_off = 10 * (steps + 10) * (2.0**-52 if self.bits == 64 else 2.0**-23)
        movement = min(equation.frequency * time, 1.0)
        bound = equation.amplitude * (phase * (in_space + in_time) + round_off) + equation.neglected * time
        return min(bound, equation.amplitude * movement / 2)


def rate_limits(costs: Figures, ceilings: Figures) -> tuple[float, float]:
    """The GDOF/s that the bandwidth allows, and those that the FMA units allow."""
    return (
        ceilings["gbytes_per_second"] / costs["bytes_per_dof"],
        ceilings[f"fma{costs['bits']:.0f}_gflops_per_second"] / costs["flops_per_dof"],
    )
