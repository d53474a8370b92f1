#include <opflow/solver/tape/pullback.hpp>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include <opflow/core/base/mapped.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/expr/derivatives.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/solver/packing.hpp>
#include <opflow/solver/specialization.hpp>

namespace opflow {
namespace {

std::string result_name(const std::string& result) { return "(result " + result + ")"; }
std::string cotangent_name(const std::string& name) { return "(cotangent of " + name + ")"; }

/// The sum of the terms of a cotangent so far.
struct Cotangent {
  Expr sum;
  /// Whether a kernel that needs it had better read it than compute it again.
  bool is_costly = false;
};

}  // namespace

Pullback::Pullback(const NamedExprs& results, Discretization dg, Fields arguments,
                   const std::vector<std::string>& variables, const std::vector<StageValue>& stages)
    : dg_(std::move(dg)), arguments_(std::move(arguments)), varying_(variables.begin(), variables.end()) {
  const std::vector<Expr> roots = values_of(results);
  std::ranges::set_intersection(input_names(roots), varying_, std::back_inserter(variables_));

  std::unordered_map<Expr, Expr> acts_on;
  for (const auto& [value, argument] : stages) acts_on.emplace(value, argument);
  std::unordered_set<Expr> cuts;
  Types types;
  if (!stages.empty()) {
    const auto around_stages = [&](const Expr& e) {
      return acts_on.contains(e) ? std::span<const Expr>(&acts_on.at(e), 1) : e.operands();
    };
    for (const Expr& e : postorder(roots, around_stages))
      if (acts_on.contains(e) || e.op() == Op::Store) cuts.insert(e);
    TypeContext context = type_context(dg_, arguments_);
    context.complete = false;
    types = infer_types(results, context);
  }

  // Each node, with inputs in place of the cuts in it.
  std::unordered_map<Expr, Expr> cut_off;
  std::map<std::string, Expr> unsaved;
  for (const Expr& e : postorder(roots)) {
    const Expr rest(e.op(), mapped(e.operands(), [&](const Expr& a) { return cut_off.at(a); }), e.attribute(),
                    e.place());
    if (!cuts.contains(e)) {
      cut_off.emplace(e, rest);
      continue;
    }
    const std::string name = numbered("cut", pieces_.size());
    const bool is_stored = e.op() == Op::Store;
    add_piece({name, is_stored ? rest.operand(0) : rest, {}, acts_on.contains(e), is_stored});
    if (pieces_.back().is_stage)
      for (const std::string& read : pieces_.back().reads)
        if (const auto cut = unsaved.extract(read)) saved_.emplace_back(read, cut.mapped());
    unsaved.emplace(name, e);
    varying_.insert(name);
    arguments_.emplace(name, placeholder(dg_, types.at(e).type));
    cut_off.emplace(e, input(name));
  }
  for (const auto& [name, e] : results) add_piece({result_name(name), cut_off.at(e), {}, stages.empty()});
}

void Pullback::add_piece(Piece piece) {
  std::ranges::set_intersection(input_names({&piece.formula, 1}), varying_, std::back_inserter(piece.reads));
  pieces_.push_back(std::move(piece));
}

Pullback::Compiled Pullback::compile(const Fields& seeds) const {
  Fields arguments = arguments_;
  std::map<std::string, Cotangent> cotangents;
  for (const auto& [name, seed] : seeds) {
    cotangents.emplace(name, Cotangent{input(cotangent_name(name))});
    arguments.emplace(cotangent_name(name), seed.type().dtype ? placeholder(dg_, seed.type()) : seed);
  }
  std::set<std::string> reached;
  for (auto piece = pieces_.rbegin(); piece != pieces_.rend(); ++piece) {
    if (!cotangents.contains(piece->name)) continue;
    const auto [sum, is_costly] = cotangents.at(piece->name);
    const Expr weight = piece->is_stored && is_costly ? stored(sum, cotangent_name(piece->name)) : sum;
    const bool is_copy = piece->formula.op() == Op::Input && !piece->is_stage;
    for (const std::string& name : piece->reads) {
      const Expr term = is_copy ? weight : adjoint(piece->formula, input(name), weight);
      const auto [total, is_first] = cotangents.try_emplace(name, Cotangent{term, piece->is_stage});
      if (!is_first) total->second = {total->second.sum + term, true};
      // Otherwise the last kernel would be left with a field's terms from all stages.
      if (piece->is_stage && std::ranges::count(variables_, name) > 0 &&
          arguments_.at(name).type().domain != Domain::scalar())
        total->second.sum = stored(total->second.sum, cotangent_name(name));
      reached.insert(name);
    }
  }
  NamedExprs results;
  for (const std::string& name : variables_)
    if (reached.contains(name)) results.emplace_back(name, cotangents.at(name).sum);
  return {Routine(results, dg_, std::move(arguments)), names_of(results)};
}

void Pullback::operator()(Fields values, const Fields& cotangents, Fields& sums) {
  Fields seeds;
  for (const auto& [name, cotangent] : cotangents) seeds.emplace(result_name(name), cotangent);
  for (const std::string& name : variables_)
    if (const auto sum = sums.find(name); sum != sums.end()) seeds.insert(*sum);
  const std::vector<std::string> key = names_of(seeds);
  if (!compiled_.contains(key)) compiled_.emplace(key, compile(seeds));

  const auto& [routine, variables] = compiled_.at(key);
  if (variables.empty()) return;
  for (const auto& [name, seed] : seeds) values.emplace(cotangent_name(name), seed);
  const Future found = routine(std::move(values));
  for (const std::string& name : variables) sums.insert_or_assign(name, found[name]);
}

}  // namespace opflow
