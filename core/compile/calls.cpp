#include <opflow/core/compile/calls.hpp>

#include <algorithm>
#include <utility>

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

Id zeros(Workspace& graph, const std::string& name, const Type& type) {
  const kernel::ArrayType stored = kernel::array_type(type);
  return graph.array({{name, stored, Source::Stored}},
                     std::vector(stored.components, graph.constant(0.0, stored.dtype)));
}

bool is_zero(const Workspace& graph, Id array) {
  return std::ranges::all_of(graph[array].operands, [&](Id id) { return graph.equals(id, 0); });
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
  if (rules_.contains(graph[result].index)) return tangent_by_rule(result, changed);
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
  if (rules_.contains(graph[result].index)) {
    const std::vector<Id> rule = arrays_in(result, Reverse);
    if (const std::size_t known = arrays_in(result, Arguments).size(); std::cmp_greater_equal(argument, known))
      refuse_other(result, argument - known);
    if (rule.empty()) refuse(result, "adjoint");
    return graph.substitute({&rule[argument], 1}, {{rule.back(), weights}})[0];
  }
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
      {"gradient through " + given.name, kernel::array_type(derived.results[0]), Source::Called}, given.priority};
  gradient.call = std::make_shared<TypedCall>(std::move(derived));
  return result_array(gradient, operands, places_.at(graph[result].index));
}

bool Calls::is_result(Id id) const {
  const Value& value = lowered_.graph()[id];
  return value.kind == Kind::Array && places_.contains(value.index);
}

std::vector<Id> Calls::arguments(Id result) const {
  const Value& array = lowered_.graph()[result];
  if (!rules_.contains(array.index)) return array.operands;
  std::vector<Id> all = arrays_in(result, Arguments);
  std::ranges::copy(arrays_in(result, Others), std::back_inserter(all));
  return all;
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
  throw TypeError(places_.at(graph[result].index),
                  fmt::format("'{}' has no {}", given.call ? given.call->callable->name : given.name, derivative),
                  "write it in the operator language, or give it one by with_derivatives()");
}

Id Calls::placeholder(const Expr& e) { return zeros(lowered_.graph(), "placeholder", lowered_.stored(e)); }

// The array with the rules is a stand-in, which Traces::finish() replaces by the value.
Id Calls::with_rules(const Expr& e) {
  check_rules(e);
  Workspace& graph = lowered_.graph();
  const std::string name = abbreviate(e.operand(0), 30);
  const Type type = lowered_.stored(e);
  std::vector<Id> operands = lowered_.components(e.operand(0), *type.dtype);
  for (const Expr& list : e.operands().subspan(Arguments))
    std::ranges::copy(store_arguments(list, name), std::back_inserter(operands));
  const Id rule = result_array({{name, kernel::array_type(type), Source::Number}}, operands, nearest_place(e));
  rules_.emplace(graph[rule].index, e);
  return graph.array({{name, kernel::array_type(type), Source::Stored}}, graph.parts(rule));
}

void Calls::check_rules(const Expr& e) const {
  const auto check = [&](const Expr& given, const Expr& like) {
    const Type &found = lowered_.type(given), &wanted = lowered_.type(like);
    if (found.shape == wanted.shape && is_complex(*found.dtype) == is_complex(*wanted.dtype) &&
        within(lowered_.extent(given), lowered_.extent(like)))
      return;
    throw TypeError(nearest_place(e),
                    fmt::format("the derivative '{}' ({}) does not fit '{}' ({})", abbreviate(given), to_string(found),
                                abbreviate(like), to_string(wanted)),
                    "a tangent has the value's type, and each gradient has its argument's");
  };
  const auto forward = e.operand(Forward).operands(), reverse = e.operand(Reverse).operands();
  if (!forward.empty()) check(forward.back(), e);
  for (std::size_t i = 0; i + 1 < reverse.size(); ++i) check(reverse[i], e.operand(Arguments).operand(i));
}

std::vector<Id> Calls::arrays_in(Id rule, List list) const {
  const Workspace& graph = lowered_.graph();
  const Expr& e = rules_.at(graph[rule].index);
  auto first = graph[rule].operands.begin() + graph.definition(rule).type.components;
  for (int before = Arguments; before < list; ++before) first += std::ssize(e.operand(before).operands());
  return {first, first + std::ssize(e.operand(list).operands())};
}

Id Calls::tangent_by_rule(Id rule, const std::function<Id(Id)>& changed) {
  Workspace& graph = lowered_.graph();
  const std::vector<Id> others = arrays_in(rule, Others), forward = arrays_in(rule, Forward);
  for (std::size_t i = 0; i < others.size(); ++i)
    if (!is_zero(graph, changed(others[i]))) refuse_other(rule, i);
  if (forward.empty()) refuse(rule, "tangent");
  std::map<Id, Id> changes;
  for (std::size_t i = 0; const Id argument : arrays_in(rule, Arguments)) changes[forward[i++]] = changed(argument);
  return graph.substitute({&forward.back(), 1}, changes)[0];
}

void Calls::refuse_other(Id rule, std::size_t other) const {
  const Expr& e = rules_.at(lowered_.graph()[rule].index);
  throw TypeError(nearest_place(e),
                  fmt::format("'{}' has no derivative by '{}'", abbreviate(e), abbreviate(e.operand(Others).operand(other))),
                  "list it among the arguments of with_derivatives()");
}

}  // namespace opflow
