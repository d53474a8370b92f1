// Whole files in and out, with errors that name the file.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace opflow {

/// Throws an InputError if the file cannot be read.
std::string read_file(const std::filesystem::path& path);

/// Writes under a unique name and then renames, so that a reader, a crash or a second writer never
/// sees half a file. Throws a RunError, leaving what was there, if that fails.
void replace_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace opflow
