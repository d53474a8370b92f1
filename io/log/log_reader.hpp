// Reading and querying run logs, whether opflow or logpyle wrote them. See docs/logs.md.
#pragma once

#include <opflow/io/log/run_log.hpp>

namespace opflow {

/// By name. Those without a value are other Python objects, which are never loaded.
using LogConstants = std::map<std::string, std::optional<LogValue>>;

struct LoggedWarning {
  std::int64_t rank = 0;
  std::int64_t step = 0;
  std::string message;
};

/// What held before `step`, where a restart replaced it.
struct LoggedChange {
  std::int64_t step = 0;
  std::string name;
  /// If so, `before` is the description of a quantity, and otherwise the value of a constant.
  bool is_description = false;
  LogValue before;
};

/// The values of an expression.
struct LogSeries {
  std::string description;
  /// Empty if unknown.
  std::string unit;
  /// Steps, in order, and their values.
  std::vector<std::pair<std::int64_t, double>> data;
};

/// The log of one run, which may be under way. All failures are InputErrors.
class LogReader {
 public:
  /// "run.sqlite" also stands for the files of its run's ranks: "run-rank0.sqlite" and so on. A case's
  /// output folder stands for the log in it.
  explicit LogReader(const std::filesystem::path& file) : LogReader(std::vector{file}) {}
  /// A file for each rank, or one name as above.
  explicit LogReader(const std::vector<std::filesystem::path>& files);
  /// From the contents of a file.
  static LogReader from_bytes(std::string bytes);

  const std::vector<Quantity>& quantities() const { return quantities_; }
  /// The latest values. Where ranks differ, those of the first file.
  const LogConstants& constants() const { return constants_; }
  /// The values that held at a step.
  LogConstants constants_at(std::int64_t step) const;
  /// By step.
  const std::vector<LoggedChange>& changes() const { return changes_; }

  // These two read what the files hold at the time of the call.

  std::vector<LoggedWarning> warnings() const;
  /// Evaluates at the steps that all its quantities share, but for those where it divides by zero.
  /// A constant has the value that it had at each step.
  LogSeries query(const std::string& expression) const;

  struct Source;

 private:
  LogReader() = default;
  void add(Source source);
  void add_with_ranks(const std::filesystem::path& log);
  std::int64_t most_ranks() const;

  std::vector<std::shared_ptr<const Source>> sources_;
  std::vector<Quantity> quantities_;
  LogConstants constants_;
  std::vector<LoggedChange> changes_;
  /// From each of these steps on, the run had so many ranks.
  std::map<std::int64_t, std::int64_t> rank_counts_;
};

}  // namespace opflow
