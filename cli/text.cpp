#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <utility>

#include <fmt/ranges.h>

#include <opflow/core/base/wording.hpp>

#include "text.hpp"

namespace opflow::cli {
namespace {

std::string with_separators(std::int64_t number) {
  std::string digits = std::to_string(number);
  for (auto i = std::ssize(digits) - 3; i > 0; i -= 3) digits.insert(i, ",");
  return digits;
}

std::string count(std::int64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", with_separators(number), noun, number == 1 ? "" : "s");
}

std::string bytes(std::int64_t number) { return size_text(static_cast<double>(number)); }

std::string row(std::string_view label, std::string_view value) {
  return fmt::format("{:<11} {}\n", label, value);
}

std::string section(std::string_view title, const std::string& body) {
  return fmt::format("{}\n{}\n{}{}\n", title, std::string(title.size(), '-'), body,
                     body.ends_with('\n') ? "" : "\n");
}

std::string field_table(const Measurements& measured) {
  std::string table = row("field", measured.error.empty() ? " norm" : fmt::format("{:<18} error", " norm"));
  for (const auto& [name, norm] : measured.norm) {
    const auto error = std::ranges::find(measured.error, name, &Measurements::Figures::value_type::first);
    const bool known = error != measured.error.end();
    table += row(
        name, known ? fmt::format("{:< 18.10e} {:.4e}", norm, error->second) : fmt::format("{: .10e}", norm));
  }
  return table;
}

std::string seconds_row(const RunSummary& run, std::string_view work) {
  return row("seconds", fmt::format("{:.2f} set-up, {:.2f} compiling, {:.2f} {}", run.setup_seconds,
                                    run.statistics.compile_seconds, run.report.seconds, work));
}

std::string stepping_rows(const RunSummary& run) {
  std::string text = row("reached", fmt::format("t = {:.10g} in {}", run.time, count(run.steps, "step")));
  if (run.first_step() > 0)
    text += row("restart", fmt::format("from step {}{}", with_separators(run.first_step()),
                                       run.report.steps == 0 ? ", which leaves nothing to do" : ""));
  if (const RunReport& report = run.report; report.capturing_steps > 0)
    text += row("shocks", fmt::format("captured in {}, between t = {:.4g} and {:.4g}",
                                      count(report.capturing_steps, "step"), report.capturing_from,
                                      report.capturing_until));
  if (run.report.solver_iterations > 0)
    text += row("solver", count(run.report.solver_iterations, "iteration"));
  text += seconds_row(run, "stepping");
  if (run.report.steps > 0)
    text += row("speed", fmt::format("{:.3g} GDOF/s with {} a step", run.gdofs_per_second(),
                                     count(run.report.kernels_per_step, "kernel")));
  return text;
}

std::string solver_text(const SolveReport& report) {
  const std::string linear =
      report.preconditioner == "none" ? report.solver : report.solver + " with " + report.preconditioner;
  return report.newton_steps == 0
             ? linear
             : fmt::format("{}, in {}", linear, count(report.newton_steps, "Newton step"));
}

std::string solving_rows(const RunSummary& run) {
  const std::string reached = run.eigenvalues.empty()
                                  ? fmt::format("a residual of {:.2e}", run.solve->residuals.back())
                                  : count(std::ssize(run.eigenvalues), "eigenvalue");
  return row("reached", fmt::format("{} in {}", reached, count(run.solve->iterations, "iteration"))) +
         row("solver", solver_text(*run.solve)) + seconds_row(run, "solving");
}

std::string eigenvalue_table(const std::vector<std::complex<double>>& eigenvalues) {
  std::string table = row("mode", fmt::format("{:<18} {}", " real part", " imaginary part"));
  for (std::size_t k = 0; k < eigenvalues.size(); ++k)
    table += row(std::to_string(k),
                 fmt::format("{:< 18.10e} {: .10e}", eigenvalues[k].real(), eigenvalues[k].imag()));
  return table;
}

std::string ranks_row(std::span<const std::int64_t> elements) {
  const auto [least, most] = std::ranges::minmax(elements);
  return row("ranks",
             fmt::format("{}, each with {}{}", with_separators(std::ssize(elements)),
                         least == most ? "" : with_separators(least) + " to ", count(most, "element")));
}

/// Labels with their values.
using Rows = std::vector<std::pair<std::string_view, std::string>>;

std::string aligned(const Rows& rows) {
  std::size_t width = 0;
  for (const auto& [label, value] : rows) width = std::max(width, label.size());
  std::string text;
  for (const auto& [label, value] : rows) text += row(fmt::format("{:<{}}", label, width), value);
  return text;
}

void add_groups(std::string_view label, const std::vector<Group>& groups, std::string_view member,
                Rows& rows) {
  for (const Group& group : groups)
    rows.emplace_back(std::exchange(label, ""),
                      fmt::format("{}: {}", group.name, count(std::ssize(group.members), member)));
}

std::int64_t unnamed_boundary_faces(const Mesh& mesh) {
  std::vector<bool> named(mesh.element_count() * mesh.faces_per_element());
  for (const Group& group : mesh.boundaries())
    for (const std::int64_t face : group.members) named[face] = true;
  std::int64_t faces = 0;
  for (std::int64_t face = 0; face < std::ssize(named); ++face)
    if (!named[face] && mesh.is_boundary(face)) ++faces;
  return faces;
}

void add_seams(const Mesh& mesh, Rows& rows) {
  std::string_view label = "seams";
  for (const Seam& seam : mesh.seams())
    rows.emplace_back(std::exchange(label, ""),
                      fmt::format("{} at ({:.6g})",
                                  seam.cause == Seam::Cause::Periodic ? "unpaired periodic faces"
                                                                      : "doubled or hanging nodes",
                                  fmt::join(std::span(seam.place).first(mesh.dimension()), ", ")));
}

std::string for_shell(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("+,-./:=_").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  return quoted + "'";
}

}  // namespace

std::string to_text(const RunSummary& run) {
  const bool is_parallel = run.elements_by_rank.size() > 1;
  std::string text = row("device", run.device);
  text += row("size", fmt::format("{} of order {}, {}", count(run.elements, "element"), run.order,
                                  count(run.dofs, "unknown")));
  if (is_parallel) text += ranks_row(run.elements_by_rank);
  text += run.solve ? solving_rows(run) : stepping_rows(run);
  text += row("memory", bytes(run.statistics.peak_device_bytes) +
                            (is_parallel ? " on a rank's device at most" : " on the device at most"));
  if (run.output) text += row("output", run.output->string());

  text +=
      "\n" + (run.eigenvalues.empty() ? field_table(run.measurements) : eigenvalue_table(run.eigenvalues));
  if (!run.measurements.monitor.empty()) text += "\n" + row("monitor", " value");
  for (const auto& [name, value] : run.measurements.monitor)
    text += row(name, fmt::format("{: .10e}", value));
  return run.profile ? text + "\n" + to_text(*run.profile) : text;
}

std::string to_text(const GradientRun& run) {
  const Statistics statistics = run.dg.statistics();
  std::string text = row("device", run.dg.device().name());
  if (run.forward.steps > 0) {
    text += row("steps", fmt::format("{}, and {} repeated", with_separators(run.forward.steps),
                                     with_separators(run.backward.repeated_steps)));
    text += row("memory", fmt::format("{} on the device at most, with {} of saved states",
                                      bytes(statistics.peak_device_bytes), bytes(run.backward.saved_bytes)));
  }
  text += row("seconds", fmt::format("{:.2f} compiling, {:.2f} forward, {:.2f} backward",
                                     statistics.compile_seconds, run.forward.seconds, run.backward.seconds));
  if (run.folder) text += row("output", run.folder->string());
  text += "\n" + row("objective", fmt::format("{: .10e}", run.objective));
  text += "\n" + row("control", " gradient, or its norm");
  for (const auto& [name, value] : run.gradient) text += row(name, fmt::format("{: .10e}", value));

  if (!run.tests.empty())
    text += "\n" + row("check", "verdict  order  remainders, at steps of 1e-2, 1e-3, ...");
  for (const TaylorTest& test : run.tests)
    text += row(test.control, fmt::format("{:<8} {:<6} {:.1e}",
                                          test.is_at_kink ? "kink"
                                          : test.passed   ? "passed"
                                                          : "FAILED",
                                          test.order ? fmt::format("{:.2f}", *test.order) : "none",
                                          fmt::join(test.remainders, " ")));
  return text;
}

std::string how_to_continue(const RunSummary& run, const Arguments& arguments) {
  const std::string stop = fmt::format("{} stopped the run at step {}, t = {:.10g}",
                                       run.signal == SIGINT ? "SIGINT" : "SIGTERM", run.steps, run.time);
  if (!run.output) return stop + "; without output.directory there is no checkpoint to continue from\n";
  std::string command = "opflow run " + for_shell(arguments.file);
  for (const std::string& assignment : arguments.overrides) command += " --set " + for_shell(assignment);
  for (const std::string& watch : arguments.watches) command += " --watch " + for_shell(watch);
  if (arguments.device) command += " --device " + for_shell(*arguments.device);
  return fmt::format("{}; continue from its checkpoint{} with\n  {} --restart\n", stop,
                     arguments.ranks.size() > 1 ? ", on any number of ranks," : "", command);
}

std::string to_text(const StepLimit& limit) {
  if (std::isinf(limit.step)) return "stable at any length, from the initial state\n";
  return fmt::format("stable up to {:.3g} from the initial state; the limit is set by {}\n", limit.step,
                     limit.cause);
}

std::string to_text(const ExplainSummary& summary) {
  const Explanation& step = summary.explanation;
  if (summary.dot) return step.dot;
  if (summary.source) return step.source;
  return section("Types", step.types) + section("Instructions", step.instructions) +
         section("Schedule", step.schedule) +
         (summary.limit ? section("Step", to_text(*summary.limit)) : "") +
         fmt::format("{} {}; peak memory {}{}\n", count(step.kernels, "kernel"),
                     summary.steady ? "for the rates" : "a step", bytes(step.peak_bytes),
                     summary.ranks > 1 ? fmt::format(" on rank 0 of {}", summary.ranks) : "");
}

std::string to_text(const Mesh& mesh) {
  constexpr std::array kMeasures{"length", "area", "volume"};
  Rows rows{{"dimension", std::to_string(mesh.dimension())}};
  for (const ShapeCount& shape : mesh.elements_by_shape())
    rows.emplace_back(shape.plural, with_separators(shape.count));
  if (mesh.geometric_order() > 1)
    rows.emplace_back("curved", fmt::format("at order {}", mesh.geometric_order()));
  // Straight edges do not make an element affine, unless it is a simplex.
  if (mesh.affine_count() + mesh.curved_count() < mesh.element_count())
    rows.emplace_back("affine", fmt::format("{} of {}", with_separators(mesh.affine_count()),
                                            count(mesh.element_count(), "element")));
  rows.emplace_back(kMeasures.at(mesh.dimension() - 1), fmt::format("{:.10g}", mesh.measure()));
  add_groups("boundaries", mesh.boundaries(), "face", rows);
  if (const std::int64_t faces = unnamed_boundary_faces(mesh); faces > 0)
    rows.emplace_back("unnamed", count(faces, "boundary face") + ", for boundary.default to cover");
  add_groups("interfaces", mesh.interfaces(), "face", rows);
  add_seams(mesh, rows);
  if (mesh.periodic_pairs() > 0)
    rows.emplace_back("periodic", count(mesh.periodic_pairs(), "pair") + " of faces");
  add_groups("regions", mesh.regions(), "element", rows);
  return aligned(rows);
}

std::string to_text(const DeviceList& list) {
  std::string text;
  for (std::size_t i = 0; i < list.devices.size(); ++i) {
    const Device& device = list.devices[i];
    text += fmt::format("{}  {:<4}  {}{}\n", i, to_string(device.kind()), device.name(),
                        device == list.chosen ? "  (default)" : "");
  }
  for (std::size_t rank = 0; rank < list.seats.size(); ++rank) {
    const auto& [machine, device, number] = list.seats[rank];
    text += fmt::format("{}rank {} on {} takes device {}: {}\n", rank == 0 ? "\n" : "", rank, machine.data(),
                        number, device.data());
  }
  return text;
}

}  // namespace opflow::cli
