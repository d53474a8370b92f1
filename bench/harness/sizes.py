"""How large the problems are on each kind of device."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sizes:
    cells: int
    """Cubes a side: a power of two, as the baseline needs. Each row takes a multiple of it."""
    squares: int
    """Squares a side in two dimensions, for about as many unknowns."""
    seconds: float
    """The least that a timing lasts."""
    curve_nodes: int
    """The sources of a layer potential, and its targets."""
    setup_cells: tuple[int, int] = (26, 56)
    """Cubes a side that give 100,000 and a million tetrahedra."""
    instructions: int = 100_000
    array_side: int = 320
    """Arrays have the cube of this many entries."""


SIZES = {
    "gpu": Sizes(cells=32, squares=512, seconds=0.15, curve_nodes=100_000, array_side=512),
    "cpu": Sizes(cells=16, squares=192, seconds=0.4, curve_nodes=16_000),
    "tiny": Sizes(
        cells=8,
        squares=16,
        seconds=0.0,
        curve_nodes=1600,
        setup_cells=(8, 16),
        instructions=1000,
        array_side=40,
    ),
}
