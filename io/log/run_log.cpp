#include <opflow/io/log/run_log.hpp>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/io/log/log_recorder.hpp>
#include <opflow/solver/stepping/monitors.hpp>

namespace opflow {
namespace {

/// Positions in standard_quantities().
enum Standard : std::size_t {
  kStep,
  kSimulatedTime,
  kWallTime,
  kInitTime,
  kTimeLeft,
  kStepSize,
  kStepTime,
  kStepPeriod,
  kLogTime,
  kHostMemory,
  kDeviceMemory,
  kLaunches,
  kRanks,
  kCapturing,
};

double megabytes(std::int64_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

/// Steps or simulated time, whichever `until` counts, from `record` to the end.
double distance_left(const StepRecord& record, const Until& until) {
  const auto* steps = std::get_if<Steps>(&until);
  return steps ? static_cast<double>(steps->count - record.step) : std::get<double>(until) - record.time;
}

template <class Source>
struct Sampled {
  Source source;
  /// Its number in the recorder.
  std::size_t quantity;
  int interval;
};

}  // namespace

std::vector<Quantity> standard_quantities() {
  using enum Aggregator;
  return {{"step", "1", "Step number", 1, Max},
          {"t_sim", "s", "Simulated time", 1, Max},
          {"t_wall", "s", "Wall time since the first step began", 1, Max},
          {"t_init", "s", "Wall time of the process before its first step", 1, Max},
          {"t_eta", "s", "Estimated wall time still needed", 1, Max},
          {"dt", "s", "Size of the step", 1, Max},
          {"t_step", "s", "Wall time of the step", 1, Max},
          {"t_2step", "s", "Wall time from the start of the step before", 1, Max},
          {"t_log", "s", "Wall time spent on logging", 1, Max},
          {"memory_usage_hwm", "MByte", "Peak resident memory", 1, Max},
          {"device_memory", "MByte", "Peak device memory", 1, Max},
          {"launches", "1", "Kernels launched", 1, Max},
          {"ranks", "1", "Number of ranks from this step on", 1, Max},
          {"shock_capturing", "1", "Whether the step captured shocks", 1, Max}};
}

struct LogCounter::Total : std::atomic<double> {};

void LogCounter::add(double amount) const { total_->fetch_add(amount, std::memory_order_relaxed); }

struct LogManager::Impl {
  Impl(const std::filesystem::path& path, LogOptions options) : recorder(path, std::move(options)) {
    for (Quantity& quantity : standard_quantities()) recorder.add_quantity(std::move(quantity), "quantity");
  }
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  ~Impl() {
    try {
      if (!last) return;
      for (const auto& [total, quantity, interval] : totals)
        if (*total != 0) recorder.record(quantity, last->step, *total);
      recorder.end_step(last->step, /*is_last=*/true);
    } catch (const std::exception& error) {
      log_warning(error.what());
    }
  }

  template <class Source>
  void add(std::vector<Sampled<Source>>& list, Source source, Quantity quantity, std::string_view kind) {
    const int interval = quantity.interval;
    list.push_back({std::move(source), recorder.add_quantity(std::move(quantity), kind), interval});
  }

  /// `record` is of a state. It has the figures of the step that led there, unless it starts a run.
  void log(const StepRecord& record, bool knows_device) {
    Stopwatch logging;
    if (!last) {
      start(record);
      logging = {};  // Opening the file is part of t_init.
    } else if (record.step < last->step) {
      throw InputError(recorder.name(),
                       fmt::format("cannot log step {} after step {}", record.step, last->step),
                       "give each run a log of its own");
    } else if (record.step == last->step) {
      return;  // A later advance() starts with the state that the last one ended with.
    } else if (record.dt != 0 || record.seconds != 0) {
      log_step(record, knows_device);
    }
    const bool is_first = !last;
    last = record;
    log_state(record, is_first);
    recorder.end_step(record.step);
    log_seconds = logging.seconds();
  }

  void start(const StepRecord& record) {
    earlier_seconds = recorder.open(record.step);
    recorder.record(kInitTime, record.step, seconds_since_process_start());
    recorder.record(kRanks, record.step, recorder.options().rank.count);
    first = record;
    since_start = {};
  }

  /// logpyle files what a step did under the state that it started from.
  void log_step(const StepRecord& record, bool knows_device) {
    const auto put = [&](std::size_t quantity, double value) {
      recorder.record(quantity, last->step, value);
    };
    put(kStepSize, record.dt);
    put(kStepTime, record.seconds);
    if (record.captured || last->captured) put(kCapturing, record.captured ? 1 : 0);
    if (period) put(kStepPeriod, *period);
    put(kLogTime, log_seconds);
    put(kHostMemory, megabytes(peak_resident_bytes()));
    if (knows_device) {
      put(kDeviceMemory, megabytes(record.device_bytes));
      put(kLaunches, static_cast<double>(record.launches));
    }
    for (const auto& [total, quantity, interval] : totals)
      if (last->step % interval == 0) put(quantity, total->exchange(0));
  }

  void log_state(const StepRecord& record, bool is_first) {
    const auto put = [&](std::size_t quantity, double value) {
      recorder.record(quantity, record.step, value);
    };
    const double now = since_start.seconds();
    if (!is_first) period = now - last_seconds;
    last_seconds = now;
    put(kStep, static_cast<double>(record.step));
    put(kSimulatedTime, record.time);
    put(kWallTime, earlier_seconds + now);
    if (const std::optional<Until>& until = recorder.options().until) {
      const double left = distance_left(record, *until), done = distance_left(first, *until) - left;
      if (done > 0) put(kTimeLeft, now * std::max(left, 0.0) / done);
    }
    log_monitors(/*all=*/is_first);
    for (const auto& [measure, quantity, interval] : callbacks)
      if (is_first || record.step % interval == 0) put(quantity, measure());
  }

  void log_monitors(bool all) {
    for (std::size_t i = 0, next = 0; i < monitors.size() && next < last->monitors.size(); ++i) {
      const bool is_due = all || last->step % monitors[i].interval == 0;
      for (const std::size_t quantity : i < entries_of_monitors.size() ? std::span(entries_of_monitors[i])
                                                                       : std::span(&monitors[i].quantity, 1))
        if (const double value = last->monitors.at(next++); is_due)
          recorder.record(quantity, last->step, value);
    }
  }

  /// The first record waits for see(): the state tells the ranks, and the stepper does not count the time
  /// that opening the file takes there.
  void observe(const StepRecord& record) {
    for (std::size_t i = entries_of_monitors.size();
         i < std::min(record.monitor_types.size(), monitors.size()); ++i)
      entries_of_monitors.push_back(recorder.split_quantity(
          monitors[i].quantity, entry_names(monitors[i].source.first, record.monitor_types[i])));
    if (!last && !waiting) {
      waiting = record;
      return;
    }
    catch_up();
    log(record, true);
  }

  void catch_up() {
    if (const std::optional<StepRecord> record = std::exchange(waiting, std::nullopt)) log(*record, true);
  }

  void see(const Discretization& dg) {
    if (!last) recorder.join(dg.mesh().communicator());
    catch_up();
  }

  /// A run that fails before it has shown a state leaves no file.
  void end_advance() {
    waiting.reset();
    if (!last) return;
    log_monitors(/*all=*/true);
    recorder.end_step(last->step, /*is_last=*/true);
  }

  /// `computed` is the number of monitors that the caller has values for.
  void require_monitors(std::size_t computed, std::string_view fix) const {
    if (computed < monitors.size())
      throw InputError(recorder.name(),
                       fmt::format("nothing computes the monitor '{}'", monitors[computed].source.first),
                       fix);
  }

  void tick(StepRecord record, bool knows_device) {
    if (record.step < 0 || !std::isfinite(record.time))
      throw InputError(recorder.name(),
                       fmt::format("cannot log step {} at the time {}", record.step, record.time),
                       "count steps from 0, and give a finite time");
    require_monitors(observed_monitors, "give observer() to a stepper, or use add_quantity() with tick()");
    if (last) {
      record.dt = record.time - last->time;
      record.seconds = since_tick.seconds();
    }
    log(record, knows_device);
    since_tick = {};
  }

  LogRecorder recorder;
  std::vector<Sampled<std::function<double()>>> callbacks;
  std::vector<Sampled<std::pair<std::string, Expr>>> monitors;
  /// The quantities of each, once the first record has told their types.
  std::vector<std::vector<std::size_t>> entries_of_monitors;
  std::vector<Sampled<std::shared_ptr<std::atomic<double>>>> totals;
  /// Those that the newest observer has.
  std::size_t observed_monitors = 0;

  StepRecord first;
  std::optional<StepRecord> waiting, last;
  Stopwatch since_start, since_tick;
  /// Wall times: of the runs before a restart, up to the last state, between the last two, and of logging it.
  double earlier_seconds = 0;
  double last_seconds = 0;
  std::optional<double> period;
  double log_seconds = 0;
  std::int64_t launches_at_tick = 0;
};

LogManager::LogManager(const std::filesystem::path& path, LogOptions options)
    : impl_(std::make_shared<Impl>(path, std::move(options))) {}

void LogManager::set_constant(const std::string& name, LogValue value) {
  impl_->recorder.set_constant(name, std::move(value));
}

void LogManager::add_quantity(Quantity quantity, std::function<double()> measure) {
  if (!measure)
    throw InputError(impl_->recorder.name(), fmt::format("nothing measures '{}'", quantity.name),
                     "give a function that returns its value");
  impl_->add(impl_->callbacks, std::move(measure), std::move(quantity), "quantity");
}

void LogManager::add_monitor(Quantity quantity, const Expr& value) {
  if (quantity.description.empty()) quantity.description = abbreviate(value);
  // A monitor is reduced over the whole mesh, so all ranks have the same value.
  if (quantity.aggregator == Aggregator::None) quantity.aggregator = Aggregator::Max;
  const PlaceScope scope(value.place());
  std::pair monitor(quantity.name, value);
  impl_->add(impl_->monitors, std::move(monitor), std::move(quantity), "monitor");
}

LogCounter LogManager::add_counter(Quantity quantity) {
  if (quantity.unit.empty()) quantity.unit = "1";
  const auto total = std::make_shared<LogCounter::Total>();
  impl_->add(impl_->totals, {total}, std::move(quantity), "quantity");
  return LogCounter(total);
}

LogTimer LogManager::add_timer(Quantity quantity) {
  if (!quantity.unit.empty() && quantity.unit != "s")
    throw InputError(impl_->recorder.name(),
                     fmt::format("the timer '{}' counts seconds, not '{}'", quantity.name, quantity.unit),
                     "leave out the unit");
  quantity.unit = "s";
  return LogTimer(add_counter(std::move(quantity)));
}

void LogManager::add_watch(const std::string& expression, const std::string& label) {
  impl_->recorder.add_watch(expression, label);
}

Observer LogManager::observer() const {
  impl_->observed_monitors = impl_->monitors.size();
  const auto see = [impl = impl_, count = impl_->observed_monitors](const State& state) {
    impl->require_monitors(count, "add all monitors before you call observer()");
    impl->see(state.discretization());
  };
  Observer observer{.on_output = see,
                    .on_step = [impl = impl_](const StepRecord& record) { impl->observe(record); },
                    .on_end = [impl = impl_] { impl->end_advance(); }};
  int every = 0;
  for (const auto& monitor : impl_->monitors) {
    observer.monitors.push_back(monitor.source);
    every = std::gcd(every, monitor.interval);
  }
  observer.monitor_every = std::max(every, 1);
  return observer;
}

void LogManager::tick(std::int64_t step, double time) { impl_->tick({step, time}, false); }

void LogManager::tick(std::int64_t step, double time, const Discretization& dg) {
  impl_->see(dg);
  const Statistics now = dg.statistics();
  const std::int64_t launches =
      now.kernel_launches - std::exchange(impl_->launches_at_tick, now.kernel_launches);
  impl_->tick({.step = step, .time = time, .launches = launches, .device_bytes = now.peak_device_bytes},
              true);
}

void LogManager::record_failure(const std::exception& failure) const noexcept {
  try {
    if (impl_->last) impl_->recorder.record_error(failure.what(), impl_->last->step);
  } catch (const std::exception& error) {
    log_debug(error.what());  // What ended the run, such as a full disk, may well stop the log too.
  }
}

void LogManager::commit() const {
  if (impl_->last) impl_->recorder.sync(impl_->last->step);
}

Observer run_log(const std::filesystem::path& path, const NamedExprs& monitors, int monitor_every) {
  LogManager log(path);
  for (const auto& [name, e] : monitors) log.add_monitor({.name = name, .interval = monitor_every}, e);
  return log.observer();
}

}  // namespace opflow
