// The contents of a log, and the answer to a query, as a table, CSV or JSON.
#pragma once

#include <opflow/io/log/log_reader.hpp>

namespace opflow::cli {

struct Column {
  std::string expression;
  LogSeries dataset;

  /// "Simulated time [s]"
  std::string label() const;
  std::optional<double> at(std::int64_t step) const;
};

struct Answer {
  std::vector<Column> values;
  /// Has just the steps().
  std::optional<Column> against;

  /// Those at which any column has a value.
  std::vector<std::int64_t> steps() const;
};

/// Numbers that sum up an expression, by name. All in a list have the same names.
struct Summary {
  std::string expression;
  std::vector<std::pair<std::string, double>> figures;
};

std::string to_text(const Answer& answer);
std::string to_csv(const Answer& answer);
std::string to_json(const Answer& answer);

std::string to_text(const std::vector<Summary>& summaries);
std::string to_csv(const std::vector<Summary>& summaries);
std::string to_json(const std::vector<Summary>& summaries);

std::string to_text(const LogReader& log);
std::string to_csv(const LogReader& log);
std::string to_json(const LogReader& log);

/// Text that stays text in a spreadsheet.
std::string csv_cell(const std::string& cell);

/// One line of valid UTF-8 that cannot steer a terminal, cut to `width` characters.
std::string printable(const std::string& text, std::size_t width);

}  // namespace opflow::cli
