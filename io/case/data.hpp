// Read-only fields from files: measured coefficients, or another run's results.
#pragma once

#include <functional>

#include <opflow/io/mesh/read_mesh.hpp>
#include <opflow/solver/discretization.hpp>

OPFLOW_BEGIN_API

/// Values on a mesh, from a file. A file that lacks the name, or is of another mesh, is an InputError. So is
/// a grid that does not cover the mesh. Collective.
class FileData {
 public:
  FileData(const Mesh& mesh, const DataSource& source);

  const std::filesystem::path& file() const { return file_; }
  const Type& type() const { return type_; }
  /// Needs a discretization of the same Mesh.
  Field on(const Discretization& dg) const;

 private:
  Mesh mesh_;
  std::filesystem::path file_;
  Type type_;
  std::function<Field(const Discretization&)> upload_;
};

OPFLOW_END_API
