// opflow log: lists what a run's log holds, or evaluates an expression over it.
#pragma once

#include <opflow/io/log/log_reader.hpp>

namespace opflow::cli {

struct LogArguments {
  /// Files, and perhaps an expression after them.
  std::vector<std::string> words;
  /// A second expression, to show the first as a function of.
  std::optional<std::string> against;
  std::optional<std::string> plot;
  bool log_scale = false;
  bool csv = false;
  bool json = false;
};

/// What goes to standard output.
std::string show_log(const LogArguments& arguments);

}  // namespace opflow::cli
