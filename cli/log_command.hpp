// opflow log: lists what a run's log holds, or evaluates expressions over it.
#pragma once

#include <opflow/io/log/log_reader.hpp>

namespace opflow::cli {

struct LogArguments {
  /// Files, and perhaps expressions after them.
  std::vector<std::string> words;
  /// An expression to show the others as functions of.
  std::optional<std::string> against;
  std::optional<std::string> plot;
  /// The range of simulated time.
  std::optional<double> from, to;
  // These sum up each expression, in place of its values.
  bool mean = false;
  bool frequency = false;
  bool log_scale = false;
  bool csv = false;
  bool json = false;
};

/// What goes to standard output.
std::string show_log(const LogArguments& arguments);

}  // namespace opflow::cli
