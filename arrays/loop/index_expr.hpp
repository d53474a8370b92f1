// Expressions within a loop kernel. An input is an integer: a loop index or a parameter. A load is a node
// of its own, with the variable's name, and its subscripts as operands.
#pragma once

#include <algorithm>
#include <utility>

#include <opflow/arrays/loop/integer_set.hpp>
#include <opflow/core/expr/evaluator.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>

namespace opflow::loop {

template <class List, class T>
bool has(const List& list, const T& entry) {
  return std::ranges::find(list, entry) != list.end();
}
/// Appends those that are new.
void add_names(Names& names, const Names& more);
Names joined(Names names, const Names& more);

Expr integer(const std::string& name, const Place& place = {});
Expr load(const std::string& variable, std::vector<Expr> subscripts, const Place& place = {});
inline bool is_load(const Expr& e) { return e.op() == Op::Load; }
inline const std::string& name_of(const Expr& e) { return e.attribute().name(); }
inline bool is_load(const Expr& e, const std::string& variable) {
  return is_load(e) && name_of(e) == variable;
}
inline std::vector<Expr> subscripts_of(const Expr& e) { return {e.operands().begin(), e.operands().end()}; }
std::optional<std::int64_t> literal_integer(const Expr& e);
/// Without annotations and the casts that substituted() adds, which leave an integer as it is.
const Expr& bare(const Expr& e);

/// A subscript that another number can be added to without wrapping, whatever its integer dtype.
Expr widened(const Expr& subscript);
bool is_widened(const Expr& e);

/// In the order of evaluation.
std::vector<Expr> nodes_of(const Expr& e);
Names integers_in(const Expr& e);
Names loaded_in(const std::vector<Expr>& roots);
Expr rewritten(const Expr& e, const std::function<Expr(const Expr&)>& rule);
/// Replaces integers. A literal keeps an integer's dtype outside subscripts.
Expr substituted(const Expr& e, const std::map<std::string, Expr>& values);
/// With each load as an input that is named by its text, which inference can work on.
Expr spelled(const Expr& e);
std::string text_of(const Expr& e);
/// "[n, 3]"
std::string text_of(const std::vector<Expr>& list);
/// "i = 3, n = 4"
std::string text_of(const LoopParameters& values);

/// None unless it is quasi-affine in integers.
std::optional<Affine> affine(const Expr& e);
std::optional<Set> affine_condition(const Expr& e);
/// Whether a subscript of the load is not affine.
bool is_indirect(const Expr& access);
/// Of an expression in integers, all of which have values.
std::int64_t value_at(const Expr& e, const LoopParameters& values);

/// A function that is defined only where some loop runs, as an expression for all values: one formula if that
/// will do, and else with `otherwise` beyond.
Expr everywhere(const Affine& partial, std::int64_t otherwise);

/// So many consecutive values from a first one.
struct Window {
  Affine first;
  std::int64_t size;
};

/// The smallest window of constant size that holds the values in `set`, and moves with `known`.
std::optional<Window> window_of(const Set& set, const Affine& value, const Names& known);

}  // namespace opflow::loop
