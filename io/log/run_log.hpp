// Writing run logs: SQLite files that logpyle reads. See docs/logs.md.
#pragma once

#include <chrono>
#include <filesystem>

#include <opflow/solver/stepping/stepper.hpp>

namespace opflow {

/// std::monostate is Python's None. A string is UTF-8.
using LogValue = std::variant<std::monostate, bool, std::int64_t, double, std::string>;

/// How a query combines the ranks' values of a quantity, unless it says otherwise.
enum class Aggregator : std::uint8_t { None, Min, Max, Average, Sum };

struct Quantity {
  std::string name;
  /// A product of powers, such as "s", "kg*m**2/s**2" or "1". Empty if unknown.
  std::string unit = {};
  std::string description = {};
  /// In steps. The file does not hold it.
  int interval = 1;
  Aggregator aggregator = Aggregator::None;
};

/// Counts events. Copies share the count, and any thread may add to it.
class LogCounter {
 public:
  void add(double amount = 1) const;

 private:
  friend class LogManager;
  struct Total;
  explicit LogCounter(std::shared_ptr<Total> total) : total_(std::move(total)) {}
  std::shared_ptr<Total> total_;
};

/// Adds up the wall time of sections of code, on any thread.
class LogTimer {
 public:
  /// Times from its making to its end.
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

/// One process of a run that has several. A log that sees a state or a discretization takes this from its
/// mesh.
struct LogRank {
  int number = 0;
  int count = 1;
  /// The same on all ranks, and different between runs. A run of one rank makes up its own.
  std::string run_id = {};
};

struct LogOptions {
  /// Continues the file, if there is one, from the first step logged: its rows from there on are dropped.
  /// Otherwise an existing file is an error.
  bool resume = false;
  /// The end of the run, for t_eta.
  std::optional<Until> until = {};
  /// With several ranks, "run.sqlite" stands for "run-rank0.sqlite" and so on.
  LogRank rank = {};
  /// On rank 0, takes a line of watches at the first step, at the last, and at this interval. Default:
  /// standard error.
  std::function<void(const std::string&)> show_watches = {};
  double watch_seconds = 1;
  /// With `resume`: whether a log that has rows to be dropped is first copied to superseded-N beside it.
  bool set_aside = true;
};

/// Gathers the standard quantities, those added here and all warnings. Copies are handles on one log,
/// to be used by one thread at a time. A name or unit that the file cannot hold is an InputError at once.
class LogManager {
 public:
  /// The file is not touched before the first step is logged. With an empty path there are only watches.
  explicit LogManager(const std::filesystem::path& path, LogOptions options = {});

  /// Replaces an earlier value. A name that a quantity or the format has taken gets "_constant" appended.
  void set_constant(const std::string& name, LogValue value);

  /// `measure` is called at the first step logged and at each multiple of the interval.
  void add_quantity(Quantity quantity, std::function<double()> measure);
  /// A scalar expression of the fields, which observer() has the stepper compute. It is also logged at the
  /// end.
  void add_monitor(Quantity quantity, const Expr& value);
  /// These log what they have gathered since their last row.
  LogCounter add_counter(Quantity quantity);
  LogTimer add_timer(Quantity quantity);
  /// Shows an expression of the quantities and constants added so far, at their latest values.
  void add_watch(const std::string& expression, const std::string& label = {});

  /// For Stepper::advance, with the monitors added so far. A later advance() continues the log.
  /// On several ranks each passes one of its own.
  Observer observer() const;
  /// For a loop of one's own: call it with the initial state, and after each step.
  void tick(std::int64_t step, double time);
  /// Also waits for the device, and logs its launches and memory. The first call is collective.
  void tick(std::int64_t step, double time, const Discretization& dg);

  /// Says in the log why the run ends, without showing it. Before the first step it does nothing.
  void record_failure(const std::exception& failure) const noexcept;
  /// Puts all of this rank's rows so far on the disk. Throws a RunError if they do not fit.
  void commit() const;

 private:
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

/// The short form: a new log of the standard quantities and `monitors`.
Observer run_log(const std::filesystem::path& path, const NamedExprs& monitors = {}, int monitor_every = 1);

}  // namespace opflow
