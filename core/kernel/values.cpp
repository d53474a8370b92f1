#include <opflow/core/kernel/values.hpp>

#include <algorithm>

#include <opflow/core/base/mapped.hpp>

namespace opflow::code {

using kernel::Id;
using kernel::Value;

Values::Values(const kernel::Kernel& kernel, Builder& code, int width)
    : graph_(&kernel.graph), code_(&code), width_(width) {
  auto uses = std::make_shared<std::vector<int>>(graph_->size());
  for (const Id root : kernel.roots()) ++(*uses)[root];
  for (const Id id : graph_->cone(kernel.roots()))
    for (const Id operand : (*graph_)[id].operands) ++(*uses)[operand];
  uses_ = uses;
}

Values Values::reading(Reader reader, IsHeld is_held) const {
  Values inner = *this;
  inner.reader_ = std::move(reader);
  inner.is_held_ = std::move(is_held);
  return inner;
}

/// A choice made once for a whole face, such as a boundary state. It is rarely taken, so it gets a branch.
bool Values::is_guarded(Id id) const { return graph_->chooses_by_face(id) && on_faces((*graph_)[id].extent); }

/// The generator chooses the multiply-adds itself, so that rounding does not depend on how a loop is
/// unrolled.
std::optional<Values::Fusable> Values::fusable(Id id) const {
  const Value& sum = (*graph_)[id];
  if (!is_real(sum.dtype) || !(sum.is(Function::Add) || sum.is(Function::Subtract))) return std::nullopt;
  for (const int side : {1, 0}) {
    const Id term = sum.operands[side];
    if ((*graph_)[term].is(Function::Multiply) && (*uses_)[term] == 1 && (*graph_)[term].extent == sum.extent)
      return Fusable{term, sum.operands[1 - side]};
  }
  return std::nullopt;
}

/// The logarithmic mean that `id` is, or is the reciprocal of.
std::optional<Id> Values::log_mean_in(Id id) const {
  const Value& value = (*graph_)[id];
  const Id mean = value.is(Function::Divide) && graph_->equals(value.operands[0], 1) ? value.operands[1] : id;
  return (*graph_)[mean].is(Function::LogMean) && !is_read(id) && !is_read(mean) ? std::optional(mean)
                                                                                 : std::nullopt;
}

LogMean Values::log_mean_for(Id id) const {
  const std::vector<Id> sides = inputs(id);
  return {terms_.at(sides[0]), terms_.at(sides[1]), log_mean_in(id) != id};
}

std::vector<Id> Values::inputs(Id id) const {
  const Value& value = (*graph_)[id];
  if (is_read(id) || terms_.contains(id)) return {};
  if (const auto mean = log_mean_in(id)) return (*graph_)[*mean].operands;
  const auto fused = fusable(id);
  if (!fused) return value.operands;
  return {fused->addend, (*graph_)[fused->product].operands[0], (*graph_)[fused->product].operands[1]};
}

/// What `roots` need whichever way the guards go.
std::vector<Id> Values::unconditional(const std::vector<Id>& roots) const {
  std::vector<Id> found;
  std::unordered_set<Id> seen;
  const auto below = [&](Id id) {
    std::vector<Id> needed = inputs(id);
    if (is_guarded(id) && !needed.empty()) needed.erase(needed.begin() + 1);
    return needed;
  };
  for (const Id root : roots)
    kernel::Graph::walk(
        root, [&](Id id) { return seen.contains(id); }, below,
        [&](Id id) { found.push_back(*seen.insert(id).first); });
  return found;
}

/// For each guarded value, those that can share its branch: they have its condition, and as many
/// guards below them, so that none of them needs another.
std::map<Id, std::vector<Id>> Values::group_guarded(const std::vector<Id>& needed) const {
  std::unordered_map<Id, int> depth;
  for (const Id id : graph_->cone(needed, [&](Id id) { return inputs(id).empty(); })) {
    for (const Id input : inputs(id)) depth[id] = std::max(depth[id], depth[input]);
    depth[id] += is_guarded(id);
  }
  std::map<std::pair<Id, int>, std::vector<Id>> by_guard;
  for (const Id id : needed)
    if (is_guarded(id) && !terms_.contains(id))
      by_guard[{(*graph_)[id].operands[0], depth[id]}].push_back(id);
  std::map<Id, std::vector<Id>> groups;
  for (const auto& [guard, group] : by_guard)
    for (const Id id : group) groups[id] = group;
  return groups;
}

std::vector<Id> Values::loads(const std::vector<Id>& roots) const {
  std::vector<Id> found = unconditional(roots);
  std::erase_if(found, [&](Id id) {
    return terms_.contains(id) || !((*graph_)[id].kind == kernel::Kind::Part || (*graph_)[id].is_trace());
  });
  return found;
}

void Values::compute_slow(const std::vector<Id>& roots) {
  std::vector<Id> slow = unconditional(roots);
  std::erase_if(slow, [&](Id id) { return !(*graph_)[id].is_slow_function(); });
  std::unordered_map<Id, int> depth;
  std::map<int, std::vector<Id>> levels;
  for (const Id id : unconditional(slow)) {
    for (const Id input : inputs(id)) depth[id] = std::max(depth[id], depth[input] + 1);
    levels[depth[id]].push_back(id);
  }
  for (const auto& [level, values] : levels) compute(values);
}

void Values::compute_log_means(const std::vector<std::pair<Values*, std::vector<Id>>>& wanted) {
  std::vector<std::pair<Values*, Id>> owners;
  for (const auto& [values, roots] : wanted)
    for (const Id id : values->unconditional(roots))
      if (values->log_mean_in(id)) {
        values->compute(values->inputs(id));
        owners.emplace_back(values, id);
      }
  std::erase_if(owners, [](const auto& owner) { return owner.first->terms_.contains(owner.second); });
  if (owners.empty()) return;
  const std::vector<Term> means = emit_log_means(
      *owners[0].first->code_,
      mapped(owners, [](const auto& owner) { return owner.first->log_mean_for(owner.second); }));
  for (std::size_t i = 0; i < owners.size(); ++i) owners[i].first->define(owners[i].second, means[i]);
}

void Values::compute_invariant(const std::vector<Id>& roots, kernel::Extent extent) {
  std::vector<Id> invariant = unconditional(roots);
  std::erase_if(invariant, [&](Id id) { return !within((*graph_)[id].extent, extent); });
  compute(invariant);
}

void Values::compute(const std::vector<Id>& roots) {
  const std::vector<Id> needed = unconditional(roots);
  const std::unordered_set<Id> outside(needed.begin(), needed.end());
  const auto groups = group_guarded(needed);

  const auto below = [&](Id id) {
    if (!groups.contains(id)) return inputs(id);
    std::vector<Id> before;
    for (const Id member : groups.at(id))
      before.insert(before.end(), (*graph_)[member].operands.begin(), (*graph_)[member].operands.end());
    before = graph_->cone(before, [&](Id below) { return outside.contains(below) || inputs(below).empty(); });
    std::erase_if(before, [&](Id below) { return !outside.contains(below); });
    return before;
  };
  const auto visit = [&](Id id) {
    if (groups.contains(id))
      emit_guarded(groups.at(id));
    else
      terms_.emplace(id, code_->let("v", emit(id)));
  };
  for (const Id root : roots)
    kernel::Graph::walk(root, [&](Id id) { return terms_.contains(id); }, below, visit);
}

Term Values::emit(Id id) {
  const Value& value = (*graph_)[id];
  const Type type{value.dtype, width_};
  if (value.kind == kernel::Kind::Constant) return literal(value.constant, type);
  if (is_read(id)) return convert(reader_(id), type);

  if (log_mean_in(id)) return emit_log_means(*code_, {log_mean_for(id)})[0];

  std::vector<Term> in;
  for (const Id input : inputs(id)) in.push_back(terms_.at(input));
  if (value.kind == kernel::Kind::Convert) return convert(in[0], type);
  const auto fused = fusable(id);
  if (!fused) return apply(value.function, std::move(in));
  if (value.is(Function::Subtract)) {
    Term& subtracted = fused->product == value.operands[1] ? in[1] : in[0];
    subtracted = apply(Function::Negate, {subtracted});
  }
  return multiply_add(in[1], in[2], in[0]);
}

void Values::emit_guarded(const std::vector<Id>& group) {
  const Term condition = terms_.at((*graph_)[group[0]].operands[0]);
  std::vector<Term> results;
  std::vector<Id> taken;
  for (const Id id : group) {
    results.push_back(code_->variable("v", terms_.at((*graph_)[id].operands[2])));
    taken.push_back((*graph_)[id].operands[1]);
  }
  code_->when(any_lane(condition), [&] {
    Values branch = *this;
    branch.compute(taken);
    for (std::size_t i = 0; i < group.size(); ++i)
      code_->assign(results[i], width_ == 1
                                    ? branch[taken[i]]
                                    : apply(Function::Where, {condition, branch[taken[i]], results[i]}));
  });
  for (std::size_t i = 0; i < group.size(); ++i) terms_.emplace(group[i], results[i]);
}

}  // namespace opflow::code
