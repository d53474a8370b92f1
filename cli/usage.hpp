// Mistakes on the command line.
#pragma once

#include <string>
#include <vector>

#include <opflow/core/base/error.hpp>

namespace opflow::cli {

/// What the parser had found when it met a word that it has no use for.
struct Usage {
  /// Empty if there is none.
  std::string command;
  /// That command's, without their dashes.
  std::vector<std::string> options;
  /// Whether --restart was given without a file.
  bool has_bare_restart = false;

  std::string help() const;
  InputError stray(const std::string& word) const;
};

}  // namespace opflow::cli
