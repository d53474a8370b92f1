#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace opflow::opencl {

/// Compiled kernels on disk. Reading takes no lock: an entry appears whole or not at all, and a damaged one
/// is a miss. A cache that cannot be written only costs time.
class BinaryCache {
 public:
  /// In $OPFLOW_CACHE_DIR, or else in the XDG cache folder. "off" or an empty name switches it off.
  static BinaryCache from_environment();
  explicit BinaryCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// `key` holds all that the binary depends on. It is stored whole, so two keys never mix.
  std::optional<std::string> find(const std::string& key) const;
  void insert(const std::string& key, const std::string& binary) const;

  /// While it lasts, other processes wait before they build the same kernel, and then find it. That spares
  /// their work, and PoCL crashes if another process changes its own cache under a build. Without file locks,
  /// none waits.
  class Reservation {
   public:
    Reservation(const BinaryCache& cache, const std::string& key);
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation();

   private:
    std::filesystem::path file_;
    int descriptor_ = -1;
  };

 private:
  std::filesystem::path path_of(const std::string& key) const;

  std::filesystem::path folder_;
};

}  // namespace opflow::opencl
