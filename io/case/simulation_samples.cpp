#include <opflow/io/case/simulation.hpp>

#include <opflow/io/case/restart.hpp>
#include <opflow/io/checkpoint/checkpoint.hpp>
#include <opflow/solver/sampling.hpp>

namespace opflow {

Samples Simulation::sample(const Expr& e, const Stations& stations,
                           const std::optional<std::filesystem::path>& checkpoint) const {
  const State state =
      checkpoint
          ? read_checkpoint(find_checkpoint(*checkpoint, problem_.impl(), CheckpointUse::Sample), state_)
          : state_;
  const Field samples = samples_of(state, e, stations, arguments_);
  return {state.time(), state.step(), extents_of_samples(samples), samples.values()};
}

}  // namespace opflow
