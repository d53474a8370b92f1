// The storing half of a log manager: names, latest values, warnings, watches, and when to commit.
#pragma once

#include <opflow/core/base/stopwatch.hpp>
#include <opflow/io/log/log_file.hpp>
#include <opflow/io/log/process.hpp>
#include <opflow/io/log/query.hpp>

namespace opflow {

/// What every log has, in the order of their numbers.
std::vector<Quantity> standard_quantities();

/// Throws an InputError, at the current place, unless a log that has `others` can take a quantity of
/// that name too. The message calls it a `kind`.
void check_quantity_name(const std::string& name, const std::vector<Quantity>& others, std::string_view kind);

class LogRecorder {
 public:
  LogRecorder(const std::filesystem::path& path, LogOptions options);

  const LogOptions& options() const { return options_; }
  /// The file's, for messages.
  std::string name() const { return path_.empty() ? "LogManager" : path_.string(); }

  void set_constant(std::string name, LogValue value);
  /// Returns the number that record() takes. Errors call the quantity a `kind`.
  std::size_t add_quantity(Quantity quantity, std::string_view kind);
  /// Puts quantities of these names in the place of one, and returns their numbers.
  std::vector<std::size_t> split_quantity(std::size_t quantity, const std::vector<std::string>& names);
  void add_watch(const std::string& expression, const std::string& label);

  /// Before open(): makes this the log of one of `ranks`, unless the options name a rank.
  void join(const Communicator& ranks);
  /// Collective. Creates or resumes the file. Returns the wall time that earlier runs took to get to `step`.
  double open(std::int64_t step);
  /// Does nothing if the quantity has a value at that step already.
  void record(std::size_t quantity, std::int64_t step, double value);
  void record_error(const std::string& message, std::int64_t step);
  /// Takes in the warnings. Commits and shows the watches if it is time, or if the step is the last.
  void end_step(std::int64_t step, bool is_last = false);
  void sync(std::int64_t step);

 private:
  struct Watch {
    std::string label;
    Query query;
    /// The quantity of each term.
    std::vector<std::size_t> quantities;
  };

  void prepare_resuming(std::int64_t step) const;
  double open_file(std::int64_t step);
  void describe(LogFile& file) const;
  void record_warnings(std::int64_t step);
  void show_watches(std::int64_t step);

  /// As the user gave it, and this rank's.
  std::filesystem::path log_, path_;
  Communicator ranks_;
  LogOptions options_;
  LogValues format_, origin_, constants_;
  std::vector<Quantity> quantities_;
  /// By quantity: a step and its value.
  std::vector<std::optional<std::pair<std::int64_t, double>>> latest_;
  std::vector<Watch> watches_;
  WarningInbox inbox_;
  std::optional<LogFile> file_;

  std::int64_t steps_ended_ = 0;
  std::optional<std::int64_t> step_shown_;
  Stopwatch since_commit_, since_watches_;
};

}  // namespace opflow
