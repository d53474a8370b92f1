// Files that tests read and write.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace opflow::test {

/// A path inside the folder of reference data: $OPFLOW_SHARED_DIR, or `shared` beside the checkout.
/// Where the folder is absent, says that the test is skipped and returns nothing.
std::optional<std::filesystem::path> shared_path(const std::string& relative);

/// The rows of a CSV file, keyed by the header's names.
std::vector<std::map<std::string, std::string>> read_csv(const std::filesystem::path& path);

/// A new folder that goes away with its contents.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }
  /// Writes a file in the folder and returns its path.
  std::filesystem::path write(const std::string& name, const std::string& contents) const;

 private:
  std::filesystem::path path_;
};

}  // namespace opflow::test
