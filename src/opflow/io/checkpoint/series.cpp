#include <opflow/io/checkpoint/series.hpp>

#include <charconv>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/root.hpp>
#include <opflow/io/checkpoint/checkpoint.hpp>

namespace opflow {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "checkpoint-";

std::string name_of(std::int64_t step) { return fmt::format("{}{:08}.h5", kPrefix, step); }

class Series {
 public:
  Series(fs::path folder, std::optional<int> keep) : folder_(std::move(folder)), keep_(keep) {
    if (keep && *keep < 1)
      throw InputError(complaint(folder_.string(), fmt::format("cannot keep {} checkpoints", *keep),
                                 "keep 1 or more, or leave the number out to keep all"));
  }

  void add(const State& state) {
    const Communicator& ranks = state.discretization().mesh().communicator();
    const std::int64_t step = state.step();
    if (!last_step_ || step < *last_step_) {
      const std::vector<std::int64_t> saved = from_root(ranks, [&] { return prepare_folder(step); });
      // A restart leaves the file that it came from alone: the state may be a coarser copy of it.
      if (step > 0 && std::ranges::count(saved, step) > 0) last_step_ = step;
    }
    if (step == last_step_) return;
    write_checkpoint(folder_ / name_of(step), state);
    last_step_ = step;
    if (keep_) on_root(ranks, [&] { remove_oldest(*keep_); });
  }

 private:
  /// Returns the steps that it has already.
  std::vector<std::int64_t> prepare_folder(std::int64_t step) const {
    std::error_code error;
    if (!folder_.empty()) fs::create_directories(folder_, error);
    if (error)
      throw RunError(complaint(folder_.string(), "cannot create the folder: " + error.message(),
                               "check the path and its permissions"));
    const auto present = list_checkpoints(folder_);
    if (const auto later = present.upper_bound(step); later != present.end())
      throw InputError(complaint(
          later->second.string(), fmt::format("this checkpoint lies ahead of a run that is at step {}", step),
          "continue from the newest, move the later ones away, or use another folder"));
    return saved_steps(folder_);
  }

  /// One that stays costs only room, which is no reason to end the run.
  void remove_oldest(int keep) const {
    for (auto files = list_checkpoints(folder_); std::ssize(files) > keep; files.erase(files.begin())) {
      const fs::path& file = files.begin()->second;
      if (std::error_code error; !fs::remove(file, error) && error)
        log_warning(complaint(file.string(), "cannot remove this old checkpoint: " + error.message(),
                              "check the folder's permissions"));
    }
  }

  fs::path folder_;
  std::optional<int> keep_;
  std::optional<std::int64_t> last_step_;
};

}  // namespace

std::optional<std::int64_t> step_of_checkpoint(std::string_view name) {
  if (!name.starts_with(kPrefix)) return std::nullopt;
  std::int64_t step = 0;
  std::from_chars(name.data() + kPrefix.size(), name.data() + name.size(), step);
  return step >= 0 && name == name_of(step) ? std::optional(step) : std::nullopt;
}

std::vector<std::int64_t> saved_steps(const fs::path& folder) {
  std::vector<std::int64_t> steps;
  for (const auto& [step, file] : list_checkpoints(folder)) steps.push_back(step);
  return steps;
}

std::map<std::int64_t, fs::path> list_checkpoints(const fs::path& folder) {
  std::map<std::int64_t, fs::path> files;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder / ".", absent))
    if (const fs::path name = entry.path().filename(); const auto step = step_of_checkpoint(name.string()))
      files.emplace(*step, folder / name);
  return files;
}

Observer checkpoints(const fs::path& folder, std::optional<double> every, std::optional<int> keep) {
  const auto series = std::make_shared<Series>(folder, keep);
  return {.on_output = [series](const State& state) { series->add(state); }, .every = every};
}

}  // namespace opflow
