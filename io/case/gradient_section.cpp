#include <opflow/io/case/gradient_section.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <fmt/ranges.h>

#include <opflow/core/base/mapped.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/base/root.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/io/case/case_scope.hpp>
#include <opflow/io/checkpoint/hdf5.hpp>
#include <opflow/io/checkpoint/reader.hpp>
#include <opflow/io/grid/stored_array.hpp>
#include <opflow/solver/sampling.hpp>

namespace opflow {
namespace {

constexpr std::array kObjectiveKeys{"objective", "running"};
constexpr std::string_view kWhatIsObserved =
    "give a file with the datasets time, points and values, as receivers write it";
/// Relative. Times and points may have been saved in float32.
constexpr double kSingleRounding = 5e-7;

std::int64_t read_bytes(const Entry& entry) {
  constexpr auto kUnits = std::to_array<std::pair<std::string_view, double>>({{"kB", 1e3},
                                                                              {"MB", 1e6},
                                                                              {"GB", 1e9},
                                                                              {"TB", 1e12},
                                                                              {"KiB", 0x1p10},
                                                                              {"MiB", 0x1p20},
                                                                              {"GiB", 0x1p30},
                                                                              {"TiB", 0x1p40}});
  const std::string& text = entry.string;
  double amount = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), amount).ptr;
  std::string_view unit(end, text.data() + text.size());
  unit.remove_prefix(std::min(unit.find_first_not_of(' '), unit.size()));
  const auto* found = std::ranges::find(kUnits, unit, &decltype(kUnits)::value_type::first);
  if (found == kUnits.end() || !(amount > 0))
    entry.mismatch("a size with its unit", R"(write it as "500 MB" or "2 GB")");
  return static_cast<std::int64_t>(std::min(amount * found->second, 1e18));
}

Expr read_term(const Entry& entry, CaseScope& scope) {
  Expr term = scope.expression(entry);
  const std::vector<std::string> inputs = input_names({&term, 1});
  for (const Definitions::Declared& average : scope.definitions().averages())
    if (std::ranges::count(inputs, average.name) > 0)
      entry.fail(fmt::format("the time average '{}' has no gradient", average.name),
                 "put what it averages under gradient.running, which is integrated over time");
  return term;
}

/// A point is located once, when the case is read.
void require_fixed_points(const Entry& table, const Entry& control, CaseScope& scope) {
  for (const char* key : {"at", "from", "to", "points"}) {
    const Entry* points = table.find(key);
    if (!points) continue;
    if (const Expr value = scope.expression(*points);
        std::ranges::count(input_names({&value, 1}), control.text()) > 0)
      control.fail(
          fmt::format("'{}' moves a point ({}), and there is no gradient by a point's position",
                      control.text(), points->where()),
          "write the point with numbers; to move a source, write it as a narrow Gaussian in equation.rhs");
  }
}

/// The end of the run, if that is known before it.
std::optional<double> end_time(const Case::Impl& problem) {
  if (const auto* end = std::get_if<double>(&problem.until)) return *end;
  const auto* dt = std::get_if<double>(&problem.step_size);
  return dt ? std::optional(*dt * static_cast<double>(std::get<Steps>(problem.until).count)) : std::nullopt;
}

StoredArray read_part(const std::filesystem::path& file, const std::string& name) try {
  return read_dataset(file, name);
} catch (const InputError& error) {
  throw InputError(error.place(), error.cause(), kWhatIsObserved);
}

/// The file's points may have more coordinates than the mesh, which are then zero.
void require_same_points(const std::filesystem::path& file, const Stations& stations, std::size_t dimension) {
  const std::vector<double> points = read_part(file, "points").values;
  const std::size_t width = points.size() / stations.points.size();
  if (width * stations.points.size() != points.size() || width < dimension || width > Point().size())
    throw InputError(
        file.string(),
        fmt::format("its points have {} coordinates in all, but the case has {} points with {} each",
                    points.size(), stations.points.size(), dimension),
        "store a row for each point");
  double size = 0;
  for (const double coordinate : points) size = std::max(size, std::abs(coordinate));
  for (std::size_t i = 0; i < points.size(); ++i)
    if (const Point& own = stations.points[i / width];
        !(std::abs(points[i] - own[i % width]) <= kSingleRounding * size))
      throw InputError(file.string(),
                       fmt::format("its point {} is ({}), but the case has ({})", 1 + i / width,
                                   fmt::join(std::span(points).subspan(i - i % width, width), ", "),
                                   fmt::join(std::span(own).first(dimension), ", ")),
                       "give the receivers the points of the observations, in their order");
}

/// Rank 0's part. `extents` are those of one time's values.
void read_observed(const std::filesystem::path& file, std::vector<std::int64_t> extents, int dimension,
                   Observations& into) {
  if (!is_hdf5(file))
    throw InputError(file.string(), "this file is missing, or is not in HDF5", kWhatIsObserved);
  into.times = read_part(file, "time").values;
  StoredArray values = read_part(file, "values");
  extents.insert(extents.begin(), std::ssize(into.times));
  const auto without_ones = [](std::vector<std::int64_t> list) { return std::erase(list, 1), list; };
  if (without_ones(values.extents) != without_ones(extents))
    throw InputError(
        file.string(),
        fmt::format("its values have the shape ({}), but its times and these receivers need ({})",
                    fmt::join(values.extents, ", "), fmt::join(extents, ", ")),
        "store them by time, then by point, and then by entry of what is recorded");
  require_same_points(file, into.stations, dimension);
  into.observed = std::move(values.values);
  const std::size_t gap =
      std::ranges::find_if(into.observed, [](double value) { return !std::isfinite(value); }) -
      into.observed.begin();
  if (gap == into.observed.size()) return;
  const std::size_t row = into.observed.size() / into.times.size();
  throw InputError(file.string(),
                   fmt::format("point {} has a NaN or an infinity at t = {:g}",
                               1 + gap % row * into.stations.points.size() / row, into.times[gap / row]),
                   "fill the gap, or leave out that time or that point");
}

/// Another text may be meant, as when the observations come from another model.
void warn_of_other_record(const std::filesystem::path& file, const Expr& record) try {
  const hdf5::Silence silence;
  if (const std::string text = hdf5::read_text(hdf5::open_file(file), "record");
      !text.empty() && text != to_string(record))
    log_warning(file.string(),
                fmt::format("it was recorded from another expression than '{}'", abbreviate(record)),
                "check that the two are the same quantity");
} catch (const hdf5::Failure&) {  // NOLINT(bugprone-empty-catch): another program has written that text.
}

void drop_times_after(double end, const Entry& entry, Observations& receivers) {
  const auto is_late = [&](double time) { return time > end * (1 + kSingleRounding); };
  const auto late = std::ranges::find_if(receivers.times, is_late);
  if (late == receivers.times.begin() || late == receivers.times.end() ||
      !std::ranges::is_sorted(receivers.times))
    return;
  log_warning(entry.where(),
              fmt::format("the observations after t = {:g}, where the run ends, do not count", end),
              fmt::format("to use them all, set time.end = {:g}", receivers.times.back()));
  receivers.observed.resize(receivers.observed.size() / receivers.times.size() *
                            (late - receivers.times.begin()));
  receivers.times.erase(late, receivers.times.end());
}

Observations read_observations(const Entry& entry, const Case::Impl& problem, const State& like,
                               const Fields& arguments) {
  const auto group = std::ranges::find(problem.receivers, entry.name, &Case::Impl::Receivers::name);
  if (group == problem.receivers.end())
    entry.fail(fmt::format("the case has no [receivers.{}]", entry.name),
               problem.receivers.empty()
                   ? "add that table, with the points and what they record"
                   : suggest(entry.name, names_of(problem.receivers, &Case::Impl::Receivers::name)));
  const Communicator& ranks = problem.mesh.communicator();
  const std::filesystem::path file = entry.path(problem.file.parent_path());
  const std::vector<std::int64_t> extents =
      extents_of_samples(samples_of(like, group->record, group->stations, arguments));
  Observations read{annotate({group->record, entry.place()}, Type()), group->stations};
  entry.blaming([&] {
    on_root(ranks, [&] {
      read_observed(file, extents, problem.mesh.dimension(), read);
      warn_of_other_record(file, group->record);
      if (const std::optional<double> end = end_time(problem); end && !problem.steady)
        drop_times_after(*end, entry, read);
    });
  });
  read.times = broadcast(ranks, read.times);
  read.observed = broadcast(ranks, read.observed);
  return read;
}

}  // namespace

GradientSection read_gradient(const Case::Impl& problem, const State& like, const Fields& arguments) {
  constexpr std::string_view kExample = R"x(objective = "integral(u^2)" and of = ["nu", "initial.u"])x";
  const Entry* table = problem.keys->find("gradient");
  if (!table)
    throw InputError(problem.file.string(), "the case has no [gradient] table",
                     fmt::format("add one, as with {}", kExample));
  table->allow({"objective", "running", "observed", "of", "memory"});
  if (problem.eigen) table->fail("eigenvalues have no gradient", "give the case [time] or [steady]");
  CaseScope& scope = *problem.scope;

  const Entry& of =
      table->require("of", R"(list parameters, data fields or initial fields, as in of = ["nu"])");
  const std::span controls = of.kind == Entry::Kind::Text ? std::span(&of, 1) : std::span(of.array());
  GradientSection section{.of = mapped(controls, [](const Entry& entry) { return entry.text(); }),
                          .place = table->place()};
  if (const Entry* term = table->find("objective")) section.objective.at_end = read_term(*term, scope);
  if (const Entry* term = table->find("running")) section.objective.running = read_term(*term, scope);
  if (const Entry* memory = table->find("memory")) section.memory = read_bytes(*memory);
  for (const Entry& observed : table->members_of("observed"))
    section.objective.receivers.push_back(read_observations(observed, problem, like, arguments));
  if (!section.objective.at_end && !section.objective.running && section.objective.receivers.empty())
    table->fail("there is no objective",
                fmt::format("give objective, running or observed, as with {}", kExample));

  for (const Entry& control : controls) {
    if (const Entry* lets = problem.keys->find("let"); lets && lets->find(control.text()))
      control.fail(fmt::format("'{}' is a formula, which is compiled into the kernels", control.text()),
                   "move it from [let] to [parameters]");
    for (const Entry& source : problem.keys->members_of("source"))
      require_fixed_points(source, control, scope);
    for (const Entry& observed : table->members_of("observed"))
      require_fixed_points(*problem.keys->find("receivers")->find(observed.name), control, scope);
  }
  return section;
}

void use_names_of_gradient(const Entry& root, Definitions& definitions) {
  const Entry* table = root.find("gradient");
  for (const char* key : kObjectiveKeys) try {
      if (const Entry* term = table ? table->find(key) : nullptr) definitions.expression(*term);
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): read_gradient() reports it.
    }
}

}  // namespace opflow
