// Whole files in and out, with errors that name the file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <opflow/core/base/communicator.hpp>
#include <opflow/core/base/error.hpp>

namespace opflow {

/// Throws an InputError if the file cannot be read, is a device, or has more than `most_bytes`.
std::string read_file(const std::filesystem::path& path, std::size_t most_bytes = SIZE_MAX);

/// Writes a draft under a unique name, waits until it is on the disk and then renames it, so that a reader,
/// a crash or a second writer never sees half a file. Throws a RunError, leaving what was there, if that
/// fails.
void replace_file(const std::filesystem::path& path, std::string_view contents);

struct FilePiece {
  std::int64_t offset;
  std::span<const std::byte> bytes;
};

/// Collective. The same for a file that all ranks write a part of: rank 0 gives its `start` and `size`,
/// and each rank its `pieces`, which overlap no others. It gets its name once every part is on the disk, so
/// whichever rank fails or is killed, what had that name stays. All throw a RunError if one cannot write.
void replace_shared_file(const Communicator& ranks, const std::filesystem::path& path, std::string_view start,
                         std::int64_t size, std::span<const FilePiece> pieces);

/// Writes `pieces` into a file, which gets at least this size, and once they are on the disk, a new `start`.
/// Throws a RunError if that fails.
void extend_file(const std::filesystem::path& path, std::int64_t size, std::span<const FilePiece> pieces,
                 std::string_view start);

std::string name_for_draft(const std::filesystem::path& path);
/// If `name` is that of a draft, which a killed writer leaves behind, the name that it was to get.
/// Otherwise empty.
std::string_view target_of_draft(std::string_view name);

/// The entries of `folder` whose names are `wanted`, sorted. Throws a filesystem_error.
std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder,
                                            bool (*wanted)(std::string_view));

/// Nothing unless `name` is the prefix, digits and the suffix.
std::optional<std::uint32_t> number_in_name(std::string_view name, std::string_view prefix,
                                            std::string_view suffix);

}  // namespace opflow
