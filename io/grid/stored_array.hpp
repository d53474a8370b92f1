// Arrays of real numbers, as other programs save them. A fault in the file is an InputError.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace opflow {

struct StoredArray {
  std::vector<std::int64_t> extents;
  /// Whether the first index varies fastest, and not the last.
  bool has_fortran_order = false;
  std::vector<double> values;
};

inline constexpr std::string_view kNpySignature = "\x93NUMPY";

/// From a file that numpy.save() wrote.
StoredArray read_npy(const std::filesystem::path& file);
/// From an HDF5 file. The name may lead through groups, as "model/vp" does.
StoredArray read_dataset(const std::filesystem::path& file, const std::string& name);

}  // namespace opflow
