// The syntax of the views in an MSH file.
#pragma once

#include <optional>

#include <opflow/core/element/matrix.hpp>
#include <opflow/io/mesh/gmsh.hpp>

namespace opflow {

/// One time step of a view, in the file's own numbers.
struct GmshView {
  enum class Kind : std::uint8_t { Nodes, Elements, ElementNodes };

  /// The values of one node or element: [first, first + nodes * components).
  struct Record {
    std::uint64_t tag;
    std::size_t first;
    int nodes;
  };

  /// Basis function i is the sum over j of coefficients(i, j) times the reference coordinates, each to
  /// its power in row j of `exponents`.
  struct Basis {
    Matrix coefficients;
    Matrix exponents;
  };

  Kind kind = Kind::Nodes;
  int components = 0;
  std::vector<Record> records;
  std::vector<double> values;
  /// By dimension, where the view names an interpolation scheme.
  std::array<std::optional<Basis>, 4> bases;
};

GmshView find_view(const GmshFile& file, const std::string& name, std::optional<int> step);

}  // namespace opflow
