#include <opflow/io/checkpoint/shared_draft.hpp>

#include <utility>

#include <fcntl.h>
#include <unistd.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/files.hpp>
#include <opflow/core/base/root.hpp>

namespace opflow {
namespace {

namespace fs = std::filesystem;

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

  void write(SharedDraft::Piece piece) const {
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
    if (!succeeded) throw write_failure(path_);
  }

  const fs::path& path_;
  int descriptor_;
};

std::string create_draft(const fs::path& path, std::string_view start, std::int64_t size) {
  std::string draft = name_for_draft(path);
  try {
    OpenDraft file(draft, path, O_CREAT | O_EXCL);
    file.resize(size);
    file.write({0, std::as_bytes(std::span(start))});
    file.finish();
  } catch (const RunError&) {
    unlink(draft.c_str());
    throw;
  }
  return draft;
}

}  // namespace

SharedDraft::SharedDraft(const Communicator& ranks, fs::path path, std::string_view start, std::int64_t size)
    : ranks_(ranks),
      path_(std::move(path)),
      draft_(from_root(ranks, [&] { return create_draft(path_, start, size); })) {}

SharedDraft::~SharedDraft() {
  if (ranks_.rank() == 0) unlink(draft_.c_str());
}

void SharedDraft::publish(std::span<const Piece> pieces) const {
  ranks_.agree([&] {
    OpenDraft file(draft_, path_, 0);
    for (const Piece& piece : pieces) file.write(piece);
    file.sync();
    file.finish();
  });
  on_root(ranks_, [&] { rename_draft(draft_, path_); });
}

}  // namespace opflow
