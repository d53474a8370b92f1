#include <opflow/solver/stepping/output_interval.hpp>

#include <fmt/format.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {

void require_sound_interval(std::string_view place, std::optional<double> every, double step) {
  constexpr double kShortestTime = 1e-30, kLeastPartOfStep = 1e-6;
  if (!every || *every <= 0 || !(*every < std::max(kShortestTime, kLeastPartOfStep * step))) return;
  throw InputError(
      place, fmt::format("an interval of {:g} is far shorter than any step, and would fill the disk", *every),
      step > 0 ? fmt::format("give the simulated time between two files; {:g} writes at each step", step)
               : "give the simulated time between two files");
}

}  // namespace opflow
