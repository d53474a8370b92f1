// An HDF5 file whose arrays gain rows during a run, and that is whole at every moment. Each array has room
// behind it. New rows go to the disk first, and then one small write gives the arrays their new lengths.
#pragma once

#include <opflow/core/base/files.hpp>
#include <opflow/io/checkpoint/hdf5.hpp>

namespace opflow {

/// For one process. A failure to write is a RunError, and leaves the file as it was at the last commit.
class GrowingFile {
 public:
  struct Array {
    std::string name;
    /// Those after the first axis.
    std::vector<std::int64_t> extents;
    std::vector<double> values = {};
  };

  /// Replaces the file. `describe` adds what never changes. The last array is the one that grows fastest.
  GrowingFile(std::filesystem::path path, std::function<void(hid_t)> describe, std::vector<Array> arrays);

  /// These rows wait in memory until commit().
  void append(std::size_t array, std::span<const double> rows);
  std::size_t waiting_bytes() const;
  void commit();

 private:
  struct Part {
    hdf5::ArrayHeader header;
    /// The rows that it has room for.
    std::int64_t capacity = 0;
    std::vector<double> waiting = {};
  };

  /// Counts the waiting rows in the headers, and finds their places in the file.
  std::pair<hdf5::Outline, std::vector<FilePiece>> take_in(std::vector<Part>& parts) const;
  /// Writes a new file with room to spare, from parts of which all rows are waiting.
  void rewrite(std::vector<Part> parts);
  void keep(std::vector<Part> parts, std::string start);

  std::filesystem::path path_;
  std::function<void(hid_t)> describe_;
  std::vector<Part> parts_;
  /// The file's first bytes.
  std::string start_;
};

/// All values of an array. Throws an hdf5::Failure if they do not match their checksum.
std::vector<double> read_checked(hid_t file, const std::string& name);

}  // namespace opflow
