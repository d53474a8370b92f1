#include <opflow/core/base/files.hpp>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <memory>
#include <random>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDraftSuffix = ".part";
constexpr std::size_t kDraftDigits = 8;

struct Closer {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Closer>;

std::string last_error() { return std::generic_category().message(errno); }

[[noreturn]] void refuse(const fs::path& path, std::string_view cause, std::string_view fix) {
  throw InputError(path.string(), cause, fix);
}

/// A file system that cannot do this is no reason not to write to it.
bool sync(std::FILE* file) { return std::fflush(file) == 0 && (fsync(fileno(file)) == 0 || errno == EINVAL); }

/// Makes a rename outlast a power cut, where the file system allows.
void sync_folder_of(const fs::path& path) {
  const int folder = open((path.parent_path() / ".").c_str(), O_RDONLY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

}  // namespace

std::string read_file(const fs::path& path, std::size_t most_bytes) {
  std::error_code unknown;
  if (fs::is_character_file(path, unknown) || fs::is_block_file(path, unknown))
    refuse(path, "this is a device, not a file", "check the path");
  const auto check_size = [&](std::uintmax_t size) {
    if (size > most_bytes)
      refuse(path, fmt::format("the file is larger than the limit of {} bytes", most_bytes),
             "check that this is the right file");
    return size;
  };
  std::string contents;
  if (const auto size = fs::file_size(path, unknown); !unknown) contents.reserve(check_size(size));
  const File file(std::fopen(path.c_str(), "rb"));
  std::array<char, 1 << 16> chunk{};
  while (file && !std::feof(file.get()) && !std::ferror(file.get())) {
    contents.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file.get()));
    check_size(contents.size());  // A pipe tells no size beforehand.
  }
  if (!file || std::ferror(file.get()))
    refuse(path, "cannot read the file: " + last_error(), "check the path and its permissions");
  return contents;
}

void replace_file(const fs::path& path, std::string_view contents) {
  const std::string draft = name_for_draft(path);
  try {
    File file(std::fopen(draft.c_str(), "wbx"));
    const bool written = file &&
                         std::fwrite(contents.data(), 1, contents.size(), file.get()) == contents.size() &&
                         sync(file.get()) && std::fclose(file.release()) == 0;
    if (!written) throw write_failure(path);
    rename_draft(draft, path);
  } catch (const RunError&) {
    std::remove(draft.c_str());
    throw;
  }
}

std::string name_for_draft(const fs::path& path) {
  constexpr std::uint32_t kLeadingLetter = 0xc0000000;
  return fmt::format("{}.{:0{}x}{}", path.string(), std::random_device()() | kLeadingLetter, kDraftDigits,
                     kDraftSuffix);
}

void rename_draft(const std::string& draft, const fs::path& path) {
  if (std::rename(draft.c_str(), path.c_str()) != 0) throw write_failure(path);
  sync_folder_of(path);
}

RunError write_failure(const fs::path& path) {
  const std::string cause = "cannot write the file: " + last_error();
  return RunError{path.string(), cause, "check the folder's permissions and free space"};
}

std::string_view target_of_draft(std::string_view name) {
  constexpr std::size_t kAdded = 1 + kDraftDigits + kDraftSuffix.size();
  if (!name.ends_with(kDraftSuffix) || name.size() <= kAdded || name[name.size() - kAdded] != '.') return {};
  // Other programs' partial files have a word or a date there.
  const std::string_view tag = name.substr(name.size() - kAdded + 1, kDraftDigits);
  const auto has_only = [&](const char* digits) { return tag.find_first_not_of(digits) == tag.npos; };
  return has_only("0123456789abcdef") && !has_only("0123456789") ? name.substr(0, name.size() - kAdded) : "";
}

std::vector<fs::path> files_in(const fs::path& folder, bool (*wanted)(std::string_view)) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& file : fs::directory_iterator(folder))
    if (wanted(file.path().filename().string())) files.push_back(file.path());
  std::ranges::sort(files);
  return files;
}

std::optional<std::uint32_t> number_in_name(std::string_view name, std::string_view prefix,
                                            std::string_view suffix) {
  if (!name.starts_with(prefix)) return std::nullopt;
  std::uint32_t number = 0;
  const char* last = name.data() + name.size();
  const auto [end, error] = std::from_chars(name.data() + prefix.size(), last, number);
  return error == std::errc() && std::string_view(end, last) == suffix ? std::optional(number) : std::nullopt;
}

}  // namespace opflow
