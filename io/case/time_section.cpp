#include <opflow/io/case/time_section.hpp>

#include <opflow/io/case/method_section.hpp>
#include <opflow/solver/stepping/step_controller.hpp>

namespace opflow {
namespace {

AutomaticStep read_automatic_step(const Entry& time, const Case::Impl& problem) {
  const Entry* cfl = time.find("cfl");
  AutomaticStep step = automatic_step(problem.law);
  if (cfl) step.cfl = cfl->positive_number();
  return step;
}

AdaptiveStep read_adaptive_step(const Entry& time, const Entry& tolerance, const Case::Impl& problem) {
  AdaptiveStep step{tolerance.positive_number()};
  tolerance.checking([&] { check_tolerance(step.tolerance, problem.method, problem.precision); });
  if (const Entry* absolute = time.find("absolute_tolerance"))
    step.absolute_tolerance = absolute->positive_number();
  if (const Entry* dt = time.find("dt")) step.first = dt->positive_number();
  if (time.find("cfl")) step.limit = read_automatic_step(time, problem);
  return step;
}

StepSize read_step_size(const Entry& time, const Case::Impl& problem) {
  if (const Entry* tolerance = time.find("tolerance")) return read_adaptive_step(time, *tolerance, problem);
  time.exclusive("dt", "cfl");
  if (const Entry* absolute = time.find("absolute_tolerance"))
    absolute->fail("the step is not adaptive", "set time.tolerance too, or remove this key");
  if (const Entry* dt = time.find("dt")) return dt->positive_number();
  return read_automatic_step(time, problem);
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
  if (const Entry* time = root.find("time"))
    time->allow({"stepper", "dt", "cfl", "tolerance", "absolute_tolerance", "steps", "end", "multirate",
                 "implicit", "solve"});
}

void read_time(const Entry& root, TypeChecks& checked, Case::Impl& problem) {
  const Entry& time = root.require("time", "add a [time] table that says when to stop, with end or steps");
  problem.method = read_method(root, checked, problem.law);
  problem.step_size = read_step_size(time, problem);
  problem.until = read_until(time);
}

}  // namespace opflow
