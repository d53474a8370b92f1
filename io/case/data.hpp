// Read-only fields from files: measured coefficients, or another run's results.
#pragma once

#include <functional>

#include <opflow/io/mesh/data_source.hpp>
#include <opflow/solver/discretization.hpp>

namespace opflow {

/// A Gmsh node or element view, or a field of a checkpoint, whichever the file holds. Making it and on() are
/// collective.
class FileData {
 public:
  /// Throws an InputError if the file lacks the name, or is of another mesh.
  FileData(const Mesh& mesh, const DataSource& source);

  const std::filesystem::path& file() const { return file_; }
  /// Its domain and shape.
  const Type& type() const { return type_; }
  /// In the order and precision of `dg`. Throws an InputError unless that was made from the same Mesh.
  Field on(const Discretization& dg) const;

 private:
  Mesh mesh_;
  std::filesystem::path file_;
  Type type_;
  std::function<Field(const Discretization&)> upload_;
};

}  // namespace opflow
