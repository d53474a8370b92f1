#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/wording.hpp>

#include "usage.hpp"

namespace opflow::cli {
namespace {

/// Without the dashes, which would make any two options look alike, and without a value.
std::string option_name(const std::string& word) {
  const std::size_t start = std::min(word.find_first_not_of('-'), word.size());
  return word.substr(start, word.find('=') - start);
}

}  // namespace

std::string Usage::help() const {
  return command.empty()
             ? "the commands are run, gradient, explain, mesh, log, sample and devices; see 'opflow --help'"
             : fmt::format("see 'opflow {} --help'", command);
}

InputError Usage::stray(const std::string& word) const {
  const auto error = [&](std::string_view cause, std::string_view fix) {
    return InputError(word, cause, fix);
  };
  if (word.starts_with('-')) {
    const std::string name = option_name(word);
    if (command.empty() || std::ranges::count(options, name) > 0)
      return error("no such option comes before a command", help());
    return error(fmt::format("'opflow {}' has no such option", command), suggest(name, options));
  }
  if (command.empty())
    return error("there is no such command", word.ends_with(".toml")
                                                 ? fmt::format("to run a case, write 'opflow run {}'", word)
                                                 : help());
  if (has_bare_restart)
    return error("there is one file too many, and the word after --restart is no folder or .h5 file",
                 "check its name, or write --restart=FILE");
  return error(fmt::format("'opflow {}' has no use for this word", command),
               "put quotes around an argument that has spaces, or " + help());
}

}  // namespace opflow::cli
