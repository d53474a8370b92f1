"""Draws a field of a 1-D or 2-D run: a curve or a panel for each time. A vector shows as its length."""

import argparse
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias
from xml.etree import ElementTree

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.tri import Triangulation
from numpy.typing import NDArray
from PIL import Image
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridReader

Array: TypeAlias = NDArray[np.float64]

CUTS = 8
"""Straight pieces along a cell's edge."""
DPI = 100


@dataclass(frozen=True)
class Snapshot:
    """Arrays go by cell, then by point of lattice()."""

    label: str
    dimension: int
    points: Array
    values: Array
    clip: Array | None = None
    """Where it is negative, the field is painted over."""


def lattice(dimension: int) -> Array:
    """Equally spaced points of the reference cell."""
    rows = range(CUTS + 1 if dimension == 2 else 1)
    return np.array([(i, j, 0) for j in rows for i in range(CUTS + 1 - j)]) / CUTS


def choose(source: Path, times: list[float]) -> list[tuple[str, Path]]:
    """The labels and files of the entries nearest to the times, or of the last one."""
    if source.suffix != ".pvd":
        return [("", source)]
    entries = ElementTree.parse(source).iter("DataSet")
    files = {float(entry.attrib["timestep"]): source.parent / entry.attrib["file"] for entry in entries}
    nearest = [min((abs(listed - time), listed) for listed in files)[1] for time in times] or [max(files)]
    is_steady = len(files) == 1
    return [("" if is_steady else f"t = {time:.4g}", files[time]) for time in nearest]


def read(label: str, file: Path, field: str) -> Snapshot:
    reader = vtkXMLUnstructuredGridReader()
    reader.SetFileName(str(file))
    reader.Update()
    grid = reader.GetOutput()
    cells = grid.GetNumberOfCells()
    if cells == 0 or grid.GetCell(0).GetCellDimension() == 3:
        sys.exit(f"{file}: expected the segments or triangles of a run")
    arrays = {
        data.GetArrayName(i): vtk_to_numpy(data.GetArray(i)).reshape(cells, per_cell, -1)
        for data, per_cell in [(grid.GetPointData(), grid.GetMaxCellSize()), (grid.GetCellData(), 1)]
        for i in range(data.GetNumberOfArrays())
    }
    if field not in arrays:
        sys.exit(f"{file}: there is no field '{field}', only {', '.join(arrays)}")

    cell = grid.GetCell(0)
    places = lattice(cell.GetCellDimension())
    weights = np.zeros((len(places), cell.GetNumberOfPoints()))
    for place, row in zip(places, weights, strict=True):
        cell.InterpolateFunctions(place, row)
    points = weights @ vtk_to_numpy(grid.GetPoints().GetData()).reshape(cells, -1, 3)
    entries = weights @ np.broadcast_to(arrays[field], (cells, weights.shape[1], arrays[field].shape[2]))
    values = entries[..., 0] if entries.shape[2] == 1 else np.linalg.norm(entries, axis=2)
    return Snapshot(label, cell.GetCellDimension(), points, values)


def draw_curves(snapshots: list[Snapshot], field: str, width: float) -> Figure:
    figure = Figure((width, 0.45 * width), DPI, layout="constrained")
    axes = figure.subplots()
    for snapshot in snapshots:
        # A NaN after each cell keeps jumps from being drawn as slopes.
        x, y = (
            np.pad(array, [(0, 0), (0, 1)], constant_values=np.nan).ravel()
            for array in (snapshot.points[..., 0], snapshot.values)
        )
        axes.plot(x, y, label=snapshot.label)
    axes.set(xlabel="x", ylabel=field)
    if snapshots[0].label:
        axes.legend(frameon=False)
    return figure


def draw_panels(snapshots: list[Snapshot], field: str, width: float, limits: list[float] | None) -> Figure:
    everything = np.concatenate([snapshot.values.ravel() for snapshot in snapshots])
    low, high = limits or (everything.min(), everything.max())
    signed = low < 0 < high and min(-low, high) > 0.05 * (high - low)
    if signed and not limits:
        low, high = min(low, -high), max(high, -low)

    extent = np.ptp(snapshots[0].points, axis=(0, 1))
    height = 0.9 * width / len(snapshots) * extent[1] / extent[0] + 0.35
    figure = Figure((width, min(height, width)), DPI, layout="constrained")
    panels = figure.subplots(1, len(snapshots), squeeze=False)[0]
    pieces = Triangulation(*(CUTS * lattice(2).T[:2])).triangles
    for axes, snapshot in zip(panels, snapshots, strict=True):
        cells, each = snapshot.values.shape
        triangles = (each * np.arange(cells)[:, None, None] + pieces).reshape(-1, 3)
        mesh = Triangulation(snapshot.points[..., 0].ravel(), snapshot.points[..., 1].ravel(), triangles)
        colours = {"cmap": "RdBu_r" if signed else "viridis", "norm": Normalize(low, high)}
        image = axes.tripcolor(mesh, snapshot.values.ravel(), shading="gouraud", **colours)
        if snapshot.clip is not None:
            axes.tricontourf(mesh, snapshot.clip.ravel(), levels=[-1e300, 0], colors="0.35")
        axes.set(aspect="equal", title=snapshot.label, xticks=[], yticks=[], facecolor="0.35")
        axes.margins(0)
    figure.colorbar(image, ax=panels, label=field, shrink=0.8)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/picture", description=__doc__)
    parser.add_argument("source", type=Path, help="a solution.pvd, or one .vtu file")
    parser.add_argument("field")
    parser.add_argument("png", type=Path)
    parser.add_argument("--times", type=float, nargs="+", default=[], help="default: the last")
    parser.add_argument("--limits", type=float, nargs=2, metavar=("LOW", "HIGH"), help="of the colours")
    parser.add_argument("--clip", metavar="FIELD", help="hide where this field is negative, in 2-D")
    parser.add_argument("--width", type=int, default=900, help="in pixels")
    arguments = parser.parse_args()
    if not arguments.source.is_file():
        parser.error(f"there is no file {arguments.source}")

    field, inches = arguments.field, arguments.width / DPI
    snapshots = []
    for label, file in choose(arguments.source, arguments.times):
        clip = read(label, file, arguments.clip).values if arguments.clip else None
        snapshots.append(replace(read(label, file, field), clip=clip))
    if snapshots[0].dimension == 1:
        figure = draw_curves(snapshots, field, inches)
    else:
        figure = draw_panels(snapshots, field, inches, arguments.limits)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    # A palette makes the file a third as large.
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    image.quantize(256, Image.Quantize.MAXCOVERAGE).save(arguments.png, optimize=True)


if __name__ == "__main__":
    main()
