// Times what `opflow run` does not show, and prints one JSON object. OPFLOW_DEVICE chooses the device.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <limits>

#include <fmt/core.h>

#include <opflow/opflow.hpp>

namespace {

using namespace opflow;
using Figures = std::vector<std::pair<std::string, double>>;

constexpr const char* kUsage =
    "usage: overhead chain INSTRUCTIONS              schedules and replays a long program\n"
    "       overhead conversions CELLS               converts a field on a cube, beside an operator\n"
    "       overhead monitor CASE [KEY=VALUE...]     steps with and without the case's monitors\n"
    "       overhead receivers CASE FOLDER [...]     steps with and without 1,000 receivers of p\n"
    "       overhead sources CASE [KEY=VALUE...]     steps with and without 100 point sources of p\n"
    "       overhead checkpoint CASE FOLDER [...]    saves the initial state beside the case's steps\n"
    "       overhead solve CASE [KEY=VALUE...]       solves a linear steady case, and again\n"
    "       overhead first-step CASE [KEY=VALUE...]  reads the monotonic clock when the first step ends";
constexpr int kRepeats = 3;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

template <class Work>
double seconds_of(const Work& work) {
  const double start = now();
  work();
  return now() - start;
}

/// Adds 1 so many times, each in an instruction of its own. They all have the same kernel.
Operator counting_chain(int instructions) {
  Expr sum = input("start");
  for (int i = 0; i < instructions; ++i) sum = keep(sum + 1, fmt::format("sum{}", i));
  return {{"sum", sum}};
}

Figures time_chain(int instructions) {
  if (instructions < 1) throw InputError(kUsage);
  const Discretization dg(box_mesh({.cells = {2, 2}}), /*order=*/1);
  const Fields arguments{{"start", dg.interpolate(0.0)}};
  bind(counting_chain(3), dg)(arguments);  // Builds the kernel, which keeps the driver out of the figures.
  const Statistics before = dg.statistics();

  const double start = now();
  const BoundOperator chain = bind(counting_chain(instructions), dg);
  const double define = now() - start;
  const double first_call = seconds_of([&] { chain(arguments); });
  const Statistics after = dg.statistics();

  double replay = kInfinity;
  for (int i = 0; i < kRepeats; ++i) replay = std::min(replay, seconds_of([&] { chain(arguments); }));
  const std::int64_t launches = (dg.statistics().kernel_launches - after.kernel_launches) / kRepeats;

  const std::vector<double> sums = chain(arguments).at("sum").values();
  return {{"instructions", instructions},
          {"launches", launches},
          {"wrong_values", std::ssize(sums) - std::ranges::count(sums, instructions)},
          {"define_seconds", define},
          {"compile_seconds", after.compile_seconds - before.compile_seconds},
          {"schedule_seconds", after.schedule_seconds - before.schedule_seconds},
          {"first_call_seconds", first_call},
          {"replay_seconds", replay}};
}

/// Of a scalar of order 4, which is projected from and to order 3. Each call is followed by a wait.
Figures time_conversions(int cells) {
  const Mesh mesh = box_mesh({.cells = {cells, cells, cells}});
  const Discretization dg(mesh, 4), lower(mesh, 3);
  const Field u = dg.interpolate(x() * y() * z()), coarse = lower.project(u);
  const Array array = to_array(dg, u);
  const BoundOperator doubling = bind({{"v", 2 * input("u")}}, dg);
  const LoopKernel loops("{[i]: 0 <= i < n}", "v[i] = 2*u[i]");
  const BoundOperator looping = bind({{"v", call(loops, {{"u", input("u")}})}}, dg);
  const auto best_of = [&](const auto& work) {
    constexpr int kCalls = 20;
    double best = kInfinity;
    for (int i = 0; i < kCalls; ++i) best = std::min(best, seconds_of(work));
    return best;
  };
  const auto awaited = [&](const auto& /*result*/) { array.wait(); };
  // Order 3 holds the cubic, so no conversion changes it.
  const Fields both{{"u", looping({{"u", u}}).at("v")},
                    {"v", to_field(dg, to_array(dg, dg.project(coarse)))}};
  return {{"elements", mesh.element_count()},
          {"error", dg.evaluate(maximum(abs(input("u") / 2 - input("v"))), both).value()},
          {"pointwise_seconds", best_of([&] { doubling({{"u", u}}); })},
          {"loop_kernel_seconds", best_of([&] { looping({{"u", u}}); })},
          {"to_array_seconds", best_of([&] { awaited(to_array(dg, u)); })},
          {"to_field_seconds", best_of([&] { awaited(to_field(dg, array)); })},
          {"project_down_seconds", best_of([&] { awaited(lower.project(u)); })},
          {"project_up_seconds", best_of([&] { awaited(dg.project(coarse)); })}};
}

/// The least times of two runs from one state, which take turns.
Figures time_in_turns(const State& initial, const std::function<RunReport(State&, bool is_plain)>& run) {
  double plain = kInfinity, monitored = kInfinity;
  for (int i = 0; i < 2 * kRepeats; ++i) {
    State state = initial;
    double& least = i % 2 == 0 ? plain : monitored;
    least = std::min(least, run(state, i % 2 == 0).seconds);
  }
  return {{"plain_seconds", plain}, {"monitored_seconds", monitored}};
}

Figures time_monitor(const Case& problem) {
  if (problem.monitors().empty()) throw InputError("the case has no [monitor] table");
  const Discretization dg(problem.mesh(), problem.order(), {.precision = problem.precision()});
  const State initial(dg, problem.initial(), problem.parameters());
  Stepper stepper(problem.method(), problem.rates(), problem.step_size(), problem.parameters());

  std::vector<double> values;
  const Observer observer{
      .on_step =
          [&](const StepRecord& record) { std::ranges::copy(record.monitors, std::back_inserter(values)); },
      .monitors = problem.monitors()};
  Figures figures = time_in_turns(initial, [&](State& state, bool is_plain) {
    values.clear();
    return stepper.advance(state, problem.until(), std::vector(is_plain ? 0 : 1, observer));
  });
  const auto [least, greatest] = std::ranges::minmax(values);
  figures.insert(figures.end(), {{"records", values.size()}, {"least", least}, {"greatest", greatest}});
  return figures;
}

/// All over the unit cube, so that few share a work-group.
Stations scattered(int count) {
  Stations stations;
  for (int i = 0; i < count; ++i)
    stations.points.push_back(
        {(i + 0.5) / count, std::fmod(0.377 * (i + 0.5), 1), std::fmod(0.613 * (i + 0.5), 1)});
  return stations;
}

/// They record at the case's fixed step.
Figures time_receivers(const Case& problem, const std::filesystem::path& folder) {
  const Discretization dg(problem.mesh(), problem.order(), {.precision = problem.precision()});
  Stepper stepper(problem.method(), problem.rates(), problem.step_size(), problem.parameters());
  const std::filesystem::path file = folder / "receivers.h5";
  Figures figures =
      time_in_turns({dg, problem.initial(), problem.parameters()}, [&](State& state, bool is_plain) {
        if (is_plain) return stepper.advance(state, problem.until());
        return stepper.advance(
            state, problem.until(),
            {receivers(file, input("p"), scattered(1000), std::get<double>(problem.step_size()),
                       {ReceiverOptions::Earlier::Replace})});
      });
  figures.emplace_back("bytes", std::filesystem::file_size(file));
  return figures;
}

/// Each has a wavelet of its own.
Figures time_sources(const Case& problem) {
  const Discretization dg(problem.mesh(), problem.order(), {.precision = problem.precision()});
  NamedExprs rates = problem.rates().results();
  const Stations stations = scattered(100);
  for (const Point& at : stations.points)
    rates.at(0).second += point_source(ricker(t(), 2, 1 + at[0]), stack({at[0], at[1], at[2]}));
  Stepper plain(problem.method(), problem.rates(), problem.step_size(), problem.parameters());
  Stepper driven(problem.method(), Operator(rates), problem.step_size(), problem.parameters());
  return time_in_turns({dg, problem.initial(), problem.parameters()}, [&](State& state, bool is_plain) {
    return (is_plain ? plain : driven).advance(state, problem.until());
  });
}

Figures time_checkpoint(const Case& problem, const std::filesystem::path& folder) {
  const Discretization dg(problem.mesh(), problem.order(), {.precision = problem.precision()});
  const State initial(dg, problem.initial(), problem.parameters());
  const double write = seconds_of([&] { write_checkpoint(folder / "whole.h5", initial); });

  double wait = 0;
  Observer saving = checkpoints(folder);
  saving.on_output = [&, save = saving.on_output](const State& state) {
    if (state.step() == 0) wait = seconds_of([&] { save(state); });
  };
  State state = initial;
  Stepper(problem.method(), problem.rates(), problem.step_size(), problem.parameters())
      .advance(state, problem.until(), {saving});

  const std::filesystem::path file = list_checkpoints(folder).at(0);
  const std::string field = initial.fields().front().first;
  const Fields both{{"saved", read_checkpoint(file, dg)[field]}, {"given", initial[field]}};
  return {{"bytes", std::filesystem::file_size(file)},
          {"wrong_values", dg.evaluate(sum(not_equal(input("saved"), input("given"))), both).value()},
          {"write_seconds", write},
          {"wait_seconds", wait}};
}

Figures time_solves(const Case& problem) {
  State state({problem.mesh(), problem.order()}, problem.initial(), problem.parameters());
  const Discretization& dg = state.discretization();
  const std::string& name = state.fields().at(0).first;
  const double compiled = dg.statistics().compile_seconds, start = now();
  LinearSolver solver(bind(problem.rates(), dg), {}, problem.parameters());
  const auto solve = [&] {
    Solution found = solver.solve({{name, state[name]}});
    dg.statistics();  // It waits for the device.
    return found;
  };
  const Solution first = solve();
  const double seconds = now() - start - (dg.statistics().compile_seconds - compiled);
  double further = kInfinity;
  for (int i = 0; i < kRepeats; ++i) further = std::min(further, seconds_of(solve));
  return {{"unknowns", dg.node_count()},
          {"iterations", first.report.iterations},
          {"monitor", dg.evaluate(problem.monitors().at(0).second, first.fields).value()},
          {"first_seconds", seconds},
          {"further_seconds", further}};
}

/// The caller reads the same clock at the launch, so that loading the program counts too.
Figures time_first_step(const Case& problem) {
  double clock = 0;
  const Observer observer{.on_step = [&](const StepRecord& record) {
    if (record.step == 1) clock = now();
  }};
  Simulation(problem).run({.observers = {observer}});
  if (clock == 0) throw InputError("the case takes no step");
  return {{"clock", clock}};
}

Figures measure(const std::vector<std::string>& arguments) {
  if (arguments.size() < 2) throw InputError(kUsage);
  const std::string &command = arguments[0], &subject = arguments[1];
  const std::vector<std::string> overrides(arguments.begin() + 2, arguments.end());
  if (command == "chain" && overrides.empty()) return time_chain(std::atoi(subject.c_str()));
  if (command == "conversions" && overrides.empty()) return time_conversions(std::atoi(subject.c_str()));
  if (command == "monitor") return time_monitor(load_case(subject, overrides));
  if (command == "checkpoint" && !overrides.empty())
    return time_checkpoint(load_case(subject, {overrides.begin() + 1, overrides.end()}), overrides[0]);
  if (command == "receivers" && !overrides.empty())
    return time_receivers(load_case(subject, {overrides.begin() + 1, overrides.end()}), overrides[0]);
  if (command == "sources") return time_sources(load_case(subject, overrides));
  if (command == "solve") return time_solves(load_case(subject, overrides));
  if (command == "first-step") return time_first_step(load_case(subject, overrides));
  throw InputError(kUsage);
}

}  // namespace

int main(int argc, char** argv) try {
  std::string members;
  for (const auto& [name, value] : measure({argv + 1, argv + argc}))
    members += fmt::format("{}\"{}\": {}", members.empty() ? "" : ", ", name, value);
  fmt::print("{{{}}}\n", members);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
