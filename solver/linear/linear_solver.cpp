#include <opflow/solver/linear/linear_solver.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/mapped.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/field_impl.hpp>
#include <opflow/solver/law_watch.hpp>
#include <opflow/solver/linear/invariants.hpp>
#include <opflow/solver/linear/krylov.hpp>
#include <opflow/solver/linear/linearity.hpp>
#include <opflow/solver/linear/steady_newton.hpp>
#include <opflow/solver/linear/uniqueness.hpp>
#include <opflow/solver/state_access.hpp>

namespace opflow {
namespace {

constexpr std::string_view kIfNonlinear =
    "use solve_steady, which takes Newton's method, or pass the nonlinear factor as an argument and iterate";

LinearSystem system_of(const Packing& packing, const NamedExprs& results, const NamedExprs& linear,
                       Fields arguments) {
  return {.packing = packing,
          .affine = [=](const Expr& x) { return packing.apply(results, x, t()); },
          .linear = [=](const Expr& x) { return packing.apply(linear, x, t()); },
          .arguments = std::move(arguments)};
}

/// Whether the equation conserves a total that is more than a free level.
bool conserves_more_than_levels(Survey& survey, const Packing& packing) {
  // A level that a weak term fixes looks conserved too, but leaves a constant nearly at rest.
  if (packing.size() == 1 && survey.levels()[0].response < std::sqrt(epsilon(packing.dtype()))) return false;
  const PerEntry ones(packing.size(), 1), zeros(packing.size());
  const auto image = [&](const Field& v) { return survey.image(v); };
  return find_invariants(survey, image, zeros, ones, packing.dtype()).count >
         std::ranges::count_if(survey.levels(), &Survey::Level::is_free);
}

/// Time alone tells where a family of solutions leads that is more than a choice of levels.
Refined solve_linear(const Packing& packing, const NamedExprs& rates, const Field& guess,
                     const Fields& arguments, const SolverOptions& settings) {
  LinearSystem system = system_of(packing, rates, linear_part(rates, packing.names(), {}).results, arguments);
  system.runs = Routine::Runs::Seldom;
  KrylovKit kit(system, settings, KrylovKit::Kind::General);
  if (conserves_more_than_levels(kit.survey(), packing))
    return solve_nonlinear(packing, rates, guess, arguments, settings);
  kit.precondition();
  std::exception_ptr verdict = std::make_exception_ptr(
      NoConvergence(Place{kit.space().place()},
                    "the equation is singular, and no steady state of the initial values was found",
                    "give each part of the mesh a value on some boundary, or balance its sources"));
  try {
    Refined solved = refine(kit, {}, guess, {}, kit.space().place());
    if (!may_have_many_solutions(kit) || is_only_solution(kit, solved.solution))
      return {with_levels_of(guess, solved.solution, kit), std::move(solved.report)};
  } catch (const NoSolution&) {
    throw;
  } catch (const NoConvergence&) {
    if (settings.tolerance || !may_have_many_solutions(kit))
      throw;  // Steps in time have their own tolerance.
    verdict = std::current_exception();
  }
  if (has_slow_modes(kit)) std::rethrow_exception(verdict);
  try {
    return solve_in_time(packing, rates, guess, arguments, settings);
  } catch (const NoConvergence&) {
    std::rethrow_exception(verdict);
  }
}

}  // namespace

SolverOptions checked(SolverOptions settings) {
  const auto require = [](bool holds, std::string_view name, double value, std::string_view fix) {
    if (!holds) throw InputError(place_or("SolverOptions"), fmt::format("{} is {}", name, value), fix);
  };
  const double tolerance = settings.tolerance.value_or(0.5);
  require(tolerance > 0 && tolerance < 1, "the tolerance", tolerance, "give a number between 0 and 1");
  require(settings.max_iterations > 0, "max_iterations", settings.max_iterations, "give a positive number");
  require(settings.restart.value_or(1) > 0, "restart", settings.restart.value_or(1),
          "give a positive number");
  if (settings.solver == SolverOptions::Solver::Direct &&
      settings.preconditioner != SolverOptions::Preconditioner::Automatic)
    throw InputError(place_or("SolverOptions"), "the direct solver takes no preconditioner",
                     "leave out one of the two");
  if (settings.solver == SolverOptions::Solver::Cg && std::exchange(settings.restart, std::nullopt))
    log_warning(place_or("SolverOptions::restart"), "only GMRES restarts, so this has no effect",
                "leave it out");
  return settings;
}

struct LinearSolver::Impl {
  /// For unknowns of one list of types.
  struct Compiled {
    std::vector<Type> types;
    Packing packing;
    Routine pack;
    Routine unpack;
    LinearityTest linearity;
    KrylovKit kit;
    bool is_preconditioned = false;
  };

  /// One for each unknown, on the device and in its precision. `what` names them in messages.
  Fields on_device(const Fields& values, std::string_view what) const {
    for (const auto& [name, value] : values)
      if (std::ranges::count(unknowns, name) == 0)
        throw InputError(
            "LinearSolver",
            fmt::format("there is a {} for '{}', but the operator has no such result", what, name),
            suggest(name, unknowns));
    Fields converted;
    for (const std::string& name : unknowns) {
      if (!values.contains(name))
        throw InputError("LinearSolver", fmt::format("there is no {} for '{}'", what, name),
                         "give one for each of the operator's results");
      const Field& value = values.at(name);
      const std::optional<DType> dtype = value.type().dtype;
      converted.emplace(
          name, !dtype
                    ? constant(name, value)
                    : as(is_complex(*dtype) ? complex_of(dg().precision()) : dg().precision(), name, value));
    }
    return converted;
  }

  Field constant(const std::string& name, const Field& number) const {
    const Domain domain = default_domain(op, name);
    if (domain == Domain::volume()) return dg().interpolate(input(name), {{name, number}});
    return dg().field(std::vector(domain.count, number.value()), domain);
  }

  Field as(DType dtype, const std::string& name, const Field& value) const {
    if (value.type().dtype == dtype && value.impl().runtime == dg().impl().runtime) return value;
    return dg().evaluate(cast(input(name), dtype), {{name, value}});
  }

  Field packed(Fields parts) const {
    for (auto& [name, part] : parts) part = as(compiled->packing.dtype(), name, part);
    return compiled->pack(parts)["packed"];
  }

  Packing packing_for(const Fields& rhs) const {
    const Domain domain = *rhs.at(unknowns.front()).type().domain;
    const Types types = infer_types(op.impl().results, type_context(dg(), merged(arguments, rhs)));
    Packing::FieldShapes layout;
    bool has_complex = false;
    for (const auto& [name, e] : op.impl().results) {
      const Type &given = rhs.at(name).type(), &result = types.at(e).type;
      if (given.domain != domain)
        throw TypeError("LinearSolver",
                        fmt::format("the unknown '{}' is on {}, but '{}' is on {}", unknowns.front(),
                                    to_string(domain), name, to_string(*given.domain)),
                        "give all right-hand sides one domain");
      if (result.domain != domain || result.shape != given.shape)
        throw TypeError(nearest_place(e),
                        fmt::format("the result '{}' is {}, but its right-hand side and its unknown are {}",
                                    name, to_string(result), to_string(given)),
                        "give each result the domain and the shape of the input of its name");
      layout.emplace_back(name, *given.shape);
      has_complex = has_complex || is_complex(*given.dtype) || is_complex(*result.dtype);
    }
    return {dg(), std::move(layout), domain, has_complex};
  }

  Compiled& compile_for(const Fields& rhs) {
    const std::vector<Type> types =
        mapped(unknowns, [&](const std::string& name) { return rhs.at(name).type(); });
    if (compiled && compiled->types == types) return *compiled;

    const Packing packing = packing_for(rhs);
    NamedExprs inputs;
    for (const std::string& name : unknowns) inputs.emplace_back(name, input(name));
    const Fields parts = packing.placeholders();
    LinearityTest linearity(linear, dg(), parts);
    linearity.require(arguments);  // First, or CG would blame the symmetry.
    KrylovKit kit(system_of(packing, op.impl().results, linear.results, arguments), settings,
                  KrylovKit::Kind::General);
    const Routine pack({{"packed", packing.pack(inputs)}}, dg(), parts);
    const Routine unpack(packing.over(inputs, StateAccess::packed_input(), t()), dg(),
                         {{StateAccess::kPacked, packing.placeholder()}});
    return compiled.emplace(Compiled{types, packing, pack, unpack, std::move(linearity), std::move(kit)});
  }

  const Discretization& dg() const { return op.impl().dg; }

  BoundOperator op;
  SolverOptions settings;
  Fields arguments;
  std::vector<std::string> unknowns;
  LinearPart linear;
  std::optional<Compiled> compiled;
};

LinearSolver::LinearSolver(BoundOperator op, SolverOptions settings, Fields arguments)
    : impl_(std::make_shared<Impl>(Impl{std::move(op), checked(settings), std::move(arguments)})) {
  const NamedExprs& results = impl_->op.impl().results;
  if (results.empty())
    throw InputError("LinearSolver", "the operator has no results", "give it one for each unknown");
  const std::vector<std::string> inputs = input_names(values_of(results));
  for (const auto& [name, e] : results) {
    if (std::ranges::count(inputs, name) == 0 || impl_->arguments.contains(name))
      throw InputError(nearest_place(e), fmt::format("the result '{}' is not named after an unknown", name),
                       "name each result after one of the inputs that have no argument");
    impl_->unknowns.push_back(name);
  }
  impl_->linear = linear_part(results, impl_->unknowns, kIfNonlinear);
}

Solution LinearSolver::solve(const Fields& rhs, const Fields& guess) {
  const Fields data = impl_->on_device(rhs, "right-hand side");
  Impl::Compiled& compiled = impl_->compile_for(data);
  std::optional<Field> start;
  if (!guess.empty()) {
    const Fields parts = impl_->on_device(guess, "guess");
    for (const auto& [name, part] : parts)
      if (part.type().domain != data.at(name).type().domain ||
          part.type().shape != data.at(name).type().shape ||
          (is_complex(*part.type().dtype) && !is_complex(compiled.packing.dtype())))
        throw TypeError("LinearSolver",
                        fmt::format("the guess for '{}' is {}, but its right-hand side is {}", name,
                                    to_string(part.type()), to_string(data.at(name).type())),
                        "give both the type of the unknown");
    start = impl_->packed(parts);
  }
  compiled.linearity.require(impl_->arguments);
  if (!compiled.is_preconditioned) compiled.kit.precondition(impl_->arguments);
  compiled.is_preconditioned = true;
  auto [x, report] =
      refine(compiled.kit, impl_->packed(data), start, impl_->arguments, compiled.kit.space().place());
  Fields solution = compiled.unpack({{StateAccess::kPacked, x}}).get();
  // Its check has seen none of the trial vectors.
  if (impl_->op.impl().check) impl_->op.impl().run_checked(merged(impl_->arguments, solution), true);
  return {std::move(solution), std::move(report)};
}

void LinearSolver::set_arguments(const Fields& changed) {
  if (!replace_arguments(impl_->arguments, changed, "LinearSolver")) impl_->compiled.reset();
  if (impl_->compiled) impl_->compiled->is_preconditioned = false;
}

SolveReport solve_steady(const Operator& rates, State& state, const SolverOptions& options,
                         const Fields& arguments) {
  const SolverOptions settings = checked(options);
  const Packing packing(state);
  const NamedExprs ordered = packing.rates_by_field(rates);
  check_field_values(state, ordered, arguments, "the rate of");
  const Fields given = merged(arguments, {{"t", state.time()}});
  require_linear_calls(ordered, packing, given);
  LawWatch law_watch(rates, /*stiff=*/{}, state, Regime::Steady);
  law_watch.start(state, arguments);
  auto [x, report] = (is_linear_in(ordered, packing.names()) ? solve_linear : solve_nonlinear)(
      packing, ordered, StateAccess::packed(state), given, settings);
  StateAccess::packed(state) = std::move(x);
  StateAccess::history(state).clear();
  law_watch.examine_boundaries(state, arguments);
  return std::move(report);
}

}  // namespace opflow
