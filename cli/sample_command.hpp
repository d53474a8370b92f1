// opflow sample: an expression's values at points, from a checkpoint.
#pragma once

#include "commands.hpp"

namespace opflow::cli {

struct SampleArguments {
  std::string expression;
  /// Empty for the newest.
  std::string checkpoint;
  // The points: from a file, one by one, or along a line.
  std::optional<std::string> file;
  std::vector<std::string> points;
  std::optional<std::string> from;
  std::string to;
  int count = 101;
};

/// Collective. What goes to standard output.
std::string show_samples(const Arguments& arguments, const SampleArguments& wanted);

}  // namespace opflow::cli
