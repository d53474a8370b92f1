// The contents of a log, and the answer to a query, as a table, CSV or JSON.
#pragma once

#include <opflow/io/log/log_reader.hpp>

namespace opflow::cli {

struct Column {
  std::string expression;
  LogSeries dataset;

  /// "Simulated time [s]"
  std::string label() const;
};

/// Both columns have the same steps.
struct Answer {
  Column value;
  std::optional<Column> against;
};

std::string to_text(const Answer& answer);
std::string to_csv(const Answer& answer);
std::string to_json(const Answer& answer);

std::string to_text(const LogReader& log);
std::string to_csv(const LogReader& log);
std::string to_json(const LogReader& log);

/// One line of valid UTF-8 that cannot steer a terminal, cut to `width` characters.
std::string printable(const std::string& text, std::size_t width);

}  // namespace opflow::cli
