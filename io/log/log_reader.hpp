// Reading and querying run logs, whether opflow or logpyle wrote them. See docs/logs.md.
#pragma once

#include <opflow/io/log/run_log.hpp>

OPFLOW_BEGIN_API

/// A Python object of another type has no value. Such objects are never loaded.
using LogConstants = std::map<std::string, std::optional<LogValue>>;

struct LoggedWarning {
  std::int64_t rank = 0;
  std::int64_t step = 0;
  std::string message;
};

/// A value that a restart replaced at `step`.
struct LoggedChange {
  std::int64_t step = 0;
  std::string name;
  /// Whether `before` is a quantity's description and not a constant's value.
  bool is_description = false;
  LogValue before;
};

struct LogSeries {
  std::string description;
  /// Empty if unknown.
  std::string unit;
  /// Steps and their values, in order.
  std::vector<std::pair<std::int64_t, double>> data;
};

/// Reads a run's log. The run may be under way. All failures are InputErrors.
class LogReader {
 public:
  /// Takes a log or a case's output folder. "run.sqlite" also stands for the ranks' files "run-rank0.sqlite"
  /// and so on.
  explicit LogReader(const std::filesystem::path& file) : LogReader(std::vector{file}) {}
  /// Takes a file for each rank.
  explicit LogReader(const std::vector<std::filesystem::path>& files);

  const std::vector<Quantity>& quantities() const { return quantities_; }
  /// The latest values. Where ranks differ, they are those of the first file.
  const LogConstants& constants() const { return constants_; }
  LogConstants constants_at(std::int64_t step) const;
  const std::vector<LoggedChange>& changes() const { return changes_; }

  // These two read what the files hold at the time of the call.
  std::vector<LoggedWarning> warnings() const;
  /// Evaluates an expression of the quantities. It takes the steps that they share, but not those where it
  /// divides by zero. A constant has the value that it had at each step.
  LogSeries query(const std::string& expression) const;

  // For opflow's own use.
  struct OPFLOW_INTERNAL Source;
  OPFLOW_INTERNAL static LogReader from_bytes(std::string bytes);

 private:
  LogReader() = default;
  OPFLOW_INTERNAL void add(Source source);
  OPFLOW_INTERNAL void add_with_ranks(const std::filesystem::path& log);
  OPFLOW_INTERNAL std::int64_t most_ranks() const;

  std::vector<std::shared_ptr<const Source>> sources_;
  std::vector<Quantity> quantities_;
  LogConstants constants_;
  std::vector<LoggedChange> changes_;
  /// From each of these steps on, the run had so many ranks.
  std::map<std::int64_t, std::int64_t> rank_counts_;
};

OPFLOW_END_API
