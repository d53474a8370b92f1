"""Meshes of the unit cube, as Gmsh files. Each is made once and kept."""

import random
import shutil
import struct
import tempfile
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, permutations, product
from pathlib import Path
from typing import BinaryIO

from .programs import CASES, WORK, call, require

CACHE = WORK / "meshes"
TRIANGLE, TETRAHEDRON = 2, 4  # Gmsh's numbers


@dataclass
class Mesh:
    """Nodes count from 1. The arrays are flat and small, since a child's peak memory starts at ours."""

    coordinates: "array[float]" = field(default_factory=lambda: array("d"))
    tetrahedra: "array[int]" = field(default_factory=lambda: array("I"))
    sides: dict[str, list[int]] = field(default_factory=dict)
    """Triangles, by the name of their group."""


def box(cells: int, side_name: Callable[[int, bool], str]) -> Mesh:
    """Six tetrahedra around each cube's diagonal, as in `mesh.box`. Sides are named by axis and end."""
    mesh, strides = Mesh(), ((cells + 1) ** 2, cells + 1, 1)
    mesh.coordinates.extend(i / cells for point in product(range(cells + 1), repeat=3) for i in point)

    # A path along the axes in an odd order has negative volume, until two of its corners swap.
    paths = [
        (0, strides[a], strides[a] + strides[b], sum(strides))
        if (b - a) % 3 == 1
        else (strides[a], 0, strides[a] + strides[b], sum(strides))
        for a, b in permutations(range(3), 2)
    ]
    offsets = list(chain(*paths))
    for i, j, k in product(range(cells), repeat=3):
        corner = 1 + i * strides[0] + j * strides[1] + k
        mesh.tetrahedra.extend(corner + offset for offset in offsets)

    for axis, is_upper in product(range(3), (False, True)):
        triangles = mesh.sides.setdefault(side_name(axis, is_upper), [])
        u, v = strides[axis - 1], strides[axis - 2]
        for i, j in product(range(cells), repeat=2):
            corner = 1 + is_upper * cells * strides[axis] + i * u + j * v
            triangles += (corner + offset for offset in (0, u, u + v, 0, v, u + v))
    return mesh


def read_cube(file: Path) -> Mesh:
    """Reads what Gmsh makes of cube.geo, as text of version 2.2."""
    mesh, section = Mesh(sides={"wall": []}), ""
    with file.open() as lines:
        for words in map(str.split, lines):
            if len(words) == 1:
                section = words[0] if words[0].startswith("$") else section
            elif section == "$Nodes":
                mesh.coordinates.extend(map(float, words[1:]))
            elif section == "$Elements" and int(words[1]) == TRIANGLE:
                mesh.sides["wall"].extend(map(int, words[-3:]))
            elif section == "$Elements":
                mesh.tetrahedra.extend(map(int, words[-4:]))
    return mesh


def blocks(mesh: Mesh) -> Iterator[tuple[int, str, int, Sequence[int]]]:
    """The dimension, name, element type and nodes of each group. Their tags count from 1."""
    for name, triangles in mesh.sides.items():
        yield 2, name, TRIANGLE, triangles
    yield 3, "fluid", TETRAHEDRON, mesh.tetrahedra


def physical_names(mesh: Mesh) -> str:
    names = [f'{dimension} {tag} "{name}"\n' for tag, (dimension, name, _, _) in enumerate(blocks(mesh), 1)]
    return f"$PhysicalNames\n{len(names)}\n{''.join(names)}$EndPhysicalNames\n"


def element_count(mesh: Mesh) -> int:
    return sum(len(nodes) // (dimension + 1) for dimension, _, _, nodes in blocks(mesh))


def write_shuffled(mesh: Mesh, file: BinaryIO) -> None:
    """Binary, version 4.1, with the elements of each group in a random order."""
    groups, points, elements = len(mesh.sides) + 1, len(mesh.coordinates) // 3, element_count(mesh)
    file.write(b"$MeshFormat\n4.1 1 8\n" + struct.pack("=i", 1) + b"\n$EndMeshFormat\n")
    file.write(physical_names(mesh).encode())

    file.write(b"$Entities\n" + struct.pack("=4Q", 0, 0, groups - 1, 1))
    file.writelines(struct.pack("=i6dQiQ", tag, 0, 0, 0, 1, 1, 1, 1, tag, 0) for tag in range(1, groups + 1))
    file.write(
        b"\n$EndEntities\n$Nodes\n" + struct.pack("=4Q3iQ", 1, points, 1, points, 3, groups, 0, points)
    )
    array("Q", range(1, points + 1)).tofile(file)
    mesh.coordinates.tofile(file)

    file.write(b"\n$EndNodes\n$Elements\n" + struct.pack("=4Q", groups, elements, 1, elements))
    written = 0
    for tag, (dimension, _, kind, nodes) in enumerate(blocks(mesh), 1):
        starts = array("I", range(0, len(nodes), dimension + 1))
        random.Random(tag).shuffle(starts)
        file.write(struct.pack("=3iQ", dimension, tag, kind, len(starts)))
        record = struct.Struct(f"={dimension + 2}Q")
        for number, start in enumerate(starts, written + 1):
            file.write(record.pack(number, *nodes[start : start + dimension + 1]))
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
    for tag, (dimension, _, kind, nodes) in enumerate(blocks(mesh), 1):
        for start in range(0, len(nodes), dimension + 1):
            number += 1
            line(number, kind, 2, tag, tag, *nodes[start : start + dimension + 1])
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
    return kept(CACHE / f"box-{cells}.msh", lambda: box(cells, lambda *_: "wall"), write_shuffled)


def box_for_pyfr(cells: int) -> Path:
    """PyFR reads only text, and pairs periodic sides by their names."""

    def side_name(axis: int, is_upper: bool) -> str:
        return f"periodic_{axis}_{'r' if is_upper else 'l'}"

    return kept(CACHE / f"periodic-{cells}.msh", lambda: box(cells, side_name), write_text)
