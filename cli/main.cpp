// The command line: arguments in, an exit status out.
#include <algorithm>
#include <cstdio>
#include <iostream>
#include <sstream>
#include <thread>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>

#include <opflow/core/base/consensus.hpp>
#include <opflow/core/base/launcher.hpp>
#include <opflow/core/base/version.hpp>

#include "json.hpp"
#include "log_command.hpp"
#include "sample_command.hpp"
#include "text.hpp"
#include "usage.hpp"

namespace opflow::cli {
namespace {

enum ExitStatus { kDone = 0, kRunFailed = 1, kWrongInput = 2, kStoppedBySignal = 128 };

/// What the command line asks for.
struct Job {
  std::function<void()> work;
  /// If not, rank 0 does it alone.
  bool is_collective = true;
  int status = kDone;
};

void print(const std::string& text) {
  std::cout << text << std::flush;
  if (!std::cout) throw RunError("", "cannot write to standard output", "check the free space where it goes");
}

template <class Result>
void print(const Result& result, const Arguments& arguments) {
  if (arguments.ranks.rank() == 0) print(arguments.json ? to_json(result) : to_text(result));
}

void add_json(CLI::App& command, Arguments& arguments) {
  command.add_flag_callback("--json", [&] { arguments.json = true; }, "Print one JSON object");
}

void add_device(CLI::App& command, Arguments& arguments) {
  const auto choose = [&](const std::string& choice) {
    if (arguments.device) throw InputError("--device", "it is given twice", "remove one of them");
    arguments.device = choice;
  };
  command
      .add_option_function<std::string>(
          "--device", choose,
          "host, cpu, gpu, a number or part of a name; the default is $OPFLOW_DEVICE, or the best")
      ->type_name("DEVICE");
}

CLI::App& add_case_command(CLI::App& app, const std::string& name, const std::string& help,
                           Arguments& arguments) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.add_option("CASE", arguments.file, "A case file in TOML")->required()->type_name("");
  command.add_option("--set", arguments.overrides, "Override a key of the case; may be repeated")
      ->allow_extra_args(false)
      ->type_name("KEY=VALUE");
  add_device(command, arguments);
  add_json(command, arguments);
  return command;
}

void on_choosing(CLI::App& command, Job& job, const Job& chosen) {
  command.callback([&job, chosen] { job = chosen; });
}

void add_log_command(CLI::App& app, Arguments& arguments, Job& job) {
  const auto log = std::make_shared<LogArguments>();
  CLI::App& command =
      *app.add_subcommand("log", "List what a run's log holds, or evaluate expressions over it");
  command.add_option("FILE", log->words, "An output folder, a log, or a log for each rank")
      ->required()
      ->type_name("");
  // FILE takes all words. With EXPR still open, CLI11 also gives it those after "--".
  command.add_option("EXPR",
                     "One or more, such as 'dt / t_step.max'; put -- before one that starts with a sign");
  command.add_option("--against", log->against, "Show them as functions of this, such as t_sim")
      ->type_name("EXPR");
  command.add_option("--from", log->from, "Start at this simulated time")->type_name("TIME");
  command.add_option("--to", log->to, "End at this simulated time")->type_name("TIME");
  command.add_flag("--mean", log->mean, "Print the mean over time, the deviation from it, and the extremes");
  command.add_flag("--frequency", log->frequency, "Print the dominant frequency and its amplitude");
  command.add_flag("--csv", log->csv, "Print comma-separated values");
  CLI::Option* plot = command.add_option("--plot", log->plot, "Draw them")->type_name("FILE.svg");
  command.add_flag("--log-scale", log->log_scale, "Draw them on a logarithmic axis")->needs(plot);
  add_json(command, arguments);
  const auto show = [log, &arguments] {
    log->json = arguments.json;
    print(show_log(*log));
  };
  on_choosing(command, job, {show, /*is_collective=*/false});
}

void add_sample_command(CLI::App& app, Arguments& arguments, Job& job) {
  const auto wanted = std::make_shared<SampleArguments>();
  CLI::App& command =
      add_case_command(app, "sample", "Evaluate an expression at points, from a checkpoint", arguments);
  command.add_option("EXPR", wanted->expression, "It may use the case's names")->required()->type_name("");
  command
      .add_option("--checkpoint", wanted->checkpoint,
                  "A checkpoint or a folder; the default is the case's newest")
      ->type_name("FILE");
  CLI::Option* file =
      command.add_option("--points", wanted->file, "A file with a row for each point")->type_name("FILE");
  CLI::Option* at = command.add_option("--at", wanted->points, "A point; may be repeated")
                        ->allow_extra_args(false)
                        ->type_name("X,Y")
                        ->excludes(file);
  CLI::Option* from =
      command.add_option("--from", wanted->from, "The start of a line")->type_name("X,Y")->excludes(file, at);
  from->needs(command.add_option("--to", wanted->to, "Its end")->type_name("X,Y")->needs(from));
  command.add_option("--count", wanted->count, "Its points; the default is 101")
      ->type_name("N")
      ->check(CLI::Range(2, 1'000'000).description(""))
      ->needs(from);
  const auto show = [wanted, &arguments] {
    const std::string text = show_samples(arguments, *wanted);
    if (arguments.ranks.rank() == 0) print(text);
  };
  on_choosing(command, job, {show});
}

void add_gradient_command(CLI::App& app, Arguments& arguments, Job& job) {
  CLI::App& command = add_case_command(
      app, "gradient", "Take the gradient that a case's [gradient] table asks for", arguments);
  command.add_flag("--check", arguments.check, "Compare it with changes of the objective, by a Taylor test");
  command.add_flag("--overwrite", arguments.overwrite, "Replace an earlier gradient's files");
  const auto take_and_print = [&] {
    const GradientRun run = take_gradient(arguments);
    print(run, arguments);
    for (const TaylorTest& test : run.tests)
      if (!test.passed)
        throw RunError("--check", fmt::format("the gradient by '{}' fails the Taylor test", test.control),
                       "look for a jump that the control moves, as in where() or a limiter, and "
                       "for a loose tolerance of a solver");
  };
  on_choosing(command, job, {take_and_print});
}

void add_commands(CLI::App& app, Arguments& arguments, Job& job) {
  CLI::App& running =
      add_case_command(app, "run", "Step a case to its end, or solve a steady one", arguments);
  running.add_flag("--overwrite", arguments.overwrite, "Replace an earlier run's output");
  // It takes no further word, so that the case may follow it.
  running
      .add_option_function<std::string>(
          "--restart", [&](const std::string& file) { arguments.restart = file; },
          "Continue from the newest checkpoint; --restart=FILE names another")
      ->expected(0, 0)
      ->type_name("");
  running.add_flag("--profile", arguments.profile, "Time each instruction, and write a trace");
  running
      .add_option("--watch", arguments.watches, "Show an expression of the log's quantities; may be repeated")
      ->allow_extra_args(false)
      ->type_name("EXPR");
  const auto run_and_print = [&] {
    const RunSummary summary = run(arguments);
    print(summary, arguments);
    if (summary.signal != 0) job.status = kStoppedBySignal + summary.signal;
  };
  on_choosing(running, job, {run_and_print});

  add_gradient_command(app, arguments, job);

  CLI::App& explaining = add_case_command(app, "explain", "Show what a case is compiled to", arguments);
  CLI::Option* dot = explaining.add_flag("--dot", arguments.dot, "Print the dataflow graph for Graphviz");
  explaining.add_flag("--source", arguments.source, "Print the generated kernels")->excludes(dot);
  on_choosing(explaining, job, {[&] { print(explain(arguments), arguments); }});

  CLI::App& mesh = *app.add_subcommand("mesh", "Describe a mesh");
  mesh.add_option("FILE", arguments.file, "A mesh file")->required()->type_name("");
  add_json(mesh, arguments);
  on_choosing(mesh, job, {[&] { print(read_mesh(arguments.file), arguments); }, /*is_collective=*/false});

  add_log_command(app, arguments, job);
  add_sample_command(app, arguments, job);

  CLI::App& devices = *app.add_subcommand("devices", "List the devices, best first");
  add_device(devices, arguments);
  add_json(devices, arguments);
  on_choosing(devices, job, {[&] { print(list_devices(arguments), arguments); }});
}

Usage usage_of(const CLI::App& app, const Arguments& arguments) {
  if (app.get_subcommands().empty()) return {};
  const CLI::App& command = *app.get_subcommands().front();
  Usage usage{.command = command.get_name(), .has_bare_restart = arguments.restart == ""};
  for (const CLI::Option* option : command.get_options())
    std::ranges::copy(option->get_lnames(), std::back_inserter(usage.options));
  return usage;
}

/// An unset shell variable leaves "--overwrite=", which CLI11 would take for "--overwrite".
void refuse_empty_values(std::span<char* const> words) {
  for (const std::string_view word : words) {
    if (word == "--") return;
    if (word.starts_with("--") && word.find('=') == word.size() - 1)
      throw InputError(word, "nothing follows the equals sign",
                       "give a value, or remove the sign; a shell variable may be unset");
  }
}

/// The words in the reverse order that CLI11 takes, without the program. A case may follow --restart, but no
/// case is a folder or a checkpoint, so one of those is the option's value.
std::vector<std::string> words_to_parse(std::span<char* const> given) {
  std::vector<std::string> words;
  for (const std::string word : given.subspan(1)) {
    std::error_code absent;
    const bool is_value = !words.empty() && words.back() == "--restart" &&
                          (word.ends_with(".h5") || std::filesystem::is_directory(word, absent));
    is_value ? words.back() += "=" + word : words.emplace_back(word);
  }
  std::ranges::reverse(words);
  return words;
}

void parse_command_line(int argc, char** argv, Arguments& arguments, Job& job) {
  refuse_empty_values({argv, argv + argc});
  CLI::App app("Solves PDEs with the discontinuous Galerkin method, on GPUs and CPUs.", "opflow");
  app.set_version_flag("--version", "opflow " + std::string(version()));
  app.require_subcommand(0, 1);
  add_device(app, arguments);
  add_json(app, arguments);
  add_commands(app, arguments, job);
  try {
    app.parse(words_to_parse({argv, argv + argc}));
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A command");
  } catch (const CLI::Success& help_or_version) {
    std::ostringstream text;
    app.exit(help_or_version, text);
    job = {[text = text.str()] { print(text); }, /*is_collective=*/false};
  } catch (const CLI::ParseError& error) {
    const Usage usage = usage_of(app, arguments);
    // A stray word explains most else, such as a missing command.
    for (const std::string& word : app.remaining(/*recurse=*/true))
      if (word != "--") throw usage.stray(word);
    throw InputError("", error.what(), usage.help());
  }
}

/// A sweep that gives each rank its own case or parameters would otherwise pass for one run, and mix them.
void require_one_command(std::span<char* const> words, const Communicator& ranks) {
  std::string common;
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (const std::string word = words[i]; word == "--device")
      ++i;
    else if (!word.starts_with("--device="))
      common += word + '\0';
  }
  if (const std::optional<int> other = first_to_differ(ranks, common))
    throw InputError(
        "", fmt::format("ranks 0 and {} have different command lines, but all ranks work on one run", *other),
        "only --device may differ; start separate runs with a launcher each, or without one");
}

/// Processes that cannot join up all fail alike, and none can tell the others that it has said so. The first
/// fails at once and the launcher then ends the rest, which speak only if it does not.
Communicator join_ranks() {
  try {
    return world_if_several();
  } catch (const InputError&) {
    if (is_later_rank()) std::this_thread::sleep_for(std::chrono::seconds(5));
    throw;
  }
}

int dispatch(int argc, char** argv, const Communicator& ranks) {
  Arguments arguments{.ranks = ranks};
  Job job;
  ranks.agree([&] { parse_command_line(argc, argv, arguments, job); });
  require_one_command({argv, argv + argc}, ranks);
  if (job.is_collective)
    ranks.guard(job.work);
  else if (ranks.rank() == 0)
    job.work();
  return job.status;
}

}  // namespace
}  // namespace opflow::cli

int main(int argc, char** argv) {
  using namespace opflow::cli;
  opflow::Communicator ranks;
  // All ranks end with the same error, so one of them says it.
  const auto report = [&](const char* message, ExitStatus status) {
    if (ranks.rank() == 0) std::fprintf(stderr, "error: %s\n", message);
    return status;
  };
  try {
    ranks = join_ranks();
    return dispatch(argc, argv, ranks);
  } catch (const opflow::InputError& error) {
    return report(error.what(), kWrongInput);
  } catch (const std::bad_alloc&) {
    return report("out of memory\n  hint: use fewer elements, a lower order or float32", kRunFailed);
  } catch (const std::exception& error) {
    return report(error.what(), kRunFailed);
  }
}
