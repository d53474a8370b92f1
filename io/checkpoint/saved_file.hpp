#pragma once

#include <optional>

#include <opflow/io/checkpoint/hdf5.hpp>

namespace opflow {

/// A checkpoint that all ranks have open. Reading is collective. If the file is damaged, or one rank
/// cannot read it, all throw an InputError.
class SavedFile {
 public:
  /// Refuses a file that is no checkpoint, or of a later version.
  SavedFile(std::filesystem::path path, Communicator ranks);

  std::string name() const { return path_.string(); }
  const Communicator& ranks() const { return ranks_; }

  /// Gives what `action(root)` does, which makes no collective call, and blames the file for its Failures.
  template <class Action>
  auto inspect(Action action) const {
    decltype(action(hid_t())) result{};
    reading([&] { result = action(*root_); });
    return result;
  }

  /// The arrays of a group, in the order in which they were saved.
  std::vector<hdf5::ArrayHeader> arrays(const char* group) const;
  // Both compare checksums. A null group is the root.
  std::vector<double> read_slab(const char* group, const hdf5::ArrayHeader& array) const;
  std::vector<double> read_whole(const char* group, const hdf5::ArrayHeader& array) const;

  /// Throws on this rank alone.
  void require(bool holds, std::string_view name) const;

 private:
  void reading(const std::function<void()>& action) const;
  std::vector<double> read(const char* group, const hdf5::ArrayHeader& array,
                           const Communicator& sharers) const;
  [[noreturn]] void refuse(std::string_view damage) const;

  std::filesystem::path path_;
  Communicator ranks_;
  std::optional<hdf5::Handle> root_;
};

}  // namespace opflow
