#include <opflow/io/vtk/vtu.hpp>

#include <bit>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/element/nested_order.hpp>
#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/mesh/points.hpp>
#include <opflow/io/vtk/data_array.hpp>

namespace opflow {
namespace {

using namespace points;

constexpr Nesting kVtkNesting{.edges = {{{0, 1}, {1, 2}, {2, 0}, {0, 3}, {1, 3}, {2, 3}}},
                              .faces = {{{0, 1, 3}, {2, 3, 1}, {0, 3, 2}, {0, 2, 1}}}};

/// Lagrange curve, triangle and tetrahedron.
constexpr std::array<std::uint8_t, 3> kCellTypes{68, 69, 71};

void write_points(const Mesh& mesh, const Matrix& weights, std::string& xml) {
  DataArray array("Points", "Float64", 3);
  for (std::int64_t element = 0; element < mesh.element_count(); ++element) {
    for (int i = 0; i < weights.rows; ++i) {
      Point point{};
      for (int k = 0; k < weights.columns; ++k) point = point + weights(i, k) * mesh.vertex(element, k);
      for (const double coordinate : point) array.add(coordinate);
    }
  }
  std::move(array).write(xml);
}

void write_cells(const Mesh& mesh, int points_per_cell, std::string& xml) {
  DataArray connectivity("connectivity", "Int64"), offsets("offsets", "Int64"), types("types", "UInt8");
  std::int64_t point = 0;
  for (std::int64_t element = 0; element < mesh.element_count(); ++element) {
    for (int i = 0; i < points_per_cell; ++i) connectivity.add(point++);
    offsets.add(point);
    types.add(kCellTypes[mesh.dimension() - 1]);
  }
  for (DataArray* array : {&connectivity, &offsets, &types}) std::move(*array).write(xml);
}

void write_values(const NodalArray& nodal, std::int64_t elements, const Matrix& resample, std::string& xml) {
  const int entries = nodal.shape.size();
  const int padding = nodal.shape == Shape{2} ? 1 : 0;
  const std::int64_t per_element = resample.columns * entries;
  if (std::ssize(nodal.values) != elements * per_element)
    throw InputError(
        complaint(nodal.name,
                  fmt::format("the array has {} values, not {}", nodal.values.size(), elements * per_element),
                  "give a value for each entry at each node of each element"));
  DataArray array(nodal.name, "Float64", entries + padding);
  for (std::int64_t element = 0; element < elements; ++element) {
    const double* values = nodal.values.data() + element * per_element;
    for (int i = 0; i < resample.rows; ++i) {
      for (int entry = 0; entry < entries; ++entry) {
        double sum = 0;
        for (int j = 0; j < resample.columns; ++j) sum += resample(i, j) * values[j * entries + entry];
        array.add(sum);
      }
      if (padding > 0) array.add(0.0);
    }
  }
  std::move(array).write(xml);
}

}  // namespace

std::string vtu(const Mesh& mesh, int order, std::span<const NodalArray> arrays) {
  if (mesh.geometric_order() > 1)
    throw InputError(complaint("VTK output", "the mesh has curved elements", "mesh with -order 1"));
  const ReferenceElement& reference = reference_element(mesh.dimension(), order);
  // VTK's nodes are equally spaced.
  const Matrix points =
      barycentric_coordinates(nested_order(mesh.dimension(), order, kVtkNesting), mesh.dimension());
  const Matrix resample = reference.interpolation(points);

  std::string xml = fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<VTKFile type="UnstructuredGrid" version="1.0" byte_order="{}" header_type="UInt64" compressor="vtkZLibDataCompressor">
<UnstructuredGrid>
<Piece NumberOfPoints="{}" NumberOfCells="{}">
<Points>
)",
                                std::endian::native == std::endian::little ? "LittleEndian" : "BigEndian",
                                mesh.element_count() * points.rows, mesh.element_count());
  write_points(mesh, points, xml);
  xml += "</Points>\n<Cells>\n";
  write_cells(mesh, points.rows, xml);
  xml += "</Cells>\n<PointData>\n";
  for (const NodalArray& array : arrays) write_values(array, mesh.element_count(), resample, xml);
  xml += "</PointData>\n</Piece>\n</UnstructuredGrid>\n</VTKFile>\n";
  return xml;
}

}  // namespace opflow
