"""Ways to fill a box with elements, cube by cube. Nodes are in Gmsh's order, and volumes are positive."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import permutations, product
from math import atan2, pi, sin
from typing import NamedTuple

from .shapes import (
    HEXAHEDRON,
    PRISM,
    PYRAMID,
    QUADRATIC_HEXAHEDRON,
    QUADRILATERAL,
    TETRAHEDRON,
    TRIANGLE,
    Shape,
)

SIDE = 96
"""A cube's side, in units that give every node whole coordinates."""

Point = tuple[int, ...]


class Element(NamedTuple):
    shape: Shape
    points: tuple[Point, ...]


@dataclass(frozen=True, eq=False)
class Cube:
    elements: Sequence[Element]

    def __iter__(self) -> Iterator[Element]:
        return iter(self.elements)


SQUARE = ((0, 0), (SIDE, 0), (SIDE, SIDE), (0, SIDE))
HALVES = (SQUARE[:3], (SQUARE[0], *SQUARE[2:]))
"""Every square that is cut is cut along this diagonal, so that neighbouring cubes agree."""

# The vertices between which the further nodes of a quadratic hexahedron lie: edges, faces and the centre.
MIDDLES = "01 03 04 12 15 23 26 37 45 47 56 67 0123 0145 0347 1256 2367 4567 01234567"


def mean(*points: Point) -> Point:
    return tuple(sum(axis) // len(points) for axis in zip(*points, strict=True))


def extruded(shape: Shape, base: Sequence[Point]) -> Element:
    return Element(shape, tuple((*point, z) for z in (0, SIDE) for point in base))


def around_diagonal() -> Iterator[Element]:
    """Six tetrahedra, as in `mesh.box`. Each follows the axes in one order."""
    for axes in permutations(range(3)):
        a, b, c, d = (tuple(SIDE * (axis in axes[:taken]) for axis in range(3)) for taken in range(4))
        yield Element(TETRAHEDRON, (a, b, c, d) if (axes[1] - axes[0]) % 3 == 1 else (b, a, c, d))


def around_centre(is_whole: Callable[[int, int], bool]) -> Iterator[Element]:
    """A pyramid on each side that stays whole, by axis and end, and two tetrahedra on each other side."""
    for axis, end in product(range(3), (0, 1)):
        for base in [SQUARE] if is_whole(axis, end) else HALVES:
            points = [(end * SIDE, u, v) for u, v in (base[::-1] if end else base)]
            turned = (tuple(point[k - axis] for k in range(3)) for point in points)
            yield Element(PYRAMID if len(base) == 4 else TETRAHEDRON, (*turned, (SIDE // 2,) * 3))


def quartered(tetrahedron: Element) -> Iterator[Element]:
    """A quadratic hexahedron at each vertex."""
    for order in ((0, 1, 2, 3), (1, 0, 3, 2), (2, 3, 0, 1), (3, 2, 1, 0)):
        a, b, c, d = (tetrahedron.points[i] for i in order)
        vertices = [mean(a, *side, *top) for top in ((), (d,)) for side in ((), (b,), (b, c), (c,))]
        middles = (mean(*(vertices[int(i)] for i in between)) for between in MIDDLES.split())
        yield Element(QUADRATIC_HEXAHEDRON, (*vertices, *middles))


def faces_on(cube: Cube, axis: int, end: int) -> Iterator[Element]:
    """The faces on one side of a cube, by their vertices alone."""
    for element in cube:
        points = [point for point in element.points[:8] if point[axis] == end * SIDE]
        if len(points) >= 3:
            centre = mean(*points)
            points.sort(key=lambda p: atan2(p[axis - 1] - centre[axis - 1], p[axis - 2] - centre[axis - 2]))
            yield Element(TRIANGLE if len(points) == 3 else QUADRILATERAL, tuple(points))


TWO_TRIANGLES = Cube([Element(TRIANGLE, half) for half in HALVES])
ONE_QUADRILATERAL = Cube([Element(QUADRILATERAL, SQUARE)])
SIX_TETRAHEDRA = Cube(list(around_diagonal()))
ONE_HEXAHEDRON = Cube([extruded(HEXAHEDRON, SQUARE)])
TWO_PRISMS = Cube([extruded(PRISM, half) for half in HALVES])
SIX_PYRAMIDS = Cube(list(around_centre(lambda *_: True)))
QUARTERED_TETRAHEDRA = Cube([part for element in SIX_TETRAHEDRA for part in quartered(element)])


@cache
def transition(end: int) -> Cube:
    """Tetrahedra, and a pyramid that meets a hexahedron at that end of the first axis."""
    return Cube(list(around_centre(lambda *side: side == (0, end))))


def mixed(corner: Point, count: int) -> Cube:
    """Half the box is hexahedra, a quarter is prisms, and the rest is tetrahedra with a few pyramids."""
    i, _, k = corner
    if i < count // 2:
        return ONE_HEXAHEDRON
    if k < count // 2:
        return TWO_PRISMS
    return transition(0) if i == count // 2 else transition(1) if i == count - 1 else SIX_TETRAHEDRA


def warped(x: list[float], amplitude: float = 0.02) -> list[float]:
    """Opposite sides of the unit cube stay translates of each other."""
    return [x[k] + amplitude * sin(2 * pi * x[k - 1] + 0.6) * sin(2 * pi * x[k - 2] + 1) for k in range(3)]


def half_warped(x: list[float]) -> list[float]:
    """Moves only the nodes inside the mixture's hexahedra."""
    return warped(x, 0.02 * sin(2 * pi * x[0])) if x[0] < 0.5 else x


@dataclass(frozen=True, eq=False)
class Tiling:
    name: str
    cube: Callable[[Point, int], Cube]
    """By its place in the grid, and the number of cubes a side."""
    box_element: str = ""
    """The `mesh.box.element` that gives it. Without one it needs a file."""
    dimension: int = 3
    span: int = 1
    """The cells along a cube's side."""
    warp: Callable[[list[float]], list[float]] = list
    distortion: float = 0.0
    """For elements that stay far from affine on fine meshes, the weight of the error that this causes."""
    parts: Sequence[tuple[Shape, "Tiling"]] = ()
    """For each shape of a mixture, the tiling of such elements alone."""

    @property
    def is_default(self) -> bool:
        return self.box_element == "simplex"

    def cubes_a_side(self, cells: int) -> int:
        return cells // self.span

    def cubes(self, cells: int) -> Counter[Cube]:
        return count_cubes(self, self.cubes_a_side(cells))

    def elements(self, cells: int) -> Counter[Shape]:
        counts: Counter[Shape] = Counter()
        for cube, count in self.cubes(cells).items():
            for element in cube:
                counts[element.shape] += count
        return counts


@cache
def count_cubes(tiling: Tiling, count: int) -> Counter[Cube]:
    return Counter(tiling.cube(corner, count) for corner in product(range(count), repeat=tiling.dimension))


TRIANGLES = Tiling("triangles", lambda *_: TWO_TRIANGLES, "simplex", dimension=2)
QUADRILATERALS = Tiling("quadrilaterals", lambda *_: ONE_QUADRILATERAL, "quadrilateral", dimension=2)
TETRAHEDRA = Tiling("tetrahedra", lambda *_: SIX_TETRAHEDRA, "simplex")
HEXAHEDRA = Tiling("hexahedra", lambda *_: ONE_HEXAHEDRON, "hexahedron")
PRISMS = Tiling("prisms", lambda *_: TWO_PRISMS, "prism")
PYRAMIDS = Tiling("pyramids", lambda *_: SIX_PYRAMIDS)
GENERAL_HEXAHEDRA = Tiling("hexahedra-general", lambda *_: ONE_HEXAHEDRON, warp=warped)
CURVED_HEXAHEDRA = Tiling(
    "hexahedra-curved", lambda *_: QUARTERED_TETRAHEDRA, span=3, warp=warped, distortion=0.01
)

OTHER_PARTS = ((PRISM, PRISMS), (PYRAMID, PYRAMIDS), (TETRAHEDRON, TETRAHEDRA))
MIXTURE = Tiling("mixture", mixed, parts=((HEXAHEDRON, HEXAHEDRA), *OTHER_PARTS))
GENERAL_MIXTURE = Tiling(
    "mixture-general", mixed, warp=half_warped, parts=((HEXAHEDRON, GENERAL_HEXAHEDRA), *OTHER_PARTS)
)
