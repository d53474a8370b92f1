// What the makers of mesh arrays share. They work on one block at a time.
#pragma once

#include <opflow/core/base/parallel.hpp>
#include <opflow/scheduler/backend.hpp>

namespace opflow {

/// The elements of one block that have an array.
struct Holders {
  const Mesh& mesh;
  const ReferenceElement& element;
  std::int64_t first;
  std::int64_t count;
  Point origin;

  /// Takes one element's entries, in their order.
  struct Entries {
    double* next;
    int dimension;

    void add(double entry) { *next++ = entry; }
    void add(const Point& point) { next = std::copy_n(point.begin(), dimension, next); }
  };

  /// Adds `each` entries for each element, from fill(element, entries). Those that it leaves out are zero.
  void append(std::vector<double>& values, std::size_t each, const auto& fill) const {
    const std::size_t start = values.size();
    values.resize(start + count * each);
    parallel_for(count, [&](std::int64_t i) {
      Entries entries{&values[start + i * each], element.dimension};
      fill(first + i, entries);
    });
  }
};

/// For an array that only groups of curved elements have.
void append_curved_values(std::vector<double>& values, const Holders& holders, const kernel::MeshArray& what);

/// The first of a tensor shape's curved elements whose mass matrix is not positive at this order.
std::optional<std::int64_t> find_folded(const Holders& holders);

}  // namespace opflow
