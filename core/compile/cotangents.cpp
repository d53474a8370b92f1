#include <opflow/core/compile/cotangents.hpp>

#include <algorithm>
#include <ranges>

namespace opflow {
namespace {

bool has(const Mask& mask, const Branch& branch) { return std::ranges::count(mask, branch) > 0; }

Id masked(Workspace& graph, Id value, const Mask& mask) {
  const Id zero = graph.constant(0.0, graph[value].dtype);
  for (const auto& [condition, taken] : std::views::reverse(mask))
    value = taken ? graph.where(condition, value, zero) : graph.where(condition, zero, value);
  return value;
}

Mask without(Mask mask, const Mask& others) {
  std::erase_if(mask, [&](const Branch& branch) { return has(others, branch); });
  return mask;
}

/// `mask` must not be empty.
Id holds(Workspace& graph, const Mask& mask) {
  std::optional<Id> all;
  for (const auto& [condition, taken] : mask) {
    const Id own = taken ? condition : graph.apply(Function::Not, {condition});
    all = all ? graph.apply(Function::And, {*all, own}) : own;
  }
  return *all;
}

/// Where any of the masks holds. Nothing if that is everywhere, as far as their forms tell.
std::optional<Branch> either(Workspace& graph, std::vector<Mask> masks) {
  // A group's kernel has no trace of the other groups' branches.
  for (Mask& mask : masks)
    std::erase_if(mask, [&](const Branch& branch) { return graph[branch.condition].kind == Kind::InGroups; });
  const auto leaves_nothing_out = [&](const Mask& mask) {
    return mask.empty() ||
           (mask.size() == 1 && std::ranges::count(masks, Mask{{mask[0].condition, !mask[0].taken}}) > 0);
  };
  if (std::ranges::any_of(masks, leaves_nothing_out)) return std::nullopt;
  Id any = holds(graph, masks[0]);
  for (auto mask = masks.begin() + 1; mask != masks.end(); ++mask)
    if (std::find(masks.begin(), mask, *mask) == mask)
      any = graph.apply(Function::Or, {any, holds(graph, *mask)});
  return Branch{any, true};
}

/// The parts are on the same points.
Cotangent sum_of(Workspace& graph, const Cotangents& parts) {
  Cotangent sum{graph.constant(0.0, graph[parts[0].value].dtype), parts[0].points, parts[0].mask};
  sum.diagonal = parts[0].diagonal;
  for (const Cotangent& part : parts)
    std::erase_if(sum.mask, [&](const Branch& branch) { return !has(part.mask, branch); });

  Workspace::Terms terms;
  std::vector<Mask> differences;
  for (const Cotangent& part : parts) {
    const Mask& own = differences.emplace_back(without(part.mask, sum.mask));
    sum.is_masked &= part.is_masked || sum.mask.empty();
    const Value product = graph[part.value];
    if (!part.is_lone_product || product.kind != Kind::Product) {
      sum.value = graph.add(sum.value, part.is_masked ? part.value : masked(graph, part.value, own));
      continue;
    }
    for (std::size_t i = 0; i < product.operands.size(); ++i) {
      const auto same = std::ranges::find(terms, product.matrices[i], &Workspace::Terms::value_type::first);
      if (same == terms.end())
        terms.emplace_back(product.matrices[i], product.operands[i]);
      else
        same->second = graph.add(same->second, product.operands[i]);
    }
  }
  // In one order, the products of all fields have the same matrices, and so share their loads.
  std::ranges::sort(terms);
  if (!terms.empty()) sum.value = graph.add(sum.value, graph.product(terms, sum.points));
  if (const auto any = either(graph, std::move(differences))) sum.mask.push_back(*any);
  return sum;
}

}  // namespace

Id masked(Workspace& graph, const Cotangent& cotangent) {
  return cotangent.is_masked ? cotangent.value : masked(graph, cotangent.value, cotangent.mask);
}

Mask mask_within(const Workspace& graph, Mask mask, Extent extent) {
  std::erase_if(mask, [&](const Branch& branch) { return !within(graph[branch.condition].extent, extent); });
  return mask;
}

Mask mask_of_element(Workspace& graph, const Cotangent& cotangent) {
  Mask mask = mask_within(graph, cotangent.mask, Extent::Element);
  if (const Mask rest = without(cotangent.mask, mask); !rest.empty() && cotangent.points == Extent::Node)
    mask.push_back({graph.fold(Function::Or, Extent::Node, holds(graph, rest)), true});
  return mask;
}

Cotangents gathered(Workspace& graph, const Cotangents& parts) {
  std::map<std::pair<Extent, int>, Cotangents> by_points;
  for (const Cotangent& part : parts)
    if (!graph.equals(part.value, 0)) by_points[{part.points, part.diagonal}].push_back(part);
  Cotangents sums;
  for (const auto& [points, alike] : by_points) sums.push_back(sum_of(graph, alike));
  return sums;
}

}  // namespace opflow
