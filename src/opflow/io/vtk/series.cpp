#include <opflow/io/vtk/series.hpp>

#include <algorithm>
#include <charconv>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/files.hpp>

namespace opflow {
namespace {

namespace fs = std::filesystem;
using Earlier = VtkOptions::Earlier;

constexpr std::string_view kList = "solution.pvd", kPrefix = "solution-", kSuffix = ".vtu";

template <class T>
std::optional<T> as_number(std::string_view text) {
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::optional<std::uint32_t> snapshot_number(std::string_view name) {
  if (!name.starts_with(kPrefix) || !name.ends_with(kSuffix)) return std::nullopt;
  return as_number<std::uint32_t>(name.substr(kPrefix.size(), name.size() - kPrefix.size() - kSuffix.size()));
}

std::string_view attribute(std::string_view tag, std::string_view name) {
  const std::size_t found = tag.find(fmt::format(" {}=\"", name));
  if (found == std::string_view::npos) return {};
  tag.remove_prefix(found + name.size() + 3);
  return tag.substr(0, tag.find('"'));
}

}  // namespace

VtkSeries::VtkSeries(fs::path folder, Earlier earlier) try
    : folder_(folder.empty() ? "." : std::move(folder)) {
  fs::create_directories(folder_);
  const std::vector<fs::path> found = files();
  if (earlier == Earlier::Refuse && !found.empty())
    throw InputError(complaint(
        folder_.string(),
        fmt::format("the folder holds an earlier run's output ({})", found.front().filename().string()),
        "choose another folder, or set VtkOptions::earlier to Replace or Continue"));
  if (earlier == Earlier::Replace) to_remove_ = found;
  if (earlier != Earlier::Continue) return;
  continues_ = true;
  for (const fs::path& file : found) {
    if (const auto number = snapshot_number(file.filename().string()))
      next_number_ = std::max(next_number_, std::int64_t{*number} + 1);
    else
      read_list();
  }
} catch (const fs::filesystem_error& error) {
  throw RunError(complaint(error.path1().string(), "cannot write to the folder: " + error.code().message(),
                           "check the path and its permissions"));
}

void VtkSeries::add(double time, const std::function<std::string()>& contents) {
  // The list goes first, so that it never names a missing file.
  if (std::erase_if(entries_, [&](const Entry& entry) { return entry.time > time; }) > 0 ||
      !to_remove_.empty())
    write_list();
  for (const fs::path& file : std::exchange(to_remove_, {}))
    if (std::error_code error; file.filename() != kList && !fs::remove(file, error) && error)
      throw RunError(complaint(file.string(), "cannot remove the file: " + error.message(),
                               "check the folder's permissions"));
  const bool is_restart = std::exchange(continues_, false);
  if (!entries_.empty() && (is_restart || entries_.back().time == time)) return;

  const std::string name = fmt::format("{}{:05}{}", kPrefix, next_number_, kSuffix);
  replace_file(folder_ / name, contents());
  ++next_number_;
  entries_.push_back({time, name});
  write_list();
}

std::vector<fs::path> VtkSeries::files() const {
  std::vector<fs::path> found;
  for (const fs::directory_entry& file : fs::directory_iterator(folder_))
    if (const std::string name = file.path().filename().string(); name == kList || snapshot_number(name))
      found.push_back(file.path());
  std::ranges::sort(found);
  return found;
}

void VtkSeries::read_list() {
  const fs::path path = folder_ / kList;
  const auto refuse = [&] {
    throw InputError(complaint(path.string(), "the list is damaged, or opflow did not write it",
                               "move it away, and a new one starts with this run"));
  };
  const std::string text = read_file(path);
  if (text.find("</Collection>") == std::string::npos) refuse();
  for (auto at = text.find("<DataSet"); at != std::string::npos; at = text.find("<DataSet", at + 1)) {
    const std::string_view tag = std::string_view(text).substr(at, text.find('>', at) - at);
    const auto time = as_number<double>(attribute(tag, "timestep"));
    const std::string_view file = attribute(tag, "file");
    if (!time || file.empty()) refuse();
    if (fs::exists(folder_ / file)) entries_.push_back({*time, std::string(file)});
  }
}

void VtkSeries::write_list() const {
  std::string text = "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n<Collection>\n";
  for (const auto& [time, file] : entries_)
    text += fmt::format("<DataSet timestep=\"{}\" file=\"{}\"/>\n", time, file);
  replace_file(folder_ / kList, text + "</Collection>\n</VTKFile>\n");
}

}  // namespace opflow
