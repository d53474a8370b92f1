#include <opflow/core/base/files.hpp>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {
namespace {

struct Closer {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Closer>;

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

std::string read_file(const std::filesystem::path& path) {
  const File file(std::fopen(path.c_str(), "rb"));
  std::string contents;
  std::error_code unknown;
  if (const auto size = std::filesystem::file_size(path, unknown); !unknown) contents.reserve(size);
  std::array<char, 1 << 16> chunk{};
  while (file && !std::feof(file.get()) && !std::ferror(file.get()))
    contents.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file.get()));
  if (!file || std::ferror(file.get()))
    throw InputError(complaint(path.string(), "cannot read the file: " + last_error(),
                               "check the path and its permissions"));
  return contents;
}

void replace_file(const std::filesystem::path& path, std::string_view contents) {
  const std::string draft = fmt::format("{}.{:08x}.part", path.string(), std::random_device()());
  File file(std::fopen(draft.c_str(), "wbx"));
  const bool written = file &&
                       std::fwrite(contents.data(), 1, contents.size(), file.get()) == contents.size() &&
                       std::fclose(file.release()) == 0 && std::rename(draft.c_str(), path.c_str()) == 0;
  if (written) return;
  const std::string cause = "cannot write the file: " + last_error();
  std::remove(draft.c_str());
  throw RunError(complaint(path.string(), cause, "check the folder's permissions and free space"));
}

}  // namespace opflow
