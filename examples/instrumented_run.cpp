// A sound pulse leaves through open sides, with a log of the run that the program then queries.
// Give it a file name to keep the log, and try: opflow log FILE 'energy' --against t_sim --plot energy.svg
#include <algorithm>
#include <iostream>
#include <random>

#include <opflow/opflow.hpp>

using namespace opflow;

namespace {

void run(const std::filesystem::path& file) {
  const Discretization dg(box_mesh({.cells = {8, 8}}), /*order=*/4);
  const Expr p = input("p"), u = input("u", Shape{2}), n = normal();
  const Boundaries open{{"default", {{"p", 0}, {"u", 0 * u}}}};
  const Expr mismatch = dot(n, jump(u, open)) - jump(p, open);
  const Operator wave{{"p", -div(u) + lift(mismatch) / 2}, {"u", -grad(p) - lift(n * mismatch) / 2}};
  State state(dg, {{"p", exp(-40 * (pow(x() - 0.5, 2) + pow(y() - 0.5, 2)))}, {"u", stack({0.0, 0.0})}});
  Stepper stepper(lsrk4(), wave, AutomaticStep{.wave_speed = 1});

  // 1. The log has the standard quantities. Add constants, and monitors for the device to compute.
  const double end = 1.5;
  LogManager log(file, {.until = end});
  log.set_constant("elements", dg.mesh().element_count());
  log.add_monitor({"energy", "J", "Acoustic energy", /*interval=*/5},
                  (pow(norm(p), 2) + pow(norm(u), 2)) / 2);

  // 2. Timers, counters and callbacks measure your own code: here, a look at the pressure now and then.
  const LogTimer timer = log.add_timer({.name = "t_fetch", .description = "Time to fetch the pressure"});
  const LogCounter fetched = log.add_counter({.name = "fetched", .description = "Values fetched"});
  double loudest = 0;
  log.add_quantity({"loudest", "Pa", "Highest pressure last seen", /*interval=*/20}, [&] { return loudest; });
  const auto look = [&](const State& now) {
    const auto section = timer.section();
    const std::vector<double> values = now.evaluate({{"p", p}}).at("p").values();
    fetched.add(static_cast<double>(values.size()));
    loudest = *std::max_element(values.begin(), values.end());
  };

  // 3. Watches appear on the terminal about once a second.
  log.add_watch("energy");
  log.add_watch("elements / t_step", "speed");
  stepper.advance(state, end, {{.on_output = look, .every = 0.25}, log.observer()});
}

/// 4. Queries work during a run as well as after it.
bool has_lost_its_energy(const LogReader& log) {
  const LogSeries energy = log.query("energy"), rate = log.query("energy / t_sim");
  const double before = energy.data.front().second, after = energy.data.back().second;
  std::cout << energy.description << " fell from " << before << " to " << after << ' ' << energy.unit << '\n'
            << rate.description << " is in " << rate.unit << '\n';
  return after < before / 100;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string unique = "opflow-" + std::to_string(std::random_device()()) + ".sqlite";
  const std::filesystem::path file = argc > 1 ? argv[1] : std::filesystem::temp_directory_path() / unique;
  run(file);
  const bool is_right = has_lost_its_energy(LogReader(file));
  if (argc == 1) std::filesystem::remove(file);
  return is_right ? 0 : 1;
}
