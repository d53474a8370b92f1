#include <opflow/core/base/earlier_files.hpp>

#include <fstream>

#include <fmt/format.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {
namespace {

namespace fs = std::filesystem;

void link_or_copy(const fs::path& file, const fs::path& link) {
  fs::create_directory(link.parent_path());
  std::error_code no_links;
  fs::create_hard_link(file, link, no_links);
  if (no_links) fs::copy_file(file, link);
}

}  // namespace

std::string first_bytes(const fs::path& file, std::size_t count) {
  if (std::error_code unknown; !fs::is_regular_file(file, unknown)) return {};
  std::string bytes(count, '\0');
  bytes.resize(std::ifstream(file, std::ios::binary).read(bytes.data(), std::ssize(bytes)).gcount());
  return bytes;
}

fs::path create_numbered(const fs::path& folder, std::string_view stem) {
  for (int number = 1;; ++number)
    if (fs::path made = folder / fmt::format("{}-{}", stem, number);
        !fs::exists(fs::symlink_status(made)) && fs::create_directory(made))
      return made;
}

void set_aside(const fs::path& folder, const Superseded& files, std::string_view what) try {
  if (files.copied.empty() && files.linked.empty() && files.moved.empty()) return;
  const fs::path aside = create_numbered(folder, "superseded");
  try {
    for (const fs::path& file : files.copied) fs::copy_file(file, aside / file.filename());
    for (const fs::path& file : files.linked) link_or_copy(file, aside / file.lexically_relative(folder));
  } catch (const fs::filesystem_error&) {
    fs::remove_all(aside);  // It has only duplicates so far.
    throw;
  }
  for (const fs::path& file : files.moved) fs::rename(file, aside / file.filename());
  log_warning(folder.string(), fmt::format("{} is now in {}", what, aside.string()),
              "remove that folder if you do not need it");
} catch (const fs::filesystem_error& error) {
  throw RunError(error.path1().string(), "cannot set this aside: " + error.code().message(),
                 "check the folder's permissions and free space");
}

}  // namespace opflow
