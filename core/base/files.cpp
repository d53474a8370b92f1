#include <opflow/core/base/files.hpp>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <memory>
#include <random>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/root.hpp>

namespace opflow {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDraftSuffix = ".part";
constexpr std::size_t kDraftDigits = 8;

struct Closer {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

std::string last_error() { return std::generic_category().message(errno); }

[[noreturn]] void refuse(const fs::path& path, std::string_view cause, std::string_view fix) {
  throw InputError(path.string(), cause, fix);
}

[[noreturn]] void refuse_writing(const fs::path& path) {
  const std::string cause = "cannot write the file: " + last_error();
  throw RunError(path.string(), cause, "check the folder's permissions and free space");
}

/// Opened for writing only: an NFS client would otherwise read whole pages, and write back stale parts of
/// them over another computer's bytes.
class OpenDraft {
 public:
  OpenDraft(const std::string& draft, const fs::path& path, int flags)
      : path_(path), descriptor_(open(draft.c_str(), O_WRONLY | O_CLOEXEC | flags, 0666)) {
    if (descriptor_ < 0 && errno == ENOENT && (flags & O_CREAT) == 0)
      throw RunError(path.string(), "this rank does not see the file that rank 0 has begun",
                     "write to a file system that all nodes share");
    check(descriptor_ >= 0);
  }
  OpenDraft(const OpenDraft&) = delete;
  OpenDraft& operator=(const OpenDraft&) = delete;
  ~OpenDraft() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  void resize(std::int64_t size) const { check(ftruncate(descriptor_, size) == 0); }

  void write(FilePiece piece) const {
    while (!piece.bytes.empty()) {
      const ssize_t written = pwrite(descriptor_, piece.bytes.data(), piece.bytes.size(), piece.offset);
      if (written < 0 && errno == EINTR) continue;
      check(written > 0);
      piece = {piece.offset + written, piece.bytes.subspan(written)};
    }
  }

  /// A file system that cannot do this is no reason not to write to it.
  void sync() const { check(fsync(descriptor_) == 0 || errno == EINVAL); }
  void finish() { check(close(std::exchange(descriptor_, -1)) == 0); }

 private:
  void check(bool succeeded) const {
    if (!succeeded) refuse_writing(path_);
  }

  const fs::path& path_;
  int descriptor_;
};

void rename_draft(const std::string& draft, const fs::path& path) {
  if (std::rename(draft.c_str(), path.c_str()) != 0) refuse_writing(path);
  // Makes the rename outlast a power cut, where the file system allows.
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
  const std::unique_ptr<std::FILE, Closer> file(std::fopen(path.c_str(), "rb"));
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
    OpenDraft file(draft, path, O_CREAT | O_EXCL);
    file.write({0, std::as_bytes(std::span(contents))});
    file.sync();
    file.finish();
    rename_draft(draft, path);
  } catch (const RunError&) {
    unlink(draft.c_str());
    throw;
  }
}

void replace_shared_file(const Communicator& ranks, const fs::path& path, std::string_view start,
                         std::int64_t size, std::span<const FilePiece> pieces) {
  std::string draft = name_for_draft(path);
  try {
    draft = from_root(ranks, [&] {
      OpenDraft file(draft, path, O_CREAT | O_EXCL);
      file.resize(size);
      file.write({0, std::as_bytes(std::span(start))});
      file.finish();
      return draft;
    });
    ranks.agree([&] {
      OpenDraft file(draft, path, 0);
      for (const FilePiece& piece : pieces) file.write(piece);
      file.sync();
      file.finish();
    });
    on_root(ranks, [&] { rename_draft(draft, path); });
  } catch (...) {
    if (ranks.rank() == 0) unlink(draft.c_str());
    throw;
  }
}

void extend_file(const fs::path& path, std::int64_t size, std::span<const FilePiece> pieces,
                 std::string_view start) {
  std::error_code missing;
  const auto before = static_cast<std::int64_t>(fs::file_size(path, missing));
  if (missing)
    throw RunError(path.string(), "cannot add to the file: " + missing.message(),
                   "leave it in place during the run");
  OpenDraft file(path.string(), path, 0);
  if (size > before) file.resize(size);
  for (const FilePiece& piece : pieces) file.write(piece);
  file.sync();
  file.write({0, std::as_bytes(std::span(start))});
  file.sync();
  file.finish();
}

std::string name_for_draft(const fs::path& path) {
  constexpr std::uint32_t kLeadingLetter = 0xc0000000;
  return fmt::format("{}.{:0{}x}{}", path.string(), std::random_device()() | kLeadingLetter, kDraftDigits,
                     kDraftSuffix);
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
