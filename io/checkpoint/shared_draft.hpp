#pragma once

#include <filesystem>
#include <span>

#include <opflow/core/base/communicator.hpp>

namespace opflow {

/// replace_file() for a file that all ranks write a part of. It gets its name once every part is on the disk,
/// so whichever rank fails or is killed, what had that name stays. All members are collective, and throw a
/// RunError on all ranks if one cannot write.
class SharedDraft {
 public:
  struct Piece {
    std::int64_t offset;
    std::span<const std::byte> bytes;
  };

  /// `start` and `size` are those that rank 0 gives.
  SharedDraft(const Communicator& ranks, std::filesystem::path path, std::string_view start,
              std::int64_t size);
  SharedDraft(const SharedDraft&) = delete;
  SharedDraft& operator=(const SharedDraft&) = delete;
  ~SharedDraft();

  /// Takes this rank's pieces, which overlap no others.
  void publish(std::span<const Piece> pieces) const;

 private:
  Communicator ranks_;
  std::filesystem::path path_;
  std::string draft_;
};

}  // namespace opflow
