// Devices, meshes and comparisons for tests that run operators.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>

#include <opflow/core/expr/language.hpp>
#include <opflow/core/mesh/description.hpp>
#include <opflow/solver/bind.hpp>

namespace opflow::test {

inline DiscretizationOptions on_host(DType precision = DType::Float64) {
  return {.device = Device::find("host"), .precision = precision};
}

/// Whether the preferred device is an OpenCL one. If not, says that the test is skipped.
inline bool has_opencl() {
  if (Device::preferred().kind() != Device::Kind::Host) return true;
  std::puts("skipped: no OpenCL device");
  return false;
}

/// The host, then the preferred OpenCL device, if there is one, with each of `mappings`.
inline std::vector<DiscretizationOptions> backends(const std::vector<std::string>& mappings = {""},
                                                   DType precision = DType::Float64) {
  std::vector<DiscretizationOptions> all{on_host(precision)};
  for (const std::string& mapping : mappings)
    if (Device::preferred().kind() != Device::Kind::Host)
      all.push_back({.precision = precision, .mapping = mapping});
  return all;
}

inline Mesh periodic_box(int dimension, int cells) {
  return box_mesh({.cells = std::vector(dimension, cells), .periodic = {true}});
}

/// The unit box with all its elements unequal and turned at random. Its sides keep their names, and the
/// region "odd" has every other element.
inline MeshDescription rough_description(int dimension, int cells) {
  const Mesh box = box_mesh({.cells = std::vector(dimension, cells)});
  MeshDescription rough{.dimension = dimension, .regions = {{"odd", {}}}};
  std::mt19937 random(1);
  std::map<Point, std::int32_t> numbers;
  const auto vertex = [&](std::int64_t element, int corner) {
    Point point = box.vertex(element, corner);
    const auto [known, is_new] = numbers.emplace(point, numbers.size());
    if (!is_new) return known->second;
    for (double& c : point)
      if (c > 1e-9 && c < 1 - 1e-9) c += (static_cast<double>(random() % 1001) - 500) / 3000 / cells;
    rough.vertices.push_back(point);
    return known->second;
  };
  for (std::int64_t e = 0; e < box.element_count(); ++e) {
    for (int corner = 0; corner <= dimension; ++corner) rough.elements.push_back(vertex(e, corner));
    std::shuffle(rough.elements.end() - dimension - 1, rough.elements.end(), random);
    if (e % 2) rough.regions[0].members.push_back(e);
  }
  for (const Group& side : box.boundaries()) {
    NamedFaces& named = rough.faces.emplace_back(NamedFaces{side.name});
    for (const std::int64_t face : side.members)
      for (int corner = 0; corner <= dimension; ++corner)
        if (corner != face % (dimension + 1))
          named.vertices.push_back(vertex(face / (dimension + 1), corner));
  }
  return rough;
}

inline Mesh rough_box(int dimension, int cells) { return Mesh(rough_description(dimension, cells)); }

/// [x], [x, y] or [x, y, z]
inline Expr position(int dimension) {
  const std::vector<Expr> axes{x(), y(), z()};
  return stack({axes.begin(), axes.begin() + dimension});
}

/// Values between -1 and 1 with no smoothness at all, the same on every device.
inline Field noise(const Discretization& dg, const Type& type = {}, unsigned seed = 1) {
  const bool per_element = type.domain == Domain::element();
  std::vector<double> values((per_element ? dg.mesh().element_count() : dg.node_count()) *
                             type.shape.value_or(Shape{}).size());
  std::mt19937 random(seed);
  for (double& value : values) value = static_cast<double>(random()) / 0x1p31 - 1;
  return dg.field(values, type);
}

/// The largest difference between entries. It is infinite if the sizes differ, or only one side is NaN.
inline double distance(const std::vector<double>& a, const std::vector<double>& b) {
  double largest = a.size() == b.size() ? 0 : HUGE_VAL;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i)
    if (a[i] != b[i] && !(std::isnan(a[i]) && std::isnan(b[i])))
      largest = std::max(largest, std::isnan(a[i] - b[i]) ? HUGE_VAL : std::abs(a[i] - b[i]));
  return largest;
}

inline double magnitude(const std::vector<double>& a) { return distance(a, std::vector<double>(a.size())); }

}  // namespace opflow::test
