#pragma once

#include <filesystem>

namespace opflow {

/// Keeps other runs out of a folder. The system holds the lock, so it does not outlive a killed process.
class FolderLock {
 public:
  static constexpr const char* kName = ".opflow.lock";

  /// Throws an InputError if another has it, and a filesystem_error if the folder cannot be written to.
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  bool acquire();

  std::filesystem::path file_;
  int descriptor_ = -1;
};

}  // namespace opflow
