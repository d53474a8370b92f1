// Writing run logs: SQLite files that logpyle reads. See docs/logs.md.
#pragma once

#include <chrono>
#include <filesystem>

#include <opflow/solver/stepping/stepper.hpp>

OPFLOW_BEGIN_API

using LogValue = std::variant<std::monostate, bool, std::int64_t, double, std::string>;

/// How a query combines the ranks' values by default.
enum class Aggregator : std::uint8_t { None, Min, Max, Average, Sum };

struct Quantity {
  std::string name;
  /// Such as "s", "kg*m**2/s**2" or "1". Leave it empty if unknown.
  std::string unit = {};
  std::string description = {};
  /// In steps. It is not stored in the file.
  int interval = 1;
  Aggregator aggregator = Aggregator::None;
};

/// Counts events, from any thread. Copies share the count.
class LogCounter {
 public:
  void add(double amount = 1) const;

 private:
  friend class LogManager;
  struct OPFLOW_INTERNAL Total;
  explicit LogCounter(std::shared_ptr<Total> total) : total_(std::move(total)) {}
  std::shared_ptr<Total> total_;
};

/// Adds up wall time, from any thread.
class LogTimer {
 public:
  /// Times its own lifetime.
  class Section {
   public:
    explicit Section(const LogTimer& timer) : seconds_(timer.seconds_) {}
    Section(const Section&) = delete;
    Section& operator=(const Section&) = delete;
    ~Section() { seconds_.add(std::chrono::duration<double>(Clock::now() - start_).count()); }

   private:
    using Clock = std::chrono::steady_clock;
    LogCounter seconds_;
    Clock::time_point start_ = Clock::now();
  };

  [[nodiscard]] Section section() const { return Section(*this); }

 private:
  friend class LogManager;
  explicit LogTimer(LogCounter seconds) : seconds_(std::move(seconds)) {}
  LogCounter seconds_;
};

/// One process of a run. A log that is given a state or a discretization takes this from the mesh.
struct LogRank {
  int number = 0;
  int count = 1;
  /// The same on all ranks, and different between runs. A run on one rank makes up its own.
  std::string run_id = {};
};

struct LogOptions {
  /// Whether to continue an existing file. Its rows are dropped from the first step that is now logged.
  /// Without this, an existing file is an error.
  bool resume = false;
  /// The run's end, for t_eta.
  std::optional<Until> until = {};
  LogRank rank = {};
  /// Takes each line of watches, in place of standard error. Rank 0 calls it at the first step, at the last,
  /// and every `watch_seconds`.
  std::function<void(const std::string&)> show_watches = {};
  double watch_seconds = 1;
  /// Whether resuming first copies a log that will lose rows. The copy goes to the folder superseded-N beside
  /// it.
  bool set_aside = true;
};

/// Logs the standard quantities, your own, and all warnings. Copies are handles on one log, for one thread at
/// a time. A name or unit that the file cannot hold is an InputError at once.
class LogManager {
 public:
  /// With an empty path, it only shows watches. The file is not touched before the first step is logged. On
  /// several ranks, "run.sqlite" stands for "run-rank0.sqlite" and so on.
  explicit LogManager(const std::filesystem::path& path, LogOptions options = {});

  /// Replaces any earlier value. A name that a quantity or the format has taken gets "_constant" appended.
  void set_constant(const std::string& name, LogValue value);

  /// Calls `measure` at the quantity's interval. It also calls it at the first step logged.
  void add_quantity(Quantity quantity, std::function<double()> measure);
  /// Logs a reduction of the fields. The stepper computes it for observer(), at each interval and at the end.
  /// A vector becomes NAME_0, NAME_1 and so on, and a complex value NAME_real and NAME_imag.
  void add_monitor(Quantity quantity, const Expr& value);
  /// Logs the total since the last row. So does a timer.
  LogCounter add_counter(Quantity quantity);
  LogTimer add_timer(Quantity quantity);
  /// Prints an expression of the quantities. It may use the quantities and constants added so far.
  void add_watch(const std::string& expression, const std::string& label = {});

  /// Logs a Stepper's run. It has the monitors added so far. A later advance() continues the log. Each rank
  /// passes its own.
  Observer observer() const;
  /// For your own loop, at the start and after each step.
  void tick(std::int64_t step, double time);
  /// Also logs the device's launches and memory. It waits for the device. The first call is collective.
  void tick(std::int64_t step, double time, const Discretization& dg);

  /// Logs why the run ends. It prints nothing, and before the first step it does nothing.
  void record_failure(const std::exception& failure) const noexcept;
  /// Puts this rank's rows on the disk. Throws a RunError if they do not fit.
  void commit() const;

 private:
  struct OPFLOW_INTERNAL Impl;
  std::shared_ptr<Impl> impl_;
};

/// Logs the standard quantities and the monitors. It always starts a new log.
Observer run_log(const std::filesystem::path& path, const NamedExprs& monitors = {}, int monitor_every = 1);

OPFLOW_END_API
