"""Reads .vtu and .pvtu files with VTK, and prints what it interpolates at a point inside each cell.

A line is a file's position among the arguments, an array's name, and its entries at that point.
"""

import sys

from vtkmodules.vtkCommonCore import reference
from vtkmodules.vtkIOXML import vtkXMLPUnstructuredGridReader, vtkXMLUnstructuredGridReader

# On no node, and on no plane of symmetry.
INSIDE = [0.13, 0.29, 0.37]

for number, path in enumerate(sys.argv[1:]):
    reader = vtkXMLPUnstructuredGridReader() if path.endswith(".pvtu") else vtkXMLUnstructuredGridReader()
    reader.SetFileName(path)
    reader.Update()
    grid = reader.GetOutput()
    points, cells = grid.GetPointData(), grid.GetCellData()
    for index in range(grid.GetNumberOfCells()):
        cell = grid.GetCell(index)
        position, weights = [0.0] * 3, [0.0] * cell.GetNumberOfPoints()
        inside = [r if axis < cell.GetCellDimension() else 0 for axis, r in enumerate(INSIDE)]
        cell.EvaluateLocation(reference(0), inside, position, weights)
        print(number, "position", *position)
        for array in map(points.GetArray, range(points.GetNumberOfArrays())):
            tuples = [array.GetTuple(cell.GetPointId(i)) for i in range(len(weights))]
            entries = (sum(w * v for w, v in zip(weights, c, strict=True)) for c in zip(*tuples, strict=True))
            print(number, array.GetName(), *entries)
        for array in map(cells.GetArray, range(cells.GetNumberOfArrays())):
            print(number, array.GetName(), *array.GetTuple(index))
