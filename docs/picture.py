"""Draws a field of a 1-D or 2-D run: a curve or a panel for each time. A vector shows as its length."""

import argparse
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias
from xml.etree import ElementTree

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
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
    """Arrays go by cell, then by point of lattice(). A quadrilateral counts as its two halves."""

    label: str
    dimension: int
    points: Array
    values: Array
    clip: Array | None = None
    """Where it is negative, the field is painted over."""
    edges: Array | None = None
    """The points along each edge of an element, in 2-D."""


def lattice(dimension: int) -> Array:
    """Equally spaced points of the reference cell."""
    rows = range(CUTS + 1 if dimension == 2 else 1)
    return np.array([(i, j, 0) for j in rows for i in range(CUTS + 1 - j)]) / CUTS


def sides(dimension: int) -> list[NDArray[np.bool_]]:
    """Which points of lattice() lie on each edge. The last edge is a quadrilateral's diagonal."""
    x, y, _ = lattice(dimension).T
    return [x == 0, y == 0, x + y == 1] if dimension == 2 else []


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
    if grid.GetNumberOfCells() == 0 or grid.GetCell(0).GetCellDimension() == 3:
        sys.exit(f"{file}: expected a run in one or two dimensions")
    at_points, in_cells = (
        {data.GetArrayName(i): vtk_to_numpy(data.GetArray(i)) for i in range(data.GetNumberOfArrays())}
        for data in (grid.GetPointData(), grid.GetCellData())
    )
    if field not in at_points | in_cells:
        sys.exit(f"{file}: there is no field '{field}', only {', '.join(at_points | in_cells)}")
    sizes = np.diff(vtk_to_numpy(grid.GetCells().GetOffsetsArray()))
    array = at_points[field] if field in at_points else np.repeat(in_cells[field], sizes, axis=0)
    table = np.column_stack([vtk_to_numpy(grid.GetPoints().GetData()), array])

    # Each cell has points of its own, and the cells of one shape have equally many.
    dimension, parts, edges = grid.GetCell(0).GetCellDimension(), [], []
    for size, first in zip(*np.unique(sizes, return_index=True), strict=True):
        cell = grid.GetCell(int(first))
        nodal = table[np.repeat(sizes == size, sizes)].reshape(-1, size, table.shape[1])
        is_quadrilateral = cell.GetNumberOfEdges() == 4
        for places in [lattice(2), (1, 1, 0) - lattice(2)] if is_quadrilateral else [lattice(dimension)]:
            weights = np.zeros((len(places), size))
            for place, row in zip(places, weights, strict=True):
                cell.InterpolateFunctions(place, row)
            parts.append(weights @ nodal)
            edges += [parts[-1][:, side, :2] for side in sides(dimension)[: 2 if is_quadrilateral else 3]]

    points, entries = np.split(np.concatenate(parts), [3], axis=2)
    values = entries[..., 0] if entries.shape[2] == 1 else np.linalg.norm(entries, axis=2)
    return Snapshot(label, dimension, points, values, edges=np.concatenate(edges) if edges else None)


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


def draw_panels(snapshots: list[Snapshot], field: str, width: float, options: argparse.Namespace) -> Figure:
    limits, window = options.limits, options.window
    everything = np.concatenate([snapshot.values.ravel() for snapshot in snapshots])
    low, high = limits or (everything.min(), everything.max())
    signed = low < 0 < high and min(-low, high) > 0.05 * (high - low)
    if signed and not limits:
        low, high = min(low, -high), max(high, -low)

    extent = np.subtract(window[2:], window[:2]) if window else np.ptp(snapshots[0].points, axis=(0, 1))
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
        if options.edges:
            axes.add_collection(LineCollection(snapshot.edges, colors="0.3", linewidths=0.4))
        if window:
            axes.set(xlim=window[::2], ylim=window[1::2])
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
    parser.add_argument("--labels", nargs="+", default=[], help="in place of the times")
    parser.add_argument("--limits", type=float, nargs=2, metavar=("LOW", "HIGH"), help="of the colours")
    parser.add_argument("--clip", metavar="FIELD", help="hide where this field is negative, in 2-D")
    parser.add_argument("--window", type=float, nargs=4, metavar=("X0", "Y0", "X1", "Y1"), help="in 2-D")
    parser.add_argument("--edges", action="store_true", help="draw the elements' edges, in 2-D")
    parser.add_argument("--width", type=int, default=900, help="in pixels")
    arguments = parser.parse_args()
    if not arguments.source.is_file():
        parser.error(f"there is no file {arguments.source}")

    field, inches = arguments.field, arguments.width / DPI
    snapshots = []
    for i, (time, file) in enumerate(choose(arguments.source, arguments.times)):
        label = arguments.labels[i] if i < len(arguments.labels) else time
        clip = read(label, file, arguments.clip).values if arguments.clip else None
        snapshots.append(replace(read(label, file, field), clip=clip))
    if snapshots[0].dimension == 1:
        figure = draw_curves(snapshots, field, inches)
    else:
        figure = draw_panels(snapshots, field, inches, arguments)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    # A palette makes the file a third as large.
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    image.quantize(256, Image.Quantize.MAXCOVERAGE).save(arguments.png, optimize=True)


if __name__ == "__main__":
    main()
