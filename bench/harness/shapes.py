"""The shapes of elements: their numbers in Gmsh, and the sizes of their matrices."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import comb


@dataclass(frozen=True, eq=False)
class Shape:
    dimension: int
    gmsh_type: int
    gmsh_nodes: int
    nodes: Callable[[int], int]
    """Of a field, by its order."""
    faces: tuple["Shape", ...] = ()
    is_tensor: bool = False

    def matrix_entries(self, order: int) -> tuple[int, int]:
        """The entries that are not zero in a derivative matrix, and in the lift."""
        nodes, face_nodes = self.nodes(order), sum(face.nodes(order) for face in self.faces)
        if self is PRISM:  # Two derivatives work within a layer, and the third across the layers.
            layer = nodes // (order + 1)
            return nodes * (2 * layer + order + 1) // 3, nodes * (3 * (order + 1) + 2)
        return (nodes * (order + 1), face_nodes) if self.is_tensor else (nodes * nodes, nodes * face_nodes)


SEGMENT = Shape(1, 1, 2, lambda p: p + 1)
TRIANGLE = Shape(2, 2, 3, lambda p: comb(p + 2, 2), (SEGMENT,) * 3)
QUADRILATERAL = Shape(2, 3, 4, lambda p: (p + 1) ** 2, (SEGMENT,) * 4, is_tensor=True)
TETRAHEDRON = Shape(3, 4, 4, lambda p: comb(p + 3, 3), (TRIANGLE,) * 4)
HEXAHEDRON = Shape(3, 5, 8, lambda p: (p + 1) ** 3, (QUADRILATERAL,) * 6, is_tensor=True)
PRISM = Shape(3, 6, 6, lambda p: (p + 1) * comb(p + 2, 2), (TRIANGLE,) * 2 + (QUADRILATERAL,) * 3)
PYRAMID = Shape(3, 7, 5, lambda p: comb(p + 2, 2) * (2 * p + 3) // 3, (QUADRILATERAL,) + (TRIANGLE,) * 4)
QUADRATIC_HEXAHEDRON = replace(HEXAHEDRON, gmsh_type=12, gmsh_nodes=27)
