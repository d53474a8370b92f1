#include <opflow/io/vtk/vtk.hpp>

#include <opflow/io/vtk/series.hpp>

namespace opflow {

Observer vtk(const std::filesystem::path& folder, std::optional<double> every) {
  const auto write = [series = std::make_shared<VtkSeries>(folder)](const State& state) {
    std::vector<NodalArray> arrays;
    for (const auto& [name, shape] : state.fields()) arrays.push_back({name, shape, state[name].values()});
    series->add(state.time(), state.discretization().mesh(), state.discretization().order(), arrays);
  };
  return {.on_output = write, .every = every};
}

}  // namespace opflow
