#include <opflow/io/case/case_gradient.hpp>

#include <algorithm>

#include <opflow/core/base/mapped.hpp>
#include <opflow/core/base/root.hpp>
#include <opflow/io/case/gradient_section.hpp>
#include <opflow/io/case/output_folder.hpp>
#include <opflow/io/case/set_up.hpp>
#include <opflow/io/checkpoint/checkpoint.hpp>
#include <opflow/io/vtk/vtk.hpp>

namespace opflow {
namespace {

constexpr const char* kGradientFolder = "gradient";
constexpr const char* kGradientFile = "gradient.h5";

/// With the steps of `opflow run`, which land on the times of its output.
TimeLoop time_loop_of(const Case::Impl& problem, std::vector<Observer> observers) {
  for (const std::optional<double>& every : {problem.output.every, problem.output.checkpoint_every})
    if (every && problem.output.directory)
      observers.push_back({.on_output = [](const State&) {}, .every = every});
  return {problem.method, problem.step_size, problem.until, std::move(observers)};
}

struct CaseGradient {
  Gradient gradient;
  std::vector<std::string> of;
};

CaseGradient gradient_of_case(const Case& given, const Device& device, GradientOptions options,
                              std::vector<Observer> observers) {
  const Case::Impl& problem = given.impl();
  const Operator rates = given.rates();
  const Discretization dg = checked_discretization(problem, device, rates);
  const Fields arguments = arguments_of(problem, dg);
  const GradientSection section = read_gradient(problem, State(dg, problem.initial, arguments), arguments);
  if (!options.memory) options.memory = section.memory;
  options.place = section.place;
  ForwardProblem forward{dg, problem.initial, rates, problem.steady.value_or(SolverOptions()), arguments};
  if (!problem.steady) forward.solver = time_loop_of(problem, std::move(observers));
  return {gradient(std::move(forward), section.objective, section.of, std::move(options)), section.of};
}

void require_free_name(const std::filesystem::path& folder, const Case::Impl& problem, bool overwrite) {
  const std::filesystem::path file = folder / kGradientFile;
  on_root(problem.mesh.communicator(), [&] {
    std::error_code absent;
    if (!overwrite && std::filesystem::exists(file, absent))
      throw InputError(file.string(), "an earlier gradient is there already",
                       "replace it with --overwrite, or set another output.directory");
    for (const auto& [name, data] : problem.data)
      if (std::filesystem::equivalent(data.file(), file, absent))
        throw InputError(file.string(),
                         "the case takes data from this file, which the gradient would replace",
                         "copy it out of the output folder, or choose another output.directory");
  });
}

void write_fields(const std::filesystem::path& folder, const Discretization& dg, const Fields& fields) {
  NamedExprs values;
  for (const auto& [name, field] : fields) values.emplace_back(name, input(name));
  const State state(dg, values, fields);
  write_checkpoint(folder / kGradientFile, state);
  write_vtk(folder, state);
}

}  // namespace

Gradient gradient(const Case& problem, const Device& device, GradientOptions options) {
  return gradient_of_case(problem, device, std::move(options), {}).gradient;
}

GradientRun run_gradient(const Case& problem, const Device& device, const GradientRunOptions& options) {
  CaseGradient wanted = gradient_of_case(problem, device, options.gradient, options.observers);
  GradientRun run{wanted.gradient.discretization()};
  const auto is_field = [&](const std::string& control) { return !problem.parameters().contains(control); };
  std::optional<OutputFolder> claimed;
  if (std::ranges::any_of(wanted.of, is_field) && problem.output_directory()) {
    run.folder = *problem.output_directory() / kGradientFolder;
    require_free_name(*run.folder, problem.impl(), options.overwrite);
    const auto inputs = mapped(problem.impl().data, [](const auto& data) { return data.second.file(); });
    claimed.emplace(*run.folder, options.overwrite, inputs, problem.mesh().communicator()).plan_start();
  } else if (std::ranges::any_of(wanted.of, is_field) && problem.mesh().communicator().rank() == 0) {
    log_warning(problem.impl().keys->find("gradient")->find("of")->where(),
                "only the norm of a field's gradient will be shown",
                "set output.directory to get its values");
  }

  const ForwardResults results = wanted.gradient.forward();
  const Fields found = wanted.gradient.backward();
  run.objective = results.objective;
  run.forward = results.report;
  run.backward = wanted.gradient.report();
  Fields fields;
  for (const std::string& control : wanted.of) {
    Field figure = found.at(control);
    if (is_field(control)) {
      fields.emplace(control, per_volume(run.dg, figure));
      figure = run.dg.evaluate(norm(input("g")), {{"g", fields.at(control)}});
    }
    run.gradient.emplace_back(control, figure.value());
  }
  if (claimed && run.folder) {
    claimed->make_way();
    write_fields(*run.folder, run.dg, fields);
  }
  if (options.check) run.tests = wanted.gradient.check(found);
  return run;
}

}  // namespace opflow
