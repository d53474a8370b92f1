"""Reads .vtu files with VTK, and prints a line for each: the signed areas or volumes of its cells."""

import sys

from vtkmodules.vtkFiltersVerdict import vtkCellSizeFilter
from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridReader

for path in sys.argv[1:]:
    reader, sizes = vtkXMLUnstructuredGridReader(), vtkCellSizeFilter()
    reader.SetFileName(path)
    sizes.SetInputConnection(reader.GetOutputPort())
    sizes.Update()
    grid = sizes.GetOutput()
    measures = grid.GetCellData().GetArray("Area" if grid.GetCell(0).GetCellDimension() == 2 else "Volume")
    print(*map(measures.GetValue, range(grid.GetNumberOfCells())))
