#include <opflow/io/case/time_section.hpp>

namespace opflow {
namespace {

StepSize read_step_size(const Entry& time, const std::optional<Expr>& wave_speed) {
  time.exclusive("dt", "cfl");
  if (const Entry* dt = time.find("dt")) return dt->positive_number();
  const Entry* cfl = time.find("cfl");
  if (!wave_speed)
    (cfl ? *cfl : time)
        .fail("an automatic step needs a wave speed", "set time.dt, or add equation.wave_speed");
  return cfl ? AutomaticStep{*wave_speed, cfl->positive_number()} : AutomaticStep{*wave_speed};
}

Until read_until(const Entry& time) {
  constexpr std::int64_t kMostSteps = 1'000'000'000'000'000;  // Counts up to here are exact as doubles.
  time.exclusive("steps", "end");
  if (const Entry* steps = time.find("steps")) return Steps{steps->whole_number(0, kMostSteps)};
  const Entry& end = time.require("end", "say when to stop, with time.end or time.steps");
  if (end.number() < 0) end.mismatch("a time of 0 or later");
  return end.number();
}

}  // namespace

void check_time_keys(const Entry& root) {
  if (const Entry* time = root.find("time")) time->allow({"stepper", "dt", "cfl", "steps", "end"});
  if (const Entry* after_stage = root.find("after_stage")) after_stage->unsupported();
}

void read_time(const Entry& root, TypeChecks& /*checked*/, Case& problem) {
  const Entry& time = root.require("time", "add a [time] table that says when to stop, with end or steps");
  if (const Entry* stepper = time.find("stepper"))
    problem.method = find_method(stepper->text(), stepper->place());
  problem.step_size = read_step_size(time, problem.law.wave_speed);
  problem.until = read_until(time);
}

}  // namespace opflow
