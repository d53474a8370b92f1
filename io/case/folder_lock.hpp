#pragma once

#include <filesystem>
#include <vector>

namespace opflow {

/// Keeps other runs out of a folder. The system holds the lock, so it does not outlive a killed process.
class FolderLock {
 public:
  static constexpr const char* kName = ".opflow.lock";

  /// Makes the folder if need be. Throws an InputError if another run has it, and a filesystem_error if it
  /// cannot be written to.
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  bool acquire();

  std::filesystem::path file_;
  /// Those that had to be made, innermost first. They go again if the run has left them empty.
  std::vector<std::filesystem::path> new_folders_;
  int descriptor_ = -1;
};

}  // namespace opflow
