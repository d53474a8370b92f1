// Whole files in and out, with errors that name the file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace opflow {

/// Throws an InputError if the file cannot be read, is a device, or has more than `most_bytes`.
std::string read_file(const std::filesystem::path& path, std::size_t most_bytes = SIZE_MAX);

/// Writes a draft under a unique name, waits until it is on the disk and then renames it, so that a reader,
/// a crash or a second writer never sees half a file. Throws a RunError, leaving what was there, if that
/// fails.
void replace_file(const std::filesystem::path& path, std::string_view contents);

/// If `name` is that of a draft, which a killed writer leaves behind, the name that it was to get.
/// Otherwise empty.
std::string_view target_of_draft(std::string_view name);

}  // namespace opflow
