#include <algorithm>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/element/lattice.hpp>
#include <opflow/core/element/reference_element.hpp>
#include <opflow/io/checkpoint/checkpoint.hpp>
#include <opflow/io/checkpoint/format.hpp>
#include <opflow/io/checkpoint/hdf5.hpp>
#include <opflow/solver/state_access.hpp>

namespace opflow {
namespace {

using namespace checkpoint_format;
using hdf5::Array;

/// `point(element, k)` gives each element's `count` points.
template <class PointOf>
void write_points(hid_t file, const char* name, const Mesh& mesh, int count, PointOf point) {
  const int dimension = mesh.dimension();
  std::vector<double> points(mesh.element_count() * count * dimension);
  for (std::int64_t e = 0; e < mesh.element_count(); ++e)
    for (int k = 0; k < count; ++k)
      std::copy_n(point(e, k).begin(), dimension, &points[(mesh.original_index(e) * count + k) * dimension]);
  Array::write(file, name, DType::Float64, {mesh.element_count(), count, dimension}, points);
}

void write_matrix(hid_t file, const char* name, const Matrix& matrix) {
  Array::write(file, name, DType::Float64, {matrix.rows, matrix.columns}, matrix.values);
}

void write_geometry(hid_t file, const Discretization& dg) {
  const Mesh& mesh = dg.mesh();
  const int dimension = mesh.dimension();
  write_points(file, kCorners, mesh, dimension + 1, [&](std::int64_t e, int k) { return mesh.vertex(e, k); });
  write_matrix(file, kNodes, reference_element(dimension, dg.order()).barycentric);
  if (mesh.geometric_order() == 1) return;

  const Matrix points = barycentric_coordinates(lattice(dimension, mesh.geometric_order()), dimension);
  hdf5::set_attribute(file, kGeometricOrder, std::int64_t{mesh.geometric_order()});
  write_points(file, kCurvedNodes, mesh, points.rows,
               [&](std::int64_t e, int k) { return mesh.curved_nodes(e)[k]; });
  write_matrix(file, kLattice, points);
}

std::vector<double> in_original_order(const std::vector<double>& values, const Mesh& mesh) {
  const std::size_t each = values.size() / mesh.element_count();
  std::vector<double> rows(values.size());
  for (std::int64_t e = 0; e < mesh.element_count(); ++e)
    std::copy_n(&values[e * each], each, &rows[mesh.original_index(e) * each]);
  return rows;
}

void write_field(hid_t group, const std::string& name, const Field& field, const Discretization& dg) {
  const Type& type = field.type();
  if (type.domain == Domain::scalar())
    return Array::write(group, name, DType::Float64, {1}, std::vector{field.value()});
  ensure(type.domain == Domain::volume(), "a state holds numbers, and fields on the volume");
  std::vector<std::int64_t> extents{dg.mesh().element_count(), dg.nodes_per_element()};
  extents.insert(extents.end(), type.shape->extents.begin(), type.shape->extents.end());
  Array::write(group, name, dg.precision(), extents, in_original_order(field.values(), dg.mesh()));
}

void write_state(hid_t file, const State& state) {
  const Discretization& dg = state.discretization();
  hdf5::set_attribute(file, kVersionName, kVersion);
  hdf5::set_attribute(file, kTime, state.time());
  hdf5::set_attribute(file, kStep, state.step());
  hdf5::set_attribute(file, kOrder, std::int64_t{dg.order()});
  write_geometry(file, dg);

  const hdf5::Handle fields = hdf5::create_group(file, kFields), history = hdf5::create_group(file, kHistory);
  for (const auto& [name, shape] : state.fields()) write_field(fields, name, state[name], dg);
  for (const auto& [name, field] : StateAccess::history(state)) write_field(history, name, field, dg);
}

}  // namespace

void write_checkpoint(const std::filesystem::path& file, const State& state) try {
  const hdf5::Silence silence;
  hdf5::write_file(file, [&](hid_t root) { write_state(root, state); });
} catch (const hdf5::Failure& failure) {
  throw RunError(complaint(file.string(), std::string("cannot make the checkpoint: ") + failure.what(),
                           "check that the computer has free memory for two copies of the state"));
}

}  // namespace opflow
