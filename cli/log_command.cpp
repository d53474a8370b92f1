#include <algorithm>
#include <cerrno>
#include <fstream>

#include <fmt/core.h>

#include "log_command.hpp"
#include "log_formats.hpp"
#include "log_plot.hpp"

namespace opflow::cli {
namespace {

/// A missing log is still meant as one, and a file that happens to be named like a quantity is not.
bool names_a_log(const std::filesystem::path& word) {
  if (word.extension() == ".sqlite" || word.extension() == ".db") return true;
  std::error_code unknown;
  std::string header;
  if (std::filesystem::is_regular_file(word, unknown)) {
    header.resize(15);
    std::ifstream(word, std::ios::binary).read(header.data(), std::ssize(header));
  }
  return header == "SQLite format 3";
}

void keep_steps_of(LogSeries& dataset, const LogSeries& other) {
  std::erase_if(dataset.data, [&](const auto& row) {
    return !std::ranges::binary_search(other.data, row.first, {}, &std::pair<std::int64_t, double>::first);
  });
}

Answer answer(const LogReader& log, const std::string& expression,
              const std::optional<std::string>& against) {
  Answer answer{.value = {expression, log.query(expression)}};
  if (!against) return answer;
  answer.against = {*against, log.query(*against)};
  keep_steps_of(answer.value.dataset, answer.against->dataset);
  keep_steps_of(answer.against->dataset, answer.value.dataset);
  return answer;
}

void write_plot(const std::filesystem::path& path, const std::string& svg) {
  std::ofstream file(path);
  if (!(file << svg << std::flush))
    throw RunError(path.string(), "cannot write the plot: " + std::generic_category().message(errno),
                   "check the folder, its permissions and free space");
}

void check(const LogArguments& arguments, bool has_expression) {
  for (std::size_t i = 1; i + 1 < arguments.words.size(); ++i)
    if (const std::string& word = arguments.words[i]; !names_a_log(word))
      throw InputError(word, "this is no log, and only the last word can be an expression",
                       "put quotes around an expression that has spaces; --against takes a second one");
  if (arguments.csv && arguments.json)
    throw InputError("--csv", "standard output cannot be JSON too", "leave out one of --csv and --json");
  if (!has_expression && (arguments.plot || arguments.against))
    throw InputError(arguments.plot ? "--plot" : "--against", "there is no expression to show",
                     "put one after the files, such as t_step");
  if (arguments.plot && !arguments.plot->ends_with(".svg") && !arguments.plot->ends_with(".SVG"))
    throw InputError("--plot", fmt::format("'{}' is no name for an SVG file", *arguments.plot),
                     "end it with .svg");
}

}  // namespace

std::string show_log(const LogArguments& arguments) {
  const std::vector<std::string>& words = arguments.words;
  const bool has_expression = words.size() > 1 && !names_a_log(words.back());
  check(arguments, has_expression);
  const LogReader log(
      std::vector<std::filesystem::path>(words.begin(), words.end() - (has_expression ? 1 : 0)));
  const auto formatted = [&](const auto& result) {
    return arguments.json ? to_json(result) : arguments.csv ? to_csv(result) : to_text(result);
  };
  if (!has_expression) return formatted(log);

  const Answer found = answer(log, words.back(), arguments.against);
  if (!arguments.plot) return formatted(found);
  write_plot(*arguments.plot, to_svg(found, arguments.log_scale));
  return arguments.json || arguments.csv ? formatted(found) : "";
}

}  // namespace opflow::cli
