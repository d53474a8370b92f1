#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/types/inlining.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/field_impl.hpp>
#include <opflow/solver/mesh_arrays.hpp>

namespace opflow {
namespace {

[[noreturn]] void refuse_foreign(const std::string& name, const Domain& domain) {
  const std::string place = fmt::format("argument '{}'", name);
  if (domain.kind == Domain::Kind::Points)
    throw TypeError(place,
                    fmt::format("the field is on {}, which the operator is not bound to", to_string(domain)),
                    "make it on the operator's own geometry or discretization");
  throw InputError(place, "the field belongs to another discretization",
                   "copy it over with Discretization::project, or give its values() to Geometry::field");
}

}  // namespace

const Field& Future::operator[](const std::string& name) const {
  if (const auto result = results_.find(name); result != results_.end()) return result->second;
  throw InputError("Future", fmt::format("the operator has no result '{}'", name),
                   suggest(name, names_of(results_)));
}

bool Future::ready() const {
  return std::ranges::all_of(results_, [](const auto& result) {
    const auto& issued = result.second.impl().issued;
    try {
      return !issued.valid() ||
             (issued.wait_for(std::chrono::seconds(0)) == std::future_status::ready && issued.get()->done());
    } catch (...) {
      return true;  // A failure is an outcome too, and get() will throw it.
    }
  });
}

const Fields& Future::get() const& {
  for (const auto& [name, field] : results_)
    if (field.impl().issued.valid()) field.impl().issued.get()->wait();
  return results_;
}

BoundOperator::Impl::Impl(NamedExprs bound, Discretization on)
    : results(std::move(bound)),
      dg(std::move(on)),
      options(dg.impl().options),
      inputs_(input_names(values_of(results))) {
  if (space_of(dg).mesh) check_against_mesh(results, dg.mesh());
}

Specialization& BoundOperator::Impl::specialize(const Fields& arguments) {
  std::vector<Type> signature;
  signature.reserve(inputs_.size());
  for (const std::string& name : inputs_) {
    const auto argument = arguments.find(name);
    signature.push_back(argument == arguments.end() ? Type() : argument->second.type());
    if (argument != arguments.end() && argument->second.impl().runtime &&
        argument->second.impl().runtime != dg.impl().runtime)
      refuse_foreign(name, *argument->second.type().domain);
  }
  const std::scoped_lock lock(mutex_);
  for (const auto& [known, program] : programs_)
    if (known == signature) return *program;
  TypeContext context = type_context(dg, arguments);
  context.complete = !is_template;
  if (!written.empty()) infer_types(written, context);
  NamedExprs all = results;
  if (check) all.insert(all.end(), check->needs.begin(), check->needs.end());
  Types types = infer_types(all, context);
  if (NamedExprs inlined = inline_calls(all, types); inlined != all)
    types = infer_types(all = std::move(inlined), context);
  auto program = std::make_shared<Specialization>(all, types, dg, arguments, options);
  return *programs_.emplace_back(signature, std::move(program)).second;
}

Fields BoundOperator::Impl::run_checked(const Fields& arguments, bool is_solution) {
  Fields computed = specialize(arguments).submit(dg, arguments).get();
  check->run(computed, is_solution);
  return computed;
}

Future BoundOperator::submit(const Fields& arguments) const {
  if (impl_->check) return Future(impl_->run_checked(arguments, false));
  return impl_->specialize(arguments).submit(impl_->dg, arguments);
}

Explanation BoundOperator::explain(const Fields& arguments) const {
  return impl_->specialize(arguments).explain();
}

BoundOperator bind(const Operator& op, const Discretization& dg) {
  TypeContext context{.dimension = space_of(dg).dimension, .precision = dg.precision()};
  if (space_of(dg).block_count() == 1) context.nodes_per_element = space_of(dg).most_nodes();
  infer_types(op.results(), context);
  return BoundOperator(std::make_shared<BoundOperator::Impl>(op.results(), dg));
}

BoundOperator bind_template(NamedExprs results, const Discretization& dg) {
  auto impl = std::make_shared<BoundOperator::Impl>(std::move(results), dg);
  impl->is_template = true;
  return BoundOperator(std::move(impl));
}

Domain default_domain(const BoundOperator& op, const std::string& input) {
  const std::optional<Domain> used = Operator(op.impl().results).input_types().at(input).domain;
  return used && used->kind == Domain::Kind::Points ? *used : op.impl().home;
}

BoundOperator seldom(BoundOperator bound) {
  bound.impl().options.seldom = true;
  return bound;
}

Fields evaluate_once(const BoundOperator& bound, const Fields& arguments) {
  bound.impl().options.hoist = false;
  return seldom(bound)(arguments);
}

}  // namespace opflow
