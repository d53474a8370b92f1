#pragma once

#include <filesystem>

#include <opflow/io/vtk/vtu.hpp>

namespace opflow {

/// Numbered .vtu files and the solution.pvd that lists them. Whenever the program stops, the list is
/// whole and so is every file on it.
class VtkSeries {
 public:
  /// Starts an empty series, and creates the folder. Throws a RunError if that fails.
  explicit VtkSeries(std::filesystem::path folder);

  /// Does nothing at the time last added. An earlier time replaces the entries from that time on.
  void add(double time, const Mesh& mesh, int order, std::span<const NodalArray> arrays);

 private:
  void write_list() const;

  std::filesystem::path folder_;
  std::vector<double> times_;
};

}  // namespace opflow
