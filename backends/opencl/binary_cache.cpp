#include <opflow/backends/opencl/binary_cache.hpp>

#include <atomic>
#include <cstdlib>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>
#include <zlib.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/files.hpp>
#include <opflow/core/base/node.hpp>

namespace opflow::opencl {
namespace {

std::string checksum(std::string_view text) {
  return fmt::format("{:08x}", crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size()));
}

/// An entry is this, the binary's checksum, and the binary.
std::string preamble(const std::string& key) {
  return fmt::format("opflow kernel 1\n{}\n{}", key.size(), key);
}

}  // namespace

BinaryCache BinaryCache::from_environment() {
  if (const char* chosen = std::getenv("OPFLOW_CACHE_DIR"))
    return BinaryCache(chosen == std::string("off") ? "" : chosen);
  if (const char* xdg = std::getenv("XDG_CACHE_HOME"); xdg && *xdg)
    return BinaryCache(std::filesystem::path(xdg) / "opflow");
  const char* home = std::getenv("HOME");
  return BinaryCache(home && *home ? std::filesystem::path(home) / ".cache" / "opflow" : "");
}

std::filesystem::path BinaryCache::path_of(const std::string& key) const {
  return folder_ / fmt::format("{}-{}.kernel", checksum(key), key.size());
}

std::optional<std::string> BinaryCache::find(const std::string& key) const {
  if (folder_.empty()) return std::nullopt;
  std::string entry;
  try {
    entry = read_file(path_of(key));
  } catch (const InputError&) {
    return std::nullopt;
  }
  const std::string expected = preamble(key);
  std::string binary = entry.substr(std::min(entry.size(), expected.size() + checksum("").size()));
  if (entry.starts_with(expected + checksum(binary))) return binary;
  log_debug("ignoring the damaged cache entry " + path_of(key).string());
  return std::nullopt;
}

void BinaryCache::insert(const std::string& key, const std::string& binary) const {
  if (folder_.empty()) return;
  try {
    std::error_code reported_below;
    std::filesystem::create_directories(folder_, reported_below);
    replace_file(path_of(key), preamble(key) + checksum(binary) + binary);
  } catch (const RunError& error) {
    static std::atomic_flag has_warned;
    if (node_share().position == 0 && !has_warned.test_and_set())
      log_warning(folder_.string(), "kernels cannot be cached there, so each run builds them again",
                  "set OPFLOW_CACHE_DIR to a folder that you can write to, or to 'off'");
    log_debug(error.what());
  }
}

BinaryCache::Reservation::Reservation(const BinaryCache& cache, const std::string& key)
    : file_(cache.path_of(key) += ".lock") {
  if (cache.folder_.empty()) return;
  std::error_code reported_by_insert;
  std::filesystem::create_directories(cache.folder_, reported_by_insert);
  descriptor_ = open(file_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ >= 0) flock(descriptor_, LOCK_EX);
}

BinaryCache::Reservation::~Reservation() {
  if (descriptor_ < 0) return;
  unlink(file_.c_str());
  close(descriptor_);
}

}  // namespace opflow::opencl
