#include <opflow/core/compile/calls.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/mapped.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>

namespace opflow {
namespace {

using Values = std::vector<double>;

/// Those of `size` entries that lie at flagged nodes.
std::vector<std::size_t> flagged(const Values& flags, std::size_t size) {
  std::vector<std::size_t> entries;
  for (std::size_t i = 0; i < size; ++i)
    if (flags[i / (size / flags.size())] != 0) entries.push_back(i);
  return entries;
}

/// A boundary's values are held among those of all faces, but a host function sees only its own.
/// `masked` says which of the arguments, and last whether the result, are on a boundary. The function
/// returned takes a further argument for each of those: a flag at each face node, set on that boundary.
HostFunction on_all_faces(HostFunction function, std::vector<bool> masked) {
  function.body = [body = std::move(function.body), masked = std::move(masked)](std::span<const Values> given,
                                                                                std::span<double> result) {
    std::vector<Values> arguments(masked.size() - 1);
    auto flags = given.begin() + std::ssize(arguments);
    for (std::size_t a = 0; a < arguments.size(); ++a) {
      if (!masked[a])
        arguments[a] = given[a];
      else
        for (const std::size_t i : flagged(*flags++, given[a].size())) arguments[a].push_back(given[a][i]);
    }
    if (!masked.back()) return body(arguments, result);

    const std::vector<std::size_t> entries = flagged(*flags, result.size());
    Values own(entries.size());
    body(arguments, own);
    for (std::size_t i = 0; i < own.size(); ++i) result[entries[i]] = own[i];
  };
  return function;
}

}  // namespace

std::vector<Id> Calls::store_arguments(const Expr& e, const std::string& callee) {
  return mapped(e.operands(), [&](const Expr& a) { return lowered_.store(a, "argument of " + callee); });
}

Id Calls::result_array(const kernel::ArrayDefinition& definition, std::vector<Id> arguments, Place place) {
  const Id array = lowered_.graph().array(definition, std::move(arguments));
  places_.emplace(lowered_.graph()[array].index, std::move(place));
  return array;
}

Id Calls::host_function(const Expr& e) {
  Workspace& graph = lowered_.graph();
  const auto& function = e.attribute().as<std::shared_ptr<const HostFunction>>();
  std::vector<Id> arguments = store_arguments(e, function->name);
  kernel::ArrayDefinition result{{function->name, kernel::array_type(lowered_.type(e)), Source::Called},
                                 function->priority};

  std::vector<Expr> values(e.operands().begin(), e.operands().end());
  values.push_back(e);
  std::vector<bool> masked;
  for (const Expr& value : values) {
    const Domain& domain = *lowered_.type(value).domain;
    masked.push_back(domain.kind == Domain::Kind::Boundary);
    if (masked.back())
      arguments.push_back(graph.array({{"nodes of " + domain.name, {DType::Bool, lowered_.extent(value)}}},
                                      {graph.on_boundary(domain.name)}));
  }
  result.function = std::ranges::count(masked, true) == 0
                        ? function
                        : std::make_shared<HostFunction>(on_all_faces(*function, masked));
  return result_array(result, arguments, nearest_place(e));
}

Id Calls::callable(const Expr& e) {
  const auto& [callable, result] = e.attribute().as<Called>();
  Shared& shared = calls_[Expr(Op::Call, {e.operands().begin(), e.operands().end()}, Called{callable}, {})];
  if (!shared.call) {
    TypedCall call{callable, mapped(e.operands(), [&](const Expr& a) { return lowered_.stored(a); })};
    for (int i = 0; i < std::ssize(callable->results); ++i)
      call.results.push_back(callable->result_type(i, call.arguments, lowered_.graph().precision()));
    shared = {std::make_shared<TypedCall>(std::move(call)), store_arguments(e, callable->name)};
  }
  kernel::ArrayDefinition definition{
      {callable->results[result], kernel::array_type(lowered_.type(e)), Source::Called}, callable->priority};
  definition.call = shared.call;
  definition.result = result;
  return result_array(definition, shared.arguments, nearest_place(e));
}

Id Calls::tangent(Id result, const std::function<Id(Id)>& changed) {
  Workspace& graph = lowered_.graph();
  if (rules_.has(result)) return rules_.tangent(result, changed);
  kernel::ArrayDefinition definition = graph.definition(result);
  const Place place = places_.at(graph[result].index);
  const std::shared_ptr<const TypedCall> call = definition.call;
  std::vector<Id> both = graph[result].operands, linear = both;
  bool is_linear = true;
  for (std::size_t i = 0; i < linear.size(); ++i) {
    const Id change = both.emplace_back(changed(linear[i]));
    if (call && call->callable->linear_arguments.contains(i))
      linear[i] = change;
    else
      is_linear &= is_zero(graph, change);
  }
  if (is_linear) return result_array(definition, linear, place);

  if (!call || !call->callable->tangent()) refuse(result, "derivative");
  if (!tangents_.contains(call)) {
    TypedCall derived{call->callable->tangent(), call->arguments, call->results};
    std::ranges::copy(call->arguments, std::back_inserter(derived.arguments));
    tangents_[call] = std::make_shared<TypedCall>(std::move(derived));
  }
  definition.call = tangents_.at(call);
  return result_array(definition, both, place);
}

Id Calls::adjoint(Id result, int argument, Id weights) {
  Workspace& graph = lowered_.graph();
  if (rules_.has(result)) return rules_.adjoint(result, argument, weights);
  const kernel::ArrayDefinition given = graph.definition(result);
  const auto callable = given.call ? given.call->callable->adjoint(argument) : nullptr;
  if (!callable) refuse(result, given.call && given.call->callable->tangent() ? "adjoint" : "derivative");

  TypedCall derived{callable, given.call->arguments, {given.call->arguments[argument]}};
  std::vector<Id> operands = graph[result].operands;
  for (int r = 0; r < std::ssize(given.call->results); ++r) {
    const Type& type = derived.arguments.emplace_back(given.call->results[r]);
    operands.push_back(r == given.result ? weights : zeros(graph, "no weights", type));
  }
  kernel::ArrayDefinition gradient{
      {"gradient through " + given.name, kernel::array_type(derived.results[0]), Source::Called},
      given.priority};
  gradient.call = std::make_shared<TypedCall>(std::move(derived));
  return result_array(gradient, operands, places_.at(graph[result].index));
}

bool Calls::is_result(Id id) const {
  const Value& value = lowered_.graph()[id];
  return value.kind == Kind::Array && (places_.contains(value.index) || rules_.has(id));
}

std::vector<Id> Calls::arguments(Id result) const {
  return rules_.has(result) ? rules_.arguments(result) : lowered_.graph()[result].operands;
}

std::vector<Id> Calls::entries_of_arguments(Id result) const {
  std::vector<Id> entries;
  for (const Id argument : arguments(result))
    std::ranges::copy(lowered_.graph().parts(argument), std::back_inserter(entries));
  return entries;
}

void Calls::refuse(Id result, const std::string& derivative) const {
  const Workspace& graph = lowered_.graph();
  const kernel::ArrayDefinition& given = graph.definition(result);
  throw TypeError(
      places_.at(graph[result].index),
      fmt::format("'{}' has no {}", given.call ? given.call->callable->name : given.name, derivative),
      "write it in the operator language, or give it one by with_derivatives()");
}

}  // namespace opflow
