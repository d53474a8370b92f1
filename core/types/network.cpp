#include <opflow/core/types/network.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/expr/callable.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/types/messages.hpp>

namespace opflow::typing {
namespace {

/// The conditions in a Boundaries node, and the states in a Condition, have one name each.
void check_distinct(const Expr& table) {
  std::map<std::string, const Expr*> seen;
  for (const Expr& entry : table.operands()) {
    const std::string& name = entry.attribute().name();
    const auto [first, is_new] = seen.emplace(name, &entry);
    if (is_new) continue;
    if (table.op() == Op::Condition)
      reject(entry, fmt::format("boundary \"{}\" has two states for '{}'", table.attribute().name(), name),
             "remove one of them");
    reject(
        entry,
        fmt::format("boundary \"{}\" is covered twice; its other condition is{}", name, at(*first->second)),
        "give all its states in one condition");
  }
}

}  // namespace

Network::Network(const NamedExprs& results, const TypeContext& context)
    : results_(results), context_(context) {
  const std::vector<Expr> order = postorder(values_of(results));
  nodes_.reserve(order.size());
  numbers_.reserve(order.size());
  for (const Expr& e : order) {
    const int i = size();
    numbers_.emplace(e, i);
    nodes_.push_back({e});
    for (const Expr& operand : e.operands()) link(i, number(operand));
    if (e.op() == Op::Input) find_argument(nodes_[i]);
    if (e.op() == Op::Boundaries || e.op() == Op::Condition) check_distinct(e);
  }
  link_states();
}

void Network::link(int user, int operand) {
  nodes_[user].operands.push_back(operand);
  nodes_[operand].users.push_back(user);
}

void Network::find_argument(Node& input) const {
  const std::string& name = input.attribute().name();
  if (const auto found = context_.arguments.find(name); found != context_.arguments.end()) {
    input.argument = &found->second;
  } else if (context_.complete) {
    const std::vector<std::string> given = names_of(context_.arguments);
    reject(input.expr, fmt::format("the input '{}' is missing", name),
           fmt::format("pass an argument named '{}'{}", name,
                       given.empty() ? "" : "; of those given, " + suggest(name, given)));
  }
}

void Network::link_states() {
  std::map<std::string, std::vector<int>> fields;
  for (const auto& [name, argument] : context_.arguments) fields.try_emplace(name);
  for (int i = 0; i < size(); ++i)
    if (nodes_[i].op() == Op::Input || nodes_[i].op() == Op::Field)
      fields[nodes_[i].attribute().name()].push_back(i);

  for (int i = 0; i < size(); ++i) {
    if (nodes_[i].op() != Op::State) continue;
    const std::string& name = nodes_[i].attribute().name();
    if (const auto found = fields.find(name); found != fields.end()) {
      for (const int field : found->second) link(i, field);
    } else if (context_.complete) {
      reject(nodes_[i].expr, fmt::format("there is a boundary state for '{}', but no such field", name),
             suggest(name, names_of(fields)));
    }
  }
}

Type call_type(const Node& call, const std::function<Type(int)>& known, DType precision) try {
  std::vector<Type> arguments(call.operands.size());
  std::ranges::transform(call.operands, arguments.begin(), known);
  const auto& [callable, result] = call.attribute().as<Called>();
  return callable->result_type(result, arguments, precision);
} catch (const TypeError& error) {
  throw TypeError(to_string(nearest_place(call.expr)), error);
}

}  // namespace opflow::typing
