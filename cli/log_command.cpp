#include <algorithm>
#include <cerrno>
#include <cmath>
#include <fstream>

#include <fmt/core.h>

#include "log_command.hpp"
#include "log_formats.hpp"
#include "log_plot.hpp"
#include "log_signal.hpp"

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

/// The simulated time at each step that has one.
std::map<std::int64_t, double> times_in(const LogReader& log) {
  const LogSeries times = log.query("t_sim");
  return {times.data.begin(), times.data.end()};
}

/// Either may be infinite.
std::pair<double, double> range_of(const LogArguments& arguments) {
  return {arguments.from.value_or(-HUGE_VAL), arguments.to.value_or(HUGE_VAL)};
}

[[noreturn]] void refuse_range(const std::map<std::int64_t, double>& times, const std::string& expression) {
  throw InputError(fmt::format("'{}'", expression), "it has too few values in this range of time",
                   times.empty() ? "let the run take some steps"
                                 : fmt::format("the log goes from t = {:g} to {:g}", times.begin()->second,
                                               times.rbegin()->second));
}

Answer answer(const LogReader& log, std::span<const std::string> expressions, const LogArguments& arguments) {
  Answer answer;
  for (const std::string& expression : expressions)
    answer.values.push_back({expression, log.query(expression)});
  if (arguments.from || arguments.to) {
    constexpr double kRounding = 1e-9;  // A sum of steps may just miss the time that it was meant to be.
    const std::map<std::int64_t, double> times = times_in(log);
    const auto is_outside = [&, range = range_of(arguments)](const auto& row) {
      const double time = times.contains(row.first) ? times.at(row.first) : NAN,
                   slack = kRounding * std::abs(time);
      return !(time + slack >= range.first && time - slack <= range.second);
    };
    for (Column& column : answer.values) std::erase_if(column.dataset.data, is_outside);
    if (answer.steps().empty()) refuse_range(times, expressions.front());
  }
  if (!arguments.against) return answer;
  answer.against = {*arguments.against, log.query(*arguments.against)};
  for (Column& column : answer.values)
    std::erase_if(column.dataset.data, [&](const auto& row) { return !answer.against->at(row.first); });
  const std::vector<std::int64_t> steps = answer.steps();
  std::erase_if(answer.against->dataset.data,
                [&](const auto& row) { return !std::ranges::binary_search(steps, row.first); });
  return answer;
}

std::vector<Summary> summaries(const LogReader& log, std::span<const std::string> expressions,
                               const LogArguments& arguments) {
  const std::map<std::int64_t, double> times = times_in(log);
  std::vector<Summary> all;
  for (const std::string& expression : expressions) {
    Signal signal;
    for (const auto& [step, value] : log.query(expression).data)
      if (times.contains(step)) signal.push_back({times.at(step), value});
    signal = between(signal, range_of(arguments).first, range_of(arguments).second);
    if (signal.size() < 2) refuse_range(times, expression);
    Summary& summary =
        all.emplace_back(Summary{expression, {{"from", signal.front().time}, {"to", signal.back().time}}});
    if (arguments.mean) {
      const Moments found = moments(signal);
      summary.figures.insert(
          summary.figures.end(),
          {{"mean", found.mean}, {"deviation", found.deviation}, {"min", found.least}, {"max", found.most}});
    }
    if (arguments.frequency) {
      const Tone tone = dominant_tone(signal).value_or(Tone{NAN, NAN});
      summary.figures.insert(summary.figures.end(),
                             {{"frequency", tone.frequency}, {"amplitude", tone.amplitude}});
      if (std::isnan(tone.frequency))
        log_warning(fmt::format("'{}' has no frequency of which this range holds two periods", expression));
    }
  }
  return all;
}

void write_plot(const std::filesystem::path& path, const std::string& svg) {
  std::ofstream file(path);
  if (!(file << svg << std::flush))
    throw RunError(path.string(), "cannot write the plot: " + std::generic_category().message(errno),
                   "check the folder, its permissions and free space");
}

void check(const LogArguments& arguments, std::span<const std::string> expressions) {
  for (const std::string& word : expressions) {
    if (names_a_log(word))
      throw InputError(word, "this log comes after an expression", "put the files first");
    if (expressions.size() > 1 && word.find_first_not_of("+-*/^%<>=!") == std::string::npos)
      throw InputError(word, "this word is no expression by itself",
                       "put quotes around an expression that has spaces");
  }
  if (const auto [from, to] = range_of(arguments); !(from < to))
    throw InputError("--from", "the range of time is empty", "give a number below that of --to");
  if (arguments.csv && arguments.json)
    throw InputError("--csv", "standard output cannot be JSON too", "leave out one of --csv and --json");
  for (const auto& [option, is_given] : {std::pair("--plot", arguments.plot.has_value()),
                                         {"--against", arguments.against.has_value()},
                                         {"--from", arguments.from.has_value()},
                                         {"--to", arguments.to.has_value()},
                                         {"--mean", arguments.mean},
                                         {"--frequency", arguments.frequency}})
    if (is_given && expressions.empty())
      throw InputError(option, "there is no expression to show", "put one after the files, such as t_step");
  if (arguments.against && !arguments.plot && (arguments.mean || arguments.frequency))
    throw InputError("--against", "means and frequencies are always over the simulated time", "leave it out");
  if (arguments.plot && !arguments.plot->ends_with(".svg") && !arguments.plot->ends_with(".SVG"))
    throw InputError("--plot", fmt::format("'{}' is no name for an SVG file", *arguments.plot),
                     "end it with .svg");
}

}  // namespace

std::string show_log(const LogArguments& arguments) {
  const std::vector<std::string>& words = arguments.words;
  const auto files_end = std::find_if_not(words.begin() + 1, words.end(), names_a_log);
  const std::span expressions(files_end, words.end());
  check(arguments, expressions);
  const LogReader log(std::vector<std::filesystem::path>(words.begin(), files_end));
  const auto formatted = [&](const auto& result) {
    return arguments.json ? to_json(result) : arguments.csv ? to_csv(result) : to_text(result);
  };
  if (expressions.empty()) return formatted(log);

  if (arguments.plot)
    write_plot(*arguments.plot, to_svg(answer(log, expressions, arguments), arguments.log_scale));
  if (arguments.mean || arguments.frequency) return formatted(summaries(log, expressions, arguments));
  return !arguments.plot || arguments.json || arguments.csv ? formatted(answer(log, expressions, arguments))
                                                            : "";
}

}  // namespace opflow::cli
