#include <opflow/io/log/run_log.hpp>

#include <array>
#include <chrono>
#include <ctime>
#include <random>

#include <fmt/core.h>
#include <unistd.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/stopwatch.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/io/log/log_file.hpp>

namespace opflow {
namespace {

using Constants = std::vector<std::pair<std::string, PlainValue>>;

/// Goes up when the meaning of something in the log changes.
constexpr std::int64_t kFormatVersion = 1;
constexpr std::int64_t kLogpyleSchemaVersion = 4;

/// Positions in standard_quantities(). The monitors follow.
enum Series : std::size_t { kStep, kSimulatedTime, kWallTime, kStepSize, kStepTime, kFirstMonitor };

std::vector<Quantity> standard_quantities() {
  return {{"step", "1", "Step number"},
          {"t_sim", "s", "Simulated time"},
          {"t_wall", "s", "Wall time since the log was opened"},
          {"dt", "s", "Size of the step"},
          {"t_step", "s", "Wall time of the step"}};
}

std::string random_hex_digits() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

std::string machine_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "unknown";
}

std::string utc_date(std::time_t time) {
  std::tm parts{};
  std::array<char, 64> text{};
  std::strftime(text.data(), text.size(), "%a, %d %b %Y %H:%M:%S UTC", gmtime_r(&time, &parts));
  return text.data();
}

Constants standard_constants() {
  const auto now = std::chrono::system_clock::now();
  return {{"schema_version", kLogpyleSchemaVersion},
          {"opflow_log_version", kFormatVersion},
          {"is_parallel", false},
          {"rank_count", std::int64_t{1}},
          {"unique_run_id", random_hex_digits()},
          {"machine", machine_name()},
          {"date", utc_date(std::chrono::system_clock::to_time_t(now))},
          {"unixtime", std::chrono::duration<double>(now.time_since_epoch()).count()}};
}

void check_names(const NamedExprs& monitors) {
  std::vector<std::string> taken;
  for (const Quantity& quantity : standard_quantities()) taken.push_back(quantity.name);
  for (const auto& constant : standard_constants()) taken.push_back(constant.first);
  for (const auto& [name, e] : monitors) {
    if (const std::string objection = objection_to_name(name, taken); !objection.empty())
      throw InputError(complaint(
          to_string(e.place()), fmt::format("the log cannot hold a monitor called '{}': {}", name, objection),
          "rename the monitor, to something like 'total_energy' or 'p_max'"));
    taken.push_back(name);
  }
}

/// Opens the file at the first record, so that a run that never starts leaves nothing behind.
class Recorder {
 public:
  Recorder(std::filesystem::path path, const NamedExprs& monitors) : path_(std::move(path)) {
    for (const auto& [name, e] : monitors) quantities_.push_back({name, "", abbreviate(e)});
  }

  void record(const StepRecord& record) {
    if (!file_) {
      open();
    } else if (record.step == last_step_) {
      return;  // A later advance() starts with the state that the last one ended with.
    } else if (record.step < last_step_) {
      throw InputError(complaint(path_.string(),
                                 fmt::format("cannot log step {} after step {}", record.step, last_step_),
                                 "give each run a log of its own"));
    } else {
      // logpyle files a step's size and duration under the state that it starts from.
      file_->record(kStepSize, record.step - 1, record.dt);
      file_->record(kStepTime, record.step - 1, record.seconds);
    }
    record_state(record);
    last_step_ = record.step;
    if (++records_ <= kEagerRecords || since_commit_.seconds() >= kCommitSeconds) commit();
  }

  void commit() {
    if (file_) file_->commit();
    since_commit_ = {};
  }

 private:
  static constexpr int kEagerRecords = 3;
  static constexpr double kCommitSeconds = 1;

  void open() {
    file_.emplace(path_);
    for (const auto& [name, value] : standard_constants()) file_->add_constant(name, value);
    for (const Quantity& quantity : quantities_) file_->add_quantity(quantity);
    since_opening_ = {};
  }

  void record_state(const StepRecord& record) {
    file_->record(kStep, record.step, static_cast<double>(record.step));
    file_->record(kSimulatedTime, record.step, record.time);
    file_->record(kWallTime, record.step, since_opening_.seconds());
    for (std::size_t i = 0; i < record.monitors.size(); ++i)
      file_->record(kFirstMonitor + i, record.step, record.monitors[i]);
  }

  std::filesystem::path path_;
  std::vector<Quantity> quantities_ = standard_quantities();
  std::optional<LogFile> file_;
  std::int64_t last_step_ = 0;
  std::int64_t records_ = 0;
  Stopwatch since_opening_;
  Stopwatch since_commit_;
};

}  // namespace

Observer run_log(const std::filesystem::path& path, const NamedExprs& monitors, int monitor_every) {
  check_names(monitors);
  if (monitor_every < 1)
    throw InputError(complaint(path.string(),
                               fmt::format("cannot log monitors every {} steps", monitor_every),
                               "give a monitor_every of 1 or more"));
  const auto recorder = std::make_shared<Recorder>(path, monitors);
  return {.on_step = [recorder](const StepRecord& record) { recorder->record(record); },
          .monitors = monitors,
          .monitor_every = monitor_every,
          .on_end = [recorder] { recorder->commit(); }};
}

}  // namespace opflow
