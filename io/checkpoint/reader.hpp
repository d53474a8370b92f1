#pragma once

#include <filesystem>

#include <opflow/solver/state.hpp>

namespace opflow {

/// Whether a file starts as HDF5 files do. False if it cannot be read.
bool is_hdf5(const std::filesystem::path& file);

/// Collective. The settings that a checkpoint was written with; empty if there were none.
std::string read_settings(const std::filesystem::path& file, const Communicator& ranks);

/// A checkpoint whose mesh has been checked. Reading is collective, and throws an InputError if the file is
/// damaged.
class CheckpointReader {
 public:
  using Shapes = std::vector<std::pair<std::string, Shape>>;

  CheckpointReader(const std::filesystem::path& file, const Mesh& mesh);

  const Shapes& fields() const;
  const std::set<std::string>& complex_fields() const;
  /// Those of the fields and of the averages on the volume. Only a complex one has a dtype.
  std::vector<std::pair<std::string, Type>> types() const;
  // `dg` is on the same mesh.
  /// One of those.
  Field field(const std::string& name, const Discretization& dg) const;
  /// Has `fields` in that order, and refuses a file with others.
  State state(const Shapes& fields, const std::set<std::string>& complex_fields,
              const Discretization& dg) const;

 private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace opflow
