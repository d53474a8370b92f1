#include <opflow/io/case/output_intervals.hpp>

#include <fmt/format.h>

#include <opflow/io/case/entry.hpp>
#include <opflow/solver/stepping/output_interval.hpp>

namespace opflow {
namespace {

/// The size of a step that need not land on an output. Zero if it fails, which the run is to report.
double free_step(Stepper& stepper, State state, double end) try {
  const double before = state.time();
  stepper.advance(state, end, {{.should_stop = [] { return true; }}});
  return state.time() - before;
} catch (const RunError&) {
  return 0;
}

}  // namespace

void check_output_intervals(const Case::Impl& problem, Stepper& stepper, const State& start) {
  constexpr double kManyFiles = 1e5, kMostFilesInStep = 100;
  if (!problem.output.directory) return;
  const auto* fixed = std::get_if<double>(&problem.step_size);
  const auto* end = std::get_if<double>(&problem.until);
  for (const char* key : {"every", "checkpoint_every"}) {
    const Entry* entry = problem.keys->find("output")->find(key);
    if (!entry) continue;
    const double every = entry->number();
    require_sound_interval(entry->where(), every, fixed ? std::min(*fixed, end ? *end : *fixed) : 0);
    // Other steps are cut to the interval, however short that is.
    const double files = end ? (*end - start.time()) / every : 0;
    if (fixed || files < kManyFiles) continue;
    if (const double step = free_step(stepper, start, *end); step > kMostFilesInStep * every)
      entry->fail(fmt::format("this asks for {:.2g} files, and for steps of {:g} where {:.2g} would do",
                              files, every, step),
                  "give the simulated time between two files");
  }
}

}  // namespace opflow
