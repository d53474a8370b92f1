#include <opflow/solver/specialization.hpp>

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/consensus.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/mapped.hpp>
#include <opflow/core/base/stopwatch.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/scheduler/profile.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/field_impl.hpp>
#include <opflow/solver/mesh_arrays.hpp>

namespace opflow {
namespace {

using kernel::Source;

Type argument_type(const Field& field, DType precision) {
  Type type = field.type();
  type.dtype = type.dtype.value_or(precision);
  return type;
}

std::vector<std::shared_ptr<Buffer>> mesh_buffers(const Program& program, const Discretization& dg) {
  std::vector<std::shared_ptr<Buffer>> buffers(program.variables.size());
  for (std::size_t v = 0; v < buffers.size(); ++v)
    if (program.variables[v].source == Source::Mesh) buffers[v] = dg.impl().mesh_array(program.variables[v]);
  return buffers;
}

std::vector<Binding> bindings_of(const std::vector<std::shared_ptr<Buffer>>& buffers) {
  return mapped(buffers, [](const auto& buffer) { return Binding{buffer.get()}; });
}

/// All that ranks have to agree on. Empty if the program sends nothing.
std::string collectives_of(const Program& program) {
  std::string text;
  for (const Instruction& instruction : program.instructions)
    if (instruction.is_collective()) text += program.product_of(instruction) + ";";
  return text;
}

/// Catches the usual mistake, a computation on one rank alone, before its messages meet others.
void require_same_collectives(const Communicator& ranks, const std::string& collectives) {
  if (!first_to_differ(ranks, collectives)) return;
  throw InputError("", "the ranks are computing different expressions",
                   "make the same calls on all ranks, in the same order");
}

}  // namespace

TypeContext type_context(const Discretization& dg, const Fields& arguments) {
  TypeContext context{.dimension = space_of(dg).dimension,
                      .precision = dg.precision(),
                      .complete = true,
                      .nodes_per_element = space_of(dg).most_nodes(),
                      .makes_fields = true};
  for (const auto& [name, field] : arguments)
    context.arguments[name] = {argument_type(field, dg.precision()), fmt::format("argument '{}'", name)};
  return context;
}

Specialization::Specialization(const NamedExprs& results, const Types& types, const Discretization& dg,
                               const Fields& arguments, const CompileOptions& options)
    : runtime_(dg.impl().runtime) {
  const Stopwatch stopwatch;
  const ProfileSpan span("compile");
  if (!space_of(dg).mesh)
    for (const Expr& e : postorder(values_of(results)))
      if (const std::optional<Domain>& domain = types.at(e).type.domain)
        require_domain(space_of(dg), *domain, to_string(nearest_place(e)));
  std::set<std::string> numbers;
  for (const std::string& name : input_names(values_of(results))) {
    input_types_.emplace_back(name, argument_type(arguments.at(name), dg.precision()));
    if (!arguments.at(name).impl().runtime) numbers.insert(name);
  }
  for (const auto& [name, e] : results) {
    Type& type = result_types_.emplace_back(name, stored_type(types.at(e), dg.precision())).second;
    if (!options.sampled_at) continue;
    type.domain = Domain::scalar();
    type.shape->extents.insert(type.shape->extents.begin(), static_cast<int>(options.sampled_at->size()));
  }

  Compiled compiled = compile(results, types, numbers, target_of(runtime_->space()), options);
  setup_.emplace(std::move(compiled.setup), runtime_, /*seldom=*/true);
  main_.emplace(std::move(compiled.program), runtime_, options.seldom);
  runtime_->counts().compile_seconds += stopwatch.seconds();
}

void Specialization::prepare(const Discretization& dg) {
  const std::scoped_lock lock(preparing_);
  if (prepared_) return;
  const Stopwatch stopwatch;
  const Program &setup = setup_->program(), &program = main_->program();
  const std::string once = collectives_of(setup), collectives = once + collectives_of(program);
  const Communicator ranks = collectives.empty() ? Communicator() : space_of(dg).ranks;
  require_same_collectives(ranks, collectives);
  ranks.agree([&] {
    setup_->build();
    main_->build();
  });
  runtime_->counts().compile_seconds += stopwatch.seconds();

  constants_ = mesh_buffers(program, dg);
  if (!setup.results.empty() || !once.empty()) {
    const auto run_setup = std::make_shared<std::packaged_task<std::vector<std::shared_ptr<Buffer>>()>>(
        [this, inputs = mesh_buffers(setup, dg)] { return setup_->run(bindings_of(inputs)); });
    dg.impl().queue.post([run_setup] { (*run_setup)(); });
    const auto hoisted = run_setup->get_future().get();
    for (std::size_t i = 0; i < hoisted.size(); ++i)
      for (std::size_t v = 0; v < constants_.size(); ++v)
        if (program.variables[v].source == Source::Hoisted &&
            program.variables[v].name == setup.variables[setup.results[i]].name)
          constants_[v] = hoisted[i];
  }
  prepared_ = true;
}

Future Specialization::submit(const Discretization& dg, const Fields& arguments) {
  prepare(dg);
  std::vector<std::optional<Field>> by_variable;
  by_variable.reserve(constants_.size());
  const std::map<std::string, double> derived = main_->program().derived.evaluate(
      [&](const std::string& name) { return arguments.at(name).impl().number; });
  const auto given = [&](const std::string& name) {
    return derived.contains(name) ? Field(derived.at(name)) : arguments.at(name);
  };
  for (const Variable& variable : main_->program().variables)
    by_variable.push_back(variable.source <= Source::Number ? std::optional(given(variable.name))
                                                            : std::nullopt);

  const auto promise = std::make_shared<std::promise<std::shared_ptr<Event>>>();
  const auto issued = promise->get_future().share();
  std::vector<Field> results;
  Fields named;
  for (const auto& [name, type] : result_types_) {
    results.emplace_back(
        std::make_shared<Field::Impl>(Field::Impl{.type = type, .runtime = runtime_, .issued = issued}));
    named.emplace(name, results.back());
  }

  dg.impl().queue.post([self = shared_from_this(), promise, by_variable = std::move(by_variable),
                        results = std::move(results)]() mutable {
    try {
      // Let go of the fields first, so that whoever wakes up finds their buffers back in the pool.
      auto event = self->issue(std::exchange(by_variable, {}), std::exchange(results, {}));
      promise->set_value(std::move(event));
    } catch (...) {
      promise->set_exception(std::current_exception());
    }
  });
  return Future(std::move(named));
}

std::shared_ptr<Event> Specialization::issue(const std::vector<std::optional<Field>>& arguments,
                                             const std::vector<Field>& results) {
  std::vector<Binding> bindings = bindings_of(constants_);
  for (std::size_t v = 0; v < bindings.size(); ++v)
    if (arguments[v]) bindings[v] = {arguments[v]->impl().await_buffer().get(), arguments[v]->impl().number};

  const auto buffers = main_->run(std::move(bindings));
  for (std::size_t i = 0; i < results.size(); ++i) {
    Field::Impl& result = results[i].impl();
    const int v = main_->program().results[i];
    result.buffer = buffers[i] ? buffers[i] : arguments[v] ? arguments[v]->impl().buffer : constants_[v];
    if (result.type.domain == Domain::scalar())
      result.read_back = runtime_->backend().read(*result.buffer, array_type(result.type));
  }
  return runtime_->backend().mark();
}

bool Specialization::reads(const std::string& input) const {
  return std::ranges::any_of(main_->program().variables, [&](const Variable& variable) {
    return variable.source <= Source::Number && variable.name == input;
  });
}

Explanation Specialization::explain() const {
  Explanation text{.instructions = main_->describe_instructions(),
                   .schedule = main_->describe_schedule(),
                   .dot = to_dot(main_->program()),
                   .source = setup_->source() + main_->source(),
                   .kernels = main_->kernel_count(),
                   .peak_bytes = static_cast<std::int64_t>(main_->peak_bytes())};
  for (const auto& [name, type] : input_types_)
    text.types += fmt::format("input {}: {}\n", name, to_string(type));
  for (const auto& [name, type] : result_types_)
    text.types += fmt::format("result {}: {}\n", name, to_string(type));
  if (!setup_->program().instructions.empty())
    text.instructions = fmt::format("once, from the mesh alone:\n{}\nat each call:\n{}",
                                    setup_->describe_instructions(), text.instructions);
  return text;
}

}  // namespace opflow
