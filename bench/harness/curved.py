"""A smoothly warped box of quadratic tetrahedra, as a Gmsh file."""

from itertools import product
from math import pi, sin
from pathlib import Path
from typing import BinaryIO

from .meshes import CACHE, WALLS, Mesh, box, kept
from .shapes import TETRAHEDRON
from .tilings import TETRAHEDRA

QUADRATIC_TETRAHEDRON = 11  # Gmsh's number, and its order of edges
EDGES = ((0, 1), (1, 2), (2, 0), (3, 0), (3, 2), (3, 1))


def warped(point: list[float]) -> list[float]:
    return [
        point[k] + 0.02 * sin(2 * pi * (point[k - 1] + 0.1)) * sin(pi * point[k - 2] + 1) for k in range(3)
    ]


def write(mesh: Mesh, file: BinaryIO, walls_only: bool) -> None:
    """Version 2.2. With `walls_only`, the edges inside stay straight, as in a mesh from Gmsh."""
    corners = [list(mesh.coordinates[i : i + 3]) for i in range(0, len(mesh.coordinates), 3)]
    nodes = [warped(point) for point in corners]
    middles: dict[tuple[int, int], int] = {}

    def middle(a: int, b: int) -> int:
        edge = (min(a, b), max(a, b))
        if edge not in middles:
            point = [(p + q) / 2 for p, q in zip(corners[a - 1], corners[b - 1], strict=True)]
            chord = [(p + q) / 2 for p, q in zip(nodes[a - 1], nodes[b - 1], strict=True)]
            on_wall = any(p == end for p, end in product(point, (0, 1)))
            nodes.append(warped(point) if on_wall or not walls_only else chord)
            middles[edge] = len(nodes)
        return middles[edge]

    elements, tetrahedra = [], mesh.blocks["fluid", TETRAHEDRON]
    for first in range(0, len(tetrahedra), 4):
        ends = tetrahedra[first : first + 4]
        numbers = [*ends, *(middle(ends[a], ends[b]) for a, b in EDGES)]
        elements.append(f"{QUADRATIC_TETRAHEDRON} 0 {' '.join(map(str, numbers))}")

    file.write(b"$MeshFormat\n2.2 0 8\n$EndMeshFormat\n")
    for name, lines in (("Nodes", [" ".join(map(str, node)) for node in nodes]), ("Elements", elements)):
        file.write(f"${name}\n{len(lines)}\n".encode())
        file.writelines(f"{number} {line}\n".encode() for number, line in enumerate(lines, 1))
        file.write(f"$End{name}\n".encode())


def warped_box(cells: int, walls_only: bool) -> Path:
    path = CACHE / f"curved-{'walls' if walls_only else 'all'}-{cells}.msh"
    return kept(path, lambda: box(TETRAHEDRA, cells, WALLS), lambda mesh, file: write(mesh, file, walls_only))
