"""Meshes of the unit cube, as Gmsh files. Each is made once and kept."""

import random
import shutil
import struct
import tempfile
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from pathlib import Path
from typing import BinaryIO

from .programs import CASES, WORK, call, require
from .shapes import TETRAHEDRON, TRIANGLE, Shape
from .tilings import SIDE, TETRAHEDRA, Cube, Element, Tiling, faces_on

CACHE = WORK / "meshes"
PERIODIC_SIDES = [[f"periodic_{axis}_{end}" for end in "lr"] for axis in range(3)]
"""By axis and end. PyFR pairs the sides by these names."""
WALLS = [["wall", "wall"]] * 3


@dataclass
class Mesh:
    """Nodes count from 1. The arrays are flat and small, since a child's peak memory starts at ours."""

    coordinates: "array[float]" = field(default_factory=lambda: array("d"))
    blocks: "dict[tuple[str, Shape], array[int]]" = field(
        default_factory=lambda: defaultdict(lambda: array("I"))
    )
    """The nodes of the elements and the boundary faces, by the name of their group and their shape."""


def box(tiling: Tiling, cells: int, sides: Sequence[Sequence[str]]) -> Mesh:
    """Every corner of the grid of cubes has the same nodes beside it, whether they are used or not."""
    count = tiling.cubes_a_side(cells)
    points = (point for cube in tiling.cubes(cells) for element in cube for point in element.points)
    beside = sorted({tuple(x % SIDE for x in point) for point in points})
    strides = [len(beside) * (count + 1) ** power for power in (2, 1, 0)]

    mesh = Mesh()
    for corner, point in product(product(range(count + 1), repeat=3), beside):
        position = [(i + x / SIDE) / count for i, x in zip(corner, point, strict=True)]
        mesh.coordinates.extend(tiling.warp(position))

    def node(corner: Sequence[int]) -> int:
        return sum(i * stride for i, stride in zip(corner, strides, strict=True))

    def offsets(element: Element) -> Iterator[int]:
        for point in element.points:
            yield node([x // SIDE for x in point]) + beside.index(tuple(x % SIDE for x in point))

    @cache
    def pattern(cube: Cube, ends: tuple[tuple[int, int], ...]) -> list[tuple["array[int]", list[int]]]:
        """For each element of a cube, and each face at the given ends of axes: its block and its nodes."""
        parts = [("fluid", element) for element in cube]
        parts += [(sides[axis][end], face) for axis, end in ends for face in faces_on(cube, axis, end)]
        return [(mesh.blocks[name, element.shape], list(offsets(element))) for name, element in parts]

    for corner in product(range(count), repeat=3):
        ends = tuple((axis, end) for axis in range(3) for end in (0, 1) if corner[axis] == end * (count - 1))
        first = 1 + node(corner)
        for block, nodes in pattern(tiling.cube(corner, count), ends):
            block.extend([first + offset for offset in nodes])
    return mesh


def read_cube(file: Path) -> Mesh:
    """Reads what Gmsh makes of cube.geo, as text of version 2.2."""
    mesh, section = Mesh(), ""
    with file.open() as lines:
        for words in map(str.split, lines):
            if len(words) == 1:
                section = words[0] if words[0].startswith("$") else section
            elif section == "$Nodes":
                mesh.coordinates.extend(map(float, words[1:]))
            elif section == "$Elements" and int(words[1]) == TRIANGLE.gmsh_type:
                mesh.blocks["wall", TRIANGLE].extend(map(int, words[-3:]))
            elif section == "$Elements":
                mesh.blocks["fluid", TETRAHEDRON].extend(map(int, words[-4:]))
    return mesh


def groups(mesh: Mesh) -> dict[str, int]:
    """The dimension of each group, faces first. Their tags count from 1."""
    dimensions = {name: shape.dimension for name, shape in mesh.blocks}
    return dict(sorted(dimensions.items(), key=lambda group: group[1]))


def blocks(mesh: Mesh) -> Iterator[tuple[int, Shape, Sequence[int]]]:
    """The group's tag, the shape and the nodes of each block."""
    for tag, group in enumerate(groups(mesh), 1):
        yield from ((tag, shape, nodes) for (name, shape), nodes in mesh.blocks.items() if name == group)


def physical_names(mesh: Mesh) -> str:
    names = [f'{dimension} {tag} "{name}"\n' for tag, (name, dimension) in enumerate(groups(mesh).items(), 1)]
    return f"$PhysicalNames\n{len(names)}\n{''.join(names)}$EndPhysicalNames\n"


def element_count(mesh: Mesh) -> int:
    return sum(len(nodes) // shape.gmsh_nodes for _, shape, nodes in blocks(mesh))


def write_shuffled(mesh: Mesh, file: BinaryIO) -> None:
    """Binary, version 4.1, with the elements of each block in a random order."""
    tags, points, elements = len(groups(mesh)), len(mesh.coordinates) // 3, element_count(mesh)
    file.write(b"$MeshFormat\n4.1 1 8\n" + struct.pack("=i", 1) + b"\n$EndMeshFormat\n")
    file.write(physical_names(mesh).encode())

    file.write(b"$Entities\n" + struct.pack("=4Q", 0, 0, tags - 1, 1))
    file.writelines(struct.pack("=i6dQiQ", tag, 0, 0, 0, 1, 1, 1, 1, tag, 0) for tag in range(1, tags + 1))
    file.write(b"\n$EndEntities\n$Nodes\n" + struct.pack("=4Q3iQ", 1, points, 1, points, 3, tags, 0, points))
    array("Q", range(1, points + 1)).tofile(file)
    mesh.coordinates.tofile(file)

    file.write(b"\n$EndNodes\n$Elements\n" + struct.pack("=4Q", len(mesh.blocks), elements, 1, elements))
    written = 0
    for tag, shape, nodes in blocks(mesh):
        starts = array("I", range(0, len(nodes), shape.gmsh_nodes))
        random.Random(tag).shuffle(starts)
        file.write(struct.pack("=3iQ", shape.dimension, tag, shape.gmsh_type, len(starts)))
        record = struct.Struct(f"={shape.gmsh_nodes + 1}Q")
        for number, start in enumerate(starts, written + 1):
            file.write(record.pack(number, *nodes[start : start + shape.gmsh_nodes]))
        written += len(starts)
    file.write(b"\n$EndElements\n")


def write_text(mesh: Mesh, file: BinaryIO) -> None:
    """Version 2.2."""

    def line(*words: object) -> None:
        file.write(" ".join(map(str, words)).encode() + b"\n")

    points = len(mesh.coordinates) // 3
    line(f"$MeshFormat\n2.2 0 8\n$EndMeshFormat\n{physical_names(mesh)}$Nodes\n{points}")
    for point in range(points):
        line(point + 1, *mesh.coordinates[3 * point : 3 * point + 3])
    line(f"$EndNodes\n$Elements\n{element_count(mesh)}")
    number = 0
    for tag, shape, nodes in blocks(mesh):
        for start in range(0, len(nodes), shape.gmsh_nodes):
            number += 1
            line(number, shape.gmsh_type, 2, tag, tag, *nodes[start : start + shape.gmsh_nodes])
    line("$EndElements")


def kept(path: Path, make: Callable[[], Mesh], write: Callable[[Mesh, BinaryIO], None]) -> Path:
    if not path.exists():
        mesh, unfinished = make(), path.with_suffix(".part")
        path.parent.mkdir(parents=True, exist_ok=True)
        with unfinished.open("wb") as file:
            write(mesh, file)
        unfinished.rename(path)
    return path.resolve()


def unstructured_cube(cells: int, folder: Path) -> Path:
    path = folder / f"cube-{cells}.msh"

    def make() -> Mesh:
        require(bool(shutil.which("gmsh")), f"there is no {path} and no gmsh; see --meshes and --make-meshes")
        with tempfile.TemporaryDirectory() as scratch:
            text = Path(scratch) / "cube.msh"
            options = f"-3 -v 1 -format msh22 -setnumber cells {cells}".split()
            call("gmsh", CASES / "cube.geo", *options, "-o", text)
            return read_cube(text)

    return kept(path, make, write_shuffled)


def shuffled_box(cells: int) -> Path:
    return kept(CACHE / f"box-{cells}.msh", lambda: box(TETRAHEDRA, cells, WALLS), write_shuffled)


def periodic_box(tiling: Tiling, cells: int) -> Path:
    path = CACHE / f"{tiling.name}-{cells}.msh"
    return kept(path, lambda: box(tiling, cells, PERIODIC_SIDES), write_shuffled)


def box_for_pyfr(tiling: Tiling, cells: int) -> Path:
    """PyFR reads only text."""
    path = CACHE / f"pyfr-{tiling.name}-{cells}.msh"
    return kept(path, lambda: box(tiling, cells, PERIODIC_SIDES), write_text)
