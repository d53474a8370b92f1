#include <opflow/io/receivers/receiver_file.hpp>

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/earlier_files.hpp>
#include <opflow/core/base/version.hpp>
#include <opflow/io/receivers/receiver_series.hpp>

namespace opflow {
namespace {

namespace fs = std::filesystem;

/// Goes up when an older reader would misunderstand a newer file.
constexpr std::int64_t kReceiversVersion = 1;
constexpr const char* kReceiversVersionName = "opflow_receivers_version";

constexpr double kSecondsBetweenCommits = 5;
constexpr std::size_t kMostWaitingBytes = 64 << 20;

/// A row of kSteps has the number of a step, its time and its values. Each commit adds those that the
/// resampler remembers.
enum ReceiverArray : std::uint8_t { kPoints, kTimes, kSteps, kValues };
constexpr std::size_t kBeforeValues = 2;

using Arrays = std::vector<GrowingFile::Array>;

std::size_t row_size(const Recorded& recorded) {
  return std::reduce(recorded.extents.begin(), recorded.extents.end(), std::int64_t{1}, std::multiplies());
}

Arrays without_rows(const Recorded& recorded) {
  Arrays arrays{{"points", {recorded.dimension}},
                {"time", {}},
                {"steps", {static_cast<std::int64_t>(kBeforeValues + row_size(recorded))}},
                {"values", recorded.extents}};
  for (const Point& point : recorded.stations.points)
    std::copy_n(point.begin(), recorded.dimension, std::back_inserter(arrays[kPoints].values));
  return arrays;
}

GrowingFile create_file(const fs::path& path, const Recorded& recorded, Arrays arrays) {
  const auto describe = [expression = recorded.expression, names = recorded.stations.names,
                         every = recorded.every](hid_t file) {
    hdf5::set_attribute(file, kReceiversVersionName, kReceiversVersion);
    hdf5::set_text_attribute(file, "opflow_version", version());
    hdf5::set_attribute(file, "every", every);
    hdf5::write_text(file, "record", expression);
    if (!names.empty()) hdf5::write_strings(file, "names", names);
  };
  std::error_code reported_below;
  fs::create_directories(path.parent_path(), reported_below);
  return {path, describe, std::move(arrays)};
}

/// Throws an hdf5::Failure that says why the file cannot be continued.
Arrays read_arrays(const fs::path& path, const Recorded& recorded) {
  const hdf5::Silence silence;
  const hdf5::Handle file = hdf5::open_file(path);
  if (hdf5::attribute<std::int64_t>(file, kReceiversVersionName) != kReceiversVersion)
    throw hdf5::Failure("a later release has written it");
  Arrays arrays = without_rows(recorded);
  const std::vector<double> points = arrays[kPoints].values;
  for (GrowingFile::Array& array : arrays) array.values = read_checked(file, array.name);
  if (arrays[kPoints].values != points || hdf5::attribute<double>(file, "every") != recorded.every ||
      hdf5::read_text(file, "record") != recorded.expression ||
      arrays[kValues].values.size() != arrays[kTimes].values.size() * row_size(recorded) ||
      arrays[kSteps].values.size() % arrays[kSteps].extents[0] != 0)
    throw hdf5::Failure("it has other points, times or values");
  return arrays;
}

Arrays earlier_arrays(const fs::path& path, const Recorded& recorded) try {
  std::error_code absent;
  return fs::exists(path, absent) ? read_arrays(path, recorded) : without_rows(recorded);
} catch (const hdf5::Failure& failure) {
  set_aside(path.parent_path(), {.moved = {path}},
            fmt::format("{}, which cannot be continued ({}),", path.filename().string(), failure.cause()));
  return without_rows(recorded);
}

/// Drops the rows of later steps. Gives the samples that lead up to `step` without a gap, if they end at
/// `time`.
std::deque<Resampler::Sample> take_window(GrowingFile::Array& steps, std::int64_t step, double time) {
  std::deque<Resampler::Sample> window;
  std::vector<double>& rows = steps.values;
  const std::int64_t width = steps.extents[0];
  while (!rows.empty() && rows.end()[-width] > static_cast<double>(step)) rows.resize(rows.size() - width);
  for (auto end = rows.end(); end != rows.begin() && window.size() < Resampler::kWindow; end -= width) {
    const auto row = end - width;
    if (row[0] != static_cast<double>(step - std::ssize(window))) break;
    window.push_front({row[1], {row + kBeforeValues, end}});
  }
  if (!window.empty() && window.back().time != time) window.clear();
  return window;
}

void add_row(const Resampler::Sample& row, Arrays& arrays) {
  arrays[kTimes].values.push_back(row.time);
  std::ranges::copy(row.values, std::back_inserter(arrays[kValues].values));
}

void drop_rows_from(double time, Arrays& arrays) {
  std::vector<double>&times = arrays[kTimes].values, &values = arrays[kValues].values;
  const std::size_t kept = std::ranges::lower_bound(times, time) - times.begin();
  values.resize(times.empty() ? 0 : values.size() / times.size() * kept);
  times.resize(kept);
}

/// As those of another device or precision may.
bool differ_by_rounding(const std::vector<double>& a, const std::vector<double>& b) {
  double size = 0;
  for (const double value : a) size = std::max(size, std::abs(value));
  return std::ranges::equal(a, b, [&](double x, double y) { return !(std::abs(x - y) > 1e-6 * size); });
}

}  // namespace

ReceiverFile::ReceiverFile(const fs::path& path, const Recorded& recorded, std::int64_t step,
                           Resampler::Sample first, bool continues)
    : step_(step) {
  Arrays arrays = continues ? earlier_arrays(path, recorded) : without_rows(recorded);
  std::deque<Resampler::Sample> window = take_window(arrays[kSteps], step, first.time);
  if (!window.empty()) {
    resampler_.emplace(recorded.every, window);
    drop_rows_from(resampler_->next_time(), arrays);
    saved_step_ = step;
  }
  // If someone has changed the state, no polynomial may reach across that.
  if (window.empty() || !differ_by_rounding(window.back().values, first.values)) {
    if (resampler_) resampler_->finish([&](const Resampler::Sample& row) { add_row(row, arrays); });
    resampler_.emplace(recorded.every, std::deque{std::move(first)});
    drop_rows_from(resampler_->next_time(), arrays);
    arrays[kSteps].values.clear();
    saved_step_ = -1;
  }
  file_ = create_file(path, recorded, std::move(arrays));
}

void ReceiverFile::write(const Resampler::Sample& row) {
  file_->append(kTimes, {&row.time, 1});
  file_->append(kValues, row.values);
  if (file_->waiting_bytes() < kMostWaitingBytes && since_commit_.seconds() < kSecondsBetweenCommits) return;
  file_->commit();
  since_commit_ = {};
}

void ReceiverFile::add(Resampler::Sample sample) {
  ++step_;
  resampler_->add(std::move(sample), std::bind_front(&ReceiverFile::write, this));
}

void ReceiverFile::commit() {
  for (std::int64_t step = step_ - std::ssize(resampler_->window());
       const auto& [time, values] : resampler_->window()) {
    if (++step <= saved_step_) continue;
    file_->append(kSteps, std::array{static_cast<double>(step), time});
    file_->append(kSteps, values);
  }
  saved_step_ = step_;
  file_->commit();
  since_commit_ = {};
}

void ReceiverFile::finish() {
  resampler_->finish(std::bind_front(&ReceiverFile::write, this));
  commit();
}

void write_receivers_once(const fs::path& path, const Recorded& recorded, const Resampler::Sample& sample) {
  if (std::error_code absent; fs::exists(path, absent))
    set_aside(path.parent_path(), {.moved = {path}}, "the earlier " + path.filename().string());
  Arrays arrays = without_rows(recorded);
  add_row(sample, arrays);
  create_file(path, recorded, std::move(arrays));
}

bool is_receiver_file(const fs::path& path) try {
  const hdf5::Silence silence;
  return hdf5::has_attribute(hdf5::open_file(path), kReceiversVersionName);
} catch (const hdf5::Failure&) {
  return false;
}

}  // namespace opflow
