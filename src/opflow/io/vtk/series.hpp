#pragma once

#include <opflow/io/vtk/vtk.hpp>

namespace opflow {

/// Numbered .vtu files and the solution.pvd that lists them. Whenever the program stops, the list is
/// whole and so is every file on it. No file is written twice.
class VtkSeries {
 public:
  /// Creates the folder, and leaves what is in it as it is until the first add().
  VtkSeries(std::filesystem::path folder, VtkOptions::Earlier earlier);

  /// Drops the entries after `time`, and adds one for it unless it has one. Nor does the start of a
  /// continued series get one, since an unbroken run might have had none there.
  void add(double time, const std::function<std::string()>& contents);

 private:
  struct Entry {
    double time;
    std::string file;
  };

  std::vector<std::filesystem::path> files() const;
  void read_list();
  void write_list() const;

  std::filesystem::path folder_;
  std::vector<Entry> entries_;
  std::vector<std::filesystem::path> to_remove_;
  bool continues_ = false;
  std::int64_t next_number_ = 0;
};

}  // namespace opflow
