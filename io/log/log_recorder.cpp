#include <opflow/io/log/log_recorder.hpp>

#include <algorithm>
#include <cstdio>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/earlier_files.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/base/root.hpp>
#include <opflow/io/log/file_names.hpp>
#include <opflow/io/log/unit.hpp>

namespace opflow {
namespace {

namespace fs = std::filesystem;

fs::path own_file(const fs::path& path, const LogRank& rank) {
  if (rank.number < 0 || rank.number >= rank.count)
    throw InputError(path.string(), fmt::format("there is no rank {} among {}", rank.number, rank.count),
                     "ranks count from 0");
  if (rank.count == 1 || path.empty()) return path;
  if (rank.run_id.empty())
    throw InputError(path.string(), "the logs of several ranks need a run_id",
                     "make one up on rank 0, and send it to the others");
  return file_of_rank(path, rank.number);
}

/// A log must not mix with an earlier one of the same name, however many ranks either has.
void refuse_earlier_files(const fs::path& log) {
  if (const std::vector<fs::path> files = files_of_log(log); !files.empty())
    LogFile::refuse_to_replace(files.front());
}

/// For a restart on another number of ranks: rank 0's file takes the name that it has now.
void adopt_first_file(const fs::path& log, const fs::path& own) {
  const fs::path other = own == log ? file_of_rank(log, 0) : log;
  std::error_code unknown;
  if (!fs::exists(own, unknown) && fs::exists(other, unknown)) LogFile::rename(other, own);
}

/// The files of ranks that a restart no longer has keep what came before it.
void rewind_retired_files(const fs::path& log, int count, std::int64_t step, const std::string& run_id) {
  for (const int rank : ranks_with_files(log)) {
    if (rank < count) continue;
    LogFile file(file_of_rank(log, rank), rank);
    file.rewind(step);
    file.set_constant("unique_run_id", run_id);
    file.sync();
  }
}

std::string checked_unit(const Quantity& quantity) {
  if (quantity.unit.empty()) return {};
  const Unit unit(quantity.unit);
  if (!unit.is_arithmetic())
    throw InputError(current_place(),
                     fmt::format("the log cannot hold the unit '{}' of '{}'", quantity.unit, quantity.name),
                     "write a product of powers of ASCII names, such as 'kg*m/s**2', 'percent' or '1'");
  return quantity.unit.find('^') == std::string::npos ? quantity.unit
                                                      : to_string(unit);  // '^' is not Python.
}

std::string spelling(const LogValue& value) {
  return std::visit(
      []<class T>(const T& held) -> std::string {
        if constexpr (std::same_as<T, std::monostate>)
          return "none";
        else
          return fmt::format("{}", held);
      },
      value);
}

/// logpyle's tables have one value for a constant and one description for a quantity. The old ones are kept
/// apart, and in a warning for the programs that read only those tables.
void record_changes(LogFile& file, std::int64_t step, const LogValues& constants,
                    const std::vector<Quantity>& quantities, bool warns) {
  const auto compare = [&](const LoggedChange& change, const LogValue& now) {
    if (spelling(change.before) == spelling(now)) return;
    file.record(change);
    const std::string message = fmt::format("the restart changes '{}' from {} to {}", change.name,
                                            spelling(change.before), spelling(now));
    if (warns)
      file.record({.time = std::chrono::system_clock::now(), .logger = "opflow", .message = message}, step);
  };
  for (const auto& [name, value] : file.earlier().constants)
    if (value && constants.contains(name)) compare({step, name, false, *value}, constants.at(name));
  for (const Quantity& before : file.earlier().quantities)
    if (const auto now = std::ranges::find(quantities, before.name, &Quantity::name); now != quantities.end())
      compare({step, before.name, true, before.description}, now->description);
}

}  // namespace

void check_quantity_name(const std::string& name, const std::vector<Quantity>& others,
                         std::string_view kind) {
  static const std::vector<std::string> constants = [] {
    LogValues all = format_constants({});
    all.merge(origin_constants({}));
    return names_of(all);
  }();
  std::vector<std::string> taken = names_of(others, &Quantity::name);
  taken.insert(taken.end(), constants.begin(), constants.end());
  if (const std::string objection = objection_to_name(name, taken); !objection.empty())
    throw InputError(current_place(),
                     fmt::format("the log cannot hold a {} called '{}': {}", kind, name, objection),
                     fmt::format("rename the {}, to something like 'total_energy' or 'p_max'", kind));
}

LogRecorder::LogRecorder(const fs::path& path, LogOptions options)
    : log_(path),
      path_(own_file(path, options.rank)),
      options_(std::move(options)),
      format_(format_constants(options_.rank)),
      origin_(origin_constants(options_.rank)) {
  if (!options_.show_watches)
    options_.show_watches = [](const std::string& line) { std::fprintf(stderr, "%s\n", line.c_str()); };
}

void LogRecorder::set_constant(std::string name, LogValue value) {
  if (is_reserved(name)) name = "constant_" + name;
  while (format_.contains(name) || name == "unique_run_id" || name == "restarts" ||
         std::ranges::count(quantities_, name, &Quantity::name) > 0)
    name += "_constant";
  if (file_) file_->set_constant(name, value);
  constants_[name] = std::move(value);
}

std::size_t LogRecorder::add_quantity(Quantity quantity, std::string_view kind) {
  const PlaceScope scope(Place(place_or(name())));
  check_quantity_name(quantity.name, quantities_, kind);
  if (quantity.interval < 1)
    throw InputError(current_place(),
                     fmt::format("cannot log '{}' every {} steps", quantity.name, quantity.interval),
                     "give an interval of 1 or more");
  quantity.unit = checked_unit(quantity);

  if (file_) file_->add_quantity(quantity);
  quantities_.push_back(quantity);
  latest_.emplace_back();
  if (auto hidden = constants_.extract(quantity.name)) set_constant(hidden.key(), std::move(hidden.mapped()));
  if (file_) file_->commit();  // Readers can tell what there is before its first value.
  return quantities_.size() - 1;
}

std::vector<std::size_t> LogRecorder::split_quantity(std::size_t quantity,
                                                     const std::vector<std::string>& names) {
  Quantity each = quantities_[quantity];
  if (names == std::vector{each.name}) return {quantity};
  const PlaceScope scope(Place(place_or(name())));
  std::vector<std::size_t> numbers;
  if (!file_) {  // Otherwise the file has the old name already.
    check_quantity_name(names.front(), quantities_, "monitor");
    quantities_[numbers.emplace_back(quantity)].name = names.front();
  }
  for (const std::string& other : std::span(names).subspan(numbers.size())) {
    each.name = other;
    numbers.push_back(add_quantity(each, "monitor"));
  }
  return numbers;
}

void LogRecorder::add_watch(const std::string& expression, const std::string& label) {
  LogConstants constants(constants_.begin(), constants_.end());
  constants.insert(format_.begin(), format_.end());
  constants.insert(origin_.begin(), origin_.end());
  Watch watch{label.empty() ? expression : label, Query(expression, quantities_, constants)};
  for (const Term& term : watch.query.terms())
    watch.quantities.push_back(std::ranges::find(quantities_, term.quantity, &Quantity::name) -
                               quantities_.begin());
  watches_.push_back(std::move(watch));
}

void LogRecorder::describe(LogFile& file) const {
  for (const Quantity& quantity : quantities_) file.add_quantity(quantity);
  for (const LogValues* constants : {&format_, &constants_})
    for (const auto& [name, value] : *constants) file.set_constant(name, value);
}

void LogRecorder::join(const Communicator& ranks) {
  if (ranks.size() == 1 || options_.rank.count > 1) return;
  ranks_ = ranks;
  options_.rank.number = ranks.rank();
  options_.rank.count = ranks.size();
  format_ = format_constants(options_.rank);
  if (!log_.empty()) path_ = file_of_rank(log_, ranks.rank());
}

/// No rank changes its file before all are known to be sound, and their later rows are safe.
void LogRecorder::prepare_resuming(std::int64_t step) const {
  std::vector<fs::path> files = files_of_log(log_);
  // Ranks that the options name do not hear of each other.
  if (options_.rank.count != ranks_.size())
    std::erase_if(files, [&](const fs::path& file) { return file != path_; });
  if (check_resumable(files, names_of(quantities_, &Quantity::name), ranks_) <= step) return;
  on_root(ranks_, [&] {
    set_aside(log_.has_parent_path() ? log_.parent_path() : ".", {.copied = with_journals(files)},
              fmt::format("the log that goes beyond step {}", step));
  });
}

/// Rank 0 goes first, since its file says which run this is.
double LogRecorder::open(std::int64_t step) {
  if (path_.empty()) return 0;
  if (options_.resume && options_.set_aside) prepare_resuming(step);
  LogRank& rank = options_.rank;
  const bool resumes_all = options_.resume && rank.number == 0;
  double earlier_seconds = 0;
  rank.run_id = from_root(ranks_, [&] {
    if (resumes_all) adopt_first_file(log_, path_);
    if (!options_.resume && rank.count == ranks_.size()) refuse_earlier_files(log_);
    earlier_seconds = open_file(step);
    if (resumes_all) rewind_retired_files(log_, rank.count, step, rank.run_id);
    return rank.run_id;
  });
  origin_["unique_run_id"] = rank.run_id;
  ranks_.agree([&] {
    if (ranks_.rank() != 0) open_file(step);
  });
  return ranks_.all_gather(earlier_seconds).front();
}

double LogRecorder::open_file(std::int64_t step) {
  std::error_code unknown;
  const bool resumes = options_.resume && fs::exists(path_, unknown);
  if (!resumes)
    LogFile::create(path_, options_.rank.number, [&](LogFile& draft) {
      for (const auto& [name, value] : origin_) draft.set_constant(name, value);
      describe(draft);
    });

  // All this is one transaction, so an earlier run's log is as it was if any of it fails.
  LogFile file(path_, options_.rank.number);
  const double earlier_seconds = file.value_at("t_wall", step).value_or(0);
  if (resumes) {
    file.resume(step);
    const auto restarts = find_constant<std::int64_t>(file.earlier().constants, "restarts").value_or(0);
    file.set_constant("restarts", std::min(restarts, INT64_MAX - 1) + 1);
    record_changes(file, step, constants_, quantities_, /*warns=*/options_.rank.number == 0);
  }
  std::string& run_id = options_.rank.run_id;
  if (run_id.empty())
    run_id = find_constant<std::string>(file.earlier().constants, "unique_run_id").value_or(new_run_id());
  file.set_constant("unique_run_id", run_id);
  describe(file);
  file.commit();
  file_.emplace(std::move(file));
  return earlier_seconds;
}

void LogRecorder::record(std::size_t quantity, std::int64_t step, double value) {
  auto& latest = latest_[quantity];
  if (latest && latest->first == step) return;
  if (file_) file_->record(quantity, step, value);
  latest.emplace(step, value);
}

void LogRecorder::record_error(const std::string& message, std::int64_t step) {
  if (file_ && ranks_.rank() == 0)  // All ranks end with the same error.
    file_->record({.time = std::chrono::system_clock::now(), .is_error = true, .message = message}, step);
  sync(step);
}

void LogRecorder::end_step(std::int64_t step, bool is_last) {
  constexpr int kEagerSteps = 3;
  constexpr double kCommitSeconds = 1;
  record_warnings(step);
  if (file_ && (++steps_ended_ <= kEagerSteps || is_last || since_commit_.seconds() >= kCommitSeconds)) {
    file_->commit();
    since_commit_ = {};
  }
  if (watches_.empty() || options_.rank.number != 0 || step_shown_ == step) return;
  if (!step_shown_ || is_last || since_watches_.seconds() >= options_.watch_seconds) show_watches(step);
}

void LogRecorder::sync(std::int64_t step) {
  record_warnings(step);
  if (file_) file_->sync();
}

void LogRecorder::record_warnings(std::int64_t step) {
  for (const Warning& warning : inbox_.take())
    if (file_) file_->record(warning, step);
}

void LogRecorder::show_watches(std::int64_t step) {
  std::string line = fmt::format("step {}", step);
  for (auto& [label, query, quantities] : watches_) {
    std::vector<double> values;
    for (const std::size_t quantity : quantities)
      if (latest_[quantity]) values.push_back(latest_[quantity]->second);
    const std::optional<double> value = values.size() == quantities.size() ? query(values) : std::nullopt;
    line += value ? fmt::format(" | {} = {:.6g}", label, *value) : fmt::format(" | {} = -", label);
    if (value && !query.unit().empty() && query.unit() != "1") line += " " + query.unit();
  }
  options_.show_watches(line);
  step_shown_ = step;
  since_watches_ = {};
}

}  // namespace opflow
