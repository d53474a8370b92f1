"""A model of wave3d at order 4 on many GPUs, each with a brick of the box. bench/README.md explains it."""

import math
from dataclasses import dataclass

from .model import STAGES, WAVE, Problem
from .scaling import ORDER, copies_along_axes
from .tables import Line, number, table

# Measured on an H200; see docs/performance.md and bench/README.md.
DOFS_PER_SECOND = 75.6e9
MEMORY_BYTES_PER_SECOND = 4029e9
LAUNCH_SECONDS = 6.14e-6

# Assumed.
BUS_BYTES_PER_SECOND = 50e9
NETWORK_BYTES_PER_SECOND = 25e9
MESSAGE_SECONDS = 5e-6
HANDOVER_SECONDS = 100e-6
"""From a kernel's end to the messages' start, and from their arrival to the next kernel."""

DOFS_PER_CUBE = Problem(WAVE, ORDER, 1).dofs
BYTES_PER_FACE = 8 * WAVE.fields * math.comb(ORDER + 2, 2)
GPUS = (1, 8, 64, 256, 1024)


@dataclass(frozen=True)
class Brick:
    """One GPU's part of a periodic box."""

    cubes: list[float]
    copies: list[int]
    """How many parts there are along each axis."""

    @property
    def dofs(self) -> float:
        return math.prod(self.cubes) * DOFS_PER_CUBE

    @property
    def faces(self) -> float:
        """To other ranks: two on each outer side of a cube."""
        sides = (
            math.prod(self.cubes) / n for n, parts in zip(self.cubes, self.copies, strict=True) if parts > 1
        )
        return 2 * 2 * sum(sides)

    def step_seconds(self) -> float:
        work = self.dofs / DOFS_PER_SECOND
        if self.faces == 0:
            return STAGES * work
        sent = self.faces * BYTES_PER_FACE
        rim = self.faces * DOFS_PER_CUBE / 6 / DOFS_PER_SECOND
        # A value is read and written, and has two indices of four bytes. Scattering halves the rate.
        packing = LAUNCH_SECONDS + 2 * 3 * sent / MEMORY_BYTES_PER_SECOND
        copying = 2 * sent / BUS_BYTES_PER_SECOND
        travel = HANDOVER_SECONDS + copying + MESSAGE_SECONDS + sent / NETWORK_BYTES_PER_SECOND
        stage = 2 * packing + max(work - rim, travel) + rim + LAUNCH_SECONDS
        # The check for NaN, and the question whether to stop.
        reductions = 2 * (HANDOVER_SECONDS + MESSAGE_SECONDS * math.ceil(math.log2(math.prod(self.copies))))
        return STAGES * stage + reductions

    def cells(self) -> Line:
        seconds = self.step_seconds()
        efficiency = STAGES * self.dofs / DOFS_PER_SECOND / seconds
        return [
            number(self.faces * BYTES_PER_FACE / 1e6) if self.faces else "0",
            number(1e3 * seconds),
            f"{efficiency:.0%}",
        ]


def markdown() -> str:
    def weak(cubes: int, copies: list[int]) -> Brick:
        return Brick([cubes] * 3, copies)

    def strong(cubes: int, copies: list[int]) -> Brick:
        return Brick([cubes / n for n in copies], copies)

    sections = []
    for title, brick, sizes in (
        ("Weak: cubes for each GPU", weak, (32, 64, 128)),
        ("Strong: cubes in all", strong, (128, 512)),
    ):
        lines = [
            [f"{cubes}³", str(gpus), number(part.dofs / 1e6), *part.cells()]
            for cubes in sizes
            for gpus in GPUS
            if (part := brick(cubes, copies_along_axes(gpus))).dofs <= 128**3 * DOFS_PER_CUBE
        ]
        sections.append(
            table([title, "GPUs", "MDOF a GPU", "MB sent a stage", "ms a step", "Efficiency"], lines)
        )
    return "\n\n".join(["A model, not a measurement.", *sections])
