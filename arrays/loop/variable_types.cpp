#include <opflow/arrays/loop/variable_types.hpp>

#include <fmt/core.h>

#include <opflow/arrays/loop/wide_integers.hpp>
#include <opflow/core/base/diagnostics.hpp>

namespace opflow::loop {
namespace {

std::optional<DType> settled_dtype(const Variable& variable, const DTypes& given) {
  const auto found = given.find(variable.name);
  return variable.dtype || found == given.end() ? variable.dtype : found->second;
}

/// A load within a subscript has no say in the value's type.
std::vector<Expr> leaves_of(const Expr& root) {
  const Names used = integers_in(spelled(root));
  std::vector<Expr> leaves = nodes_of(root);
  std::erase_if(leaves, [&](const Expr& e) {
    return !(is_load(e) || e.op() == Op::Input) || !has(used, name_of(spelled(e)));
  });
  return leaves;
}

bool is_plain_number(const Expr& e) {
  return std::ranges::all_of(nodes_of(e),
                             [](const Expr& n) { return n.op() == Op::Literal || n.op() == Op::Pointwise; });
}

}  // namespace

DType precision_of(const Nest& nest, const DTypes& given) {
  std::vector<DType> dtypes;
  for (const Variable& variable : nest.variables)
    if (const auto dtype = settled_dtype(variable, given); dtype && !variable.is_temporary)
      dtypes.push_back(*dtype);
  return opflow::precision_of(dtypes);
}

VariableTypes::VariableTypes(const Nest& nest, const DTypes& given, const Widths& widths)
    : precision_(precision_of(nest, given)) {
  for (const Variable& variable : nest.variables)
    if (const auto dtype = settled_dtype(variable, given))
      types_[variable.name] = {*dtype, variable.entry.value_or(Shape{})};
  for (const Statement& statement : nest.statements)
    if (!statement.is_barrier() && is_plain_number(statement.value)) {
      const bool is_truth = std::holds_alternative<bool>(statement.value.attribute());
      literals_.emplace(name_of(statement.target),
                        statement.is_neutral && !is_truth ? Expr(0) : statement.value);
    }
  learn(nest, given);
  for (const Variable& variable : nest.variables)
    if (!types_.contains(variable.name) && literals_.contains(variable.name)) {
      widen(variable, literals_.at(variable.name), false);
      learn(nest, given);
    }
  for (const Variable& variable : nest.variables)
    if (!types_.contains(variable.name) && !nest.users(variable.name).empty())
      throw TypeError(variable.place, fmt::format("the dtype of '{}' cannot be inferred", variable.name),
                      fmt::format("declare it, as in '{}: float64'{}", variable.name,
                                  variable.is_temporary ? "" : ", or pass it as an argument"));
  for (const Variable& variable : nest.variables) types_.emplace(variable.name, Type(precision_, Shape{}));
  make_room(nest, given, widths);
}

void VariableTypes::learn(const Nest& nest, const DTypes& given) {
  for (bool changed = true; std::exchange(changed, false);)
    for (const Statement& statement : nest.statements) changed |= learn_from(nest, statement, given);
}

/// Widens what could overflow, and the integers that are computed from it. Other variables keep their dtypes.
void VariableTypes::make_room(const Nest& nest, DTypes given, const Widths& widths) {
  const std::map<std::string, Type> before = types_;
  for (const Variable& variable : nest.variables) {
    const std::string& name = variable.name;
    DType& held = *types_.at(name).dtype;
    const auto wraps_by_design = [&](const Statement& s) {
      return s.writes(name) && is_modular(spelled(s.value), inputs_of(s.value, integers_), precision_);
    };
    const bool is_open = !settled_dtype(variable, given),
               is_number = !variable.dtype && variable.rank() == 0 && !nest.writes(name),
               is_sum = variable.is_sum ||
                        (variable.is_running &&
                         !(held == DType::UInt32 && std::ranges::any_of(nest.statements, wraps_by_design)));
    if (is_open || is_number) like_indices_.push_back(name);
    if (is_sum) sums_.push_back(name);
    if (is_sum && is_open && is_integer(held) && held != DType::UInt64) held = DType::Int64;
    if (is_sum && is_open && widths.has_long_sums && variable.is_temporary && held >= DType::Float32)
      held = *promote(held, DType::Float64);
    if (!is_integer(held)) given.emplace(name, held);
  }
  integers_ = widths.integers;
  if (types_ != before || integers_ != DType::Int32) learn(nest, given);
}

Expr VariableTypes::as_value(const Expr& e) const {
  return rewritten(spelled(e), [&](const Expr& node) {
    const bool is_fixed = integers_ != DType::Int32 && node.op() == Op::Cast && bare(node) != node;
    return is_fixed ? cast(bare(node), integers_) : node;
  });
}

bool VariableTypes::learn_from(const Nest& nest, const Statement& statement, const DTypes& given) {
  if (statement.is_barrier() || statement.is_neutral) return false;
  bool is_guessed = false;
  const Expr value = rewritten(statement.value, [&](const Expr& e) {
    if (!is_load(e) || types_.contains(name_of(e))) return e;
    is_guessed = true;
    return literals_.contains(name_of(e)) ? literals_.at(name_of(e)) : Expr(0);
  });
  const Variable& target = nest.at(name_of(statement.target));
  const auto is_known = [&](const Expr& e) {
    return !is_load(e) || types_.contains(name_of(e)) || name_of(e) == target.name ||
           literals_.contains(name_of(e));
  };
  if (is_guessed && (leaves_of(value).empty() || !std::ranges::all_of(leaves_of(statement.value), is_known)))
    return false;
  if (is_plain_number(value) && !types_.contains(target.name)) return false;
  return widen(target, value, settled_dtype(target, given).has_value());
}

bool VariableTypes::widen(const Variable& variable, const Expr& value, bool has_dtype) {
  std::map<std::string, Type> inputs = inputs_of(value, integers_);
  const auto known = types_.find(variable.name);
  // A choice between the two has the type that holds both.
  const bool is_known = known != types_.end();
  inputs["#"] = DType::Bool;
  if (is_known) inputs[variable.name + " itself"] = known->second;
  const Expr both(
      Op::Pointwise,
      {integer("#"), is_known ? integer(variable.name + " itself") : as_value(value), as_value(value)},
      Function::Where, nearest_place(value));
  const Type found = inline_types({{"value", both}}, inputs, precision_).at("value");
  Type type(has_dtype ? *known->second.dtype : *found.dtype, variable.entry.value_or(*found.shape));
  if (variable.is_sum && type.dtype < DType::UInt64) type.dtype = DType::Int64;
  return std::exchange(types_[variable.name], type) != type;
}

std::map<std::string, Type> VariableTypes::inputs_of(const Expr& e, DType integers) const {
  std::map<std::string, Type> inputs;
  for (const Expr& leaf : leaves_of(e)) {
    Type& type = inputs[name_of(spelled(leaf))] = is_load(leaf) ? types_.at(name_of(leaf)) : Type(integers);
    if (type.dtype == DType::Int32 && has(like_indices_, name_of(leaf))) type.dtype = integers;
  }
  return inputs;
}

InlineFunction VariableTypes::compile(const Expr& e) const {
  return {{{"value", as_value(e)}}, inputs_of(e, integers_), precision_};
}

InlineFunction VariableTypes::compile_subscript(const Expr& subscript, const std::string& array,
                                                DType integers, const Place& place) const {
  const std::map<std::string, Type> inputs = inputs_of(subscript, integers);
  const auto whole_dtype = [&](const Expr& part) {
    const Type type = inline_types({{"value", part}}, inputs, precision_).at("value");
    if (is_integer(*type.dtype) && type.shape->rank() == 0) return *type.dtype;
    throw TypeError(place,
                    fmt::format("the subscript '{}' of '{}' is {}, and not one whole number", text_of(part),
                                array, type.shape->rank() > 0 ? "a vector" : to_string(*type.dtype)),
                    "divide with //, or convert with cast(a, int64)");
  };
  // With a signed number a uint64 would become a real one. What int64 does not hold is out of bounds anyway.
  const Expr whole = rewritten(spelled(subscript), [&](const Expr& e) {
    return is_widened(e) && whole_dtype(e.operand(0)) == DType::UInt64 ? cast(e.operand(0), DType::Int64) : e;
  });
  whole_dtype(whole);
  return {{{"value", whole}}, inputs, precision_};
}

InlineFunction VariableTypes::compile(const Statement& statement) const {
  const std::string& target = name_of(statement.target);
  const std::map<std::string, Type> inputs = inputs_of(statement.value, integers_);
  Expr value = as_value(statement.value);
  const Type found = inline_types({{"value", value}}, inputs, precision_).at("value");
  if (found.shape->rank() > 0 && found.shape != entry(target))
    throw TypeError(statement.place,
                    fmt::format("an entry of '{}' has the shape {}, and this value {}", target,
                                to_string(entry(target)), to_string(*found.shape)),
                    "assign a scalar, or a vector of that shape");
  if (is_complex(*found.dtype) && !is_complex(dtype(target)))
    throw TypeError(statement.place,
                    fmt::format("'{}' is {}, and this value is complex", target, to_string(dtype(target))),
                    "assign real(), imag() or abs() of it");
  const auto is_narrow_data = [&](const Expr& e) {
    return is_load(e) && is_integer(dtype(name_of(e))) && size_of(dtype(name_of(e))) < 8;
  };
  if (has(sums_, target) && std::ranges::any_of(leaves_of(statement.value), is_narrow_data))
    value = in_wide_integers(value, inputs, precision_);
  return {{{"value", Expr(Op::Cast, {value}, Type(dtype(target)), statement.place)}}, inputs, precision_};
}

}  // namespace opflow::loop
