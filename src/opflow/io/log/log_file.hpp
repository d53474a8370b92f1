// Constants and time series in an SQLite file of logpyle's schema, version 4.
#pragma once

#include <vector>

#include <opflow/io/log/database.hpp>
#include <opflow/io/log/pickle.hpp>
#include <opflow/io/log/run_log.hpp>

namespace opflow {

/// Why a log that has constants and quantities called `taken` cannot have a quantity called `name`.
/// Empty if it can.
std::string objection_to_name(const std::string& name, const std::vector<std::string>& taken);

/// Other programs may read the file at any time, and see what has been committed.
class LogFile {
 public:
  /// Creates the file and its folder. Throws an InputError if the file exists.
  explicit LogFile(const std::filesystem::path& path);

  void add_constant(const std::string& name, const PlainValue& value);
  /// Returns the number that record() takes: 0 for the first quantity, and so on.
  std::size_t add_quantity(const Quantity& quantity);
  /// At most once for a quantity and a step.
  void record(std::size_t quantity, std::int64_t step, double value);
  void commit();

 private:
  void begin();

  Database database_;
  std::vector<Statement> inserts_;
};

}  // namespace opflow
