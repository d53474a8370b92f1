#include <opflow/core/compile/adjoint.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/mapped.hpp>
#include <opflow/core/compile/linear_forms.hpp>
#include <opflow/core/compile/point_values.hpp>

namespace opflow {

ReverseSweep::ReverseSweep(Workspace& graph, Traces& traces, Calls& calls, const std::vector<Seed>& seeds,
                           const CompileOptions& options)
    : graph_(graph), traces_(traces), calls_(calls) {
  std::vector<Id> roots;
  for (const auto& [value, weight, points] : seeds) {
    if (!is_real(graph[value].dtype) || graph.equals(weight, 0)) continue;
    roots.push_back(value);
    seeds_[value].push_back({weight, points});
  }
  forms_ = forms_to_transpose(graph, roots, options);
  find_uses(roots);
  mirror_.emplace(graph, traces, graph.cone(roots));
}

void ReverseSweep::find_uses(const std::vector<Id>& roots) {
  std::unordered_map<Id, bool> seen;
  const auto below = [&](Id id) { return sources(id); };
  for (const Id root : roots)
    memoised(seen, root, below, [&](Id user) {
      for (int position = 0; const Id source : sources(user)) uses_[source].push_back({user, position++});
      return true;
    });
}

/// The values whose changes make that of `id`.
std::vector<Id> ReverseSweep::sources(Id id) {
  if (const auto form = forms_.find(id); form != forms_.end()) return {form->second};
  if (!is_real(graph_[id].dtype)) return {};
  if (const auto nodal = interpolated_on_faces(graph_, id)) return {*nodal};
  return calls_.is_result(id) ? calls_.entries_of_arguments(id) : graph_[id].operands;
}

Id ReverseSweep::gradient(Id part) {
  const Cotangents& parts = cotangents(part);
  // The sum over each element has a kernel of its own, which would otherwise repeat the whole sweep.
  if (graph_[part].extent == Extent::Element && !parts.empty())
    return masked(graph_, transposes_.summed(parts, Extent::Element, /*through_memory=*/true));
  return graph_.without_padding(masked(graph_, whole(part)), graph_[part].extent, {});
}

const Cotangents& ReverseSweep::cotangents(Id root) {
  const auto users = [&](Id id) { return mapped(uses_[id], &Use::user); };
  memoised(parts_, root, users, [&](Id id) { return derive(id); });
  return parts_.at(root);
}

/// An array has none of its own. Its parts have them.
Cotangents ReverseSweep::derive(Id id) {
  if (graph_[id].kind == Kind::Array) return {};
  Cotangents all = seeds_[id];
  for (const Use& use : std::vector(uses_[id])) std::ranges::copy(from_use(id, use), std::back_inserter(all));
  if (!pairs_.is_of_pairs(id))
    for (Cotangent& part : all) part = pairs_.closed(part);
  return gathered(graph_, all);
}

/// At the value's own points.
Cotangent ReverseSweep::whole(Id id) {
  if (const auto known = wholes_.find(id); known != wholes_.end()) return known->second;
  const Value value = graph_[id];
  if (parts_[id].empty()) return {graph_.constant(0.0, value.dtype), value.extent};
  return wholes_.emplace(id, transposes_.summed(parts_.at(id), value.extent)).first->second;
}

Cotangents ReverseSweep::from_use(Id id, const Use& use) {
  const Value user = graph_[use.user];
  if (user.kind == Kind::Array) return calls_.is_result(use.user) ? from_call(use) : from_array(use);
  const Cotangents& parts = parts_.at(use.user);
  if (parts.empty() || forms_.contains(use.user)) return parts;
  switch (user.kind) {
    case Kind::Apply:
    case Kind::Convert: return from_pointwise(use);
    case Kind::Partner:
      return mapped(parts, [&](const Cotangent& part) { return pairs_.closed(part, user.matrices[0]); });
    case Kind::OwnProduct:
    case Kind::Product: return from_product(use);
    case Kind::Interior:
      return mapped(parts, [&](const Cotangent& part) { return transposes_.to_nodes(part); });
    case Kind::Exterior:
      return mapped(parts, [&](const Cotangent& part) {
        const Cotangent back{(*mirror_)(masked(graph_, part)), part.points,
                             mask_within(graph_, part.mask, Extent::Uniform)};
        return graph_[id].extent == Extent::Node ? transposes_.to_nodes(back) : back;
      });
    case Kind::At: {
      Cotangent part = whole(use.user);
      part.points = graph_[id].extent;
      const auto is_it = [point = user.index](const ReferenceElement&, int other) { return other == point; };
      part.mask.push_back({graph_.mask(fmt::format("node {}", user.index), Extent::Node, is_it), true});
      part.is_masked = false;
      return {part};
    }
    case Kind::Fold: {
      Cotangent part = whole(use.user);
      part.points = user.folded();
      if (user.function == Function::Add) return {part};
      return {from_extreme(part, ties_in_element(graph_, user))};
    }
    case Kind::PointSource: {
      const Cotangent part = whole(use.user);
      return {{probe_array(graph_, graph_.deltas[user.index], {masked(graph_, part)})[0], Extent::Uniform,
               mask_within(graph_, part.mask, Extent::Uniform)}};
    }
    default: unreachable();
  }
}

Cotangents ReverseSweep::from_pointwise(const Use& use) {
  const Value user = graph_[use.user];
  // What is the same throughout a face commutes with the way back from the face's grid.
  const bool chooses = user.is(Function::Where);
  const bool commutes = user.extent != Extent::FaceNode || user.kind == Kind::Convert ||
                        user.linearity() == Linearity::Joint ||
                        (chooses && within(graph_[user.operands[0]].extent, Extent::Face));
  Cotangents parts = commutes ? parts_.at(use.user) : Cotangents{whole(use.user)};
  for (Cotangent& part : parts) {
    const Id before = part.value;
    if (user.kind == Kind::Convert) {
      part.value = graph_.convert(before, graph_[user.operands[0]].dtype);
      continue;
    }
    // A number's multiplication is its own transpose, so the formula for the change serves.
    std::vector<Id> changes(user.operands.size(), graph_.constant(0.0, user.dtype));
    changes[use.position] = before;
    part.value = change_of_function(graph_, use.user, changes);
    if (user.linearity() == Linearity::Joint) continue;
    part.is_masked = false;
    const Value choice = graph_[part.value];
    if (!choice.is(Function::Where) || !(chooses || user.is(Function::Min) || user.is(Function::Max)))
      continue;
    const Branch branch{choice.operands[0], graph_.equals(choice.operands[2], 0)};
    part.value = choice.operands[branch.taken ? 1 : 2];
    if (std::ranges::count(part.mask, branch) == 0) part.mask.push_back(branch);
  }
  return parts;
}

Cotangents ReverseSweep::from_product(const Use& use) {
  const Value user = graph_[use.user];
  const Cotangent part = whole(use.user);
  if (const Id operand = user.operands[use.position]; pairs_.is_of_pairs(operand))
    return {pairs_.opened(operand, user.matrices[use.position], part)};
  const Id vector = masked(graph_, part);
  if (interpolated_on_faces(graph_, use.user))
    return {{vector, user.extent, mask_within(graph_, part.mask, Extent::Face)}};
  const Mask mask = mask_of_element(graph_, part);
  if (user.kind == Kind::OwnProduct) {
    ensure(use.position == 1, "an element's own matrix is the mesh's while expressions are lowered");
    return {{transposes_.times_own(user.operands[0], vector), Extent::Node, mask}};
  }
  const int matrix = user.matrices[use.position];
  const Id product = transposes_.times(matrix, user.extent, vector);
  return {{.value = product,
           .points = graph_.matrix(matrix).extent,
           .mask = mask,
           .is_lone_product = !interpolated_on_faces(graph_, product)}};
}

Cotangent ReverseSweep::from_extreme(Cotangent total, const Ties& ties) {
  total.value = graph_.apply(Function::Divide, {total.value, ties.count()});
  total.mask.push_back({ties.is_extreme, true});
  total.is_masked = false;
  return total;
}

/// What passes through memory on the way out does so on the way back. Otherwise each stage of a step would
/// compute the later ones anew.
Id ReverseSweep::stored_cotangents(Id array) {
  if (const auto known = stored_.find(array); known != stored_.end()) return known->second;
  const kernel::Array given = graph_.definition(array);
  const std::vector<Id> entries =
      mapped(graph_.parts(array), [&](Id part) { return masked(graph_, whole(part)); });
  return stored_[array] = graph_.array({{"gradient by " + given.name, given.type, Source::Stored}}, entries);
}

Cotangents ReverseSweep::from_array(const Use& use) {
  const Id array = use.user, part = graph_.part(array, use.position);
  const kernel::ArrayDefinition definition = graph_.definition(array);
  const Cotangents& parts = parts_[part];
  if (parts.empty() || traces_.stood_for(part)) return parts;
  if (definition.source != Source::Reduced && definition.type.extent == Extent::Uniform) return parts;

  Cotangent total = whole(part);
  if (definition.source != Source::Reduced)
    return {{graph_.part(stored_cotangents(array), use.position), total.points, total.mask}};
  total.points = definition.over;
  if (definition.reduction != Function::Add) return {from_extreme(total, ties_in_mesh(graph_, part))};
  if (!definition.probe) return {total};
  const auto known = std::ranges::find(graph_.deltas, definition.probe) - graph_.deltas.begin();
  if (known == std::ssize(graph_.deltas)) graph_.deltas.push_back(definition.probe);
  return {{graph_.on_nodes(Kind::PointSource, {masked(graph_, total)}, static_cast<int>(known)), Extent::Node,
           total.mask}};
}

Cotangents ReverseSweep::from_call(const Use& use) {
  const Id result = use.user;
  if (std::ranges::all_of(graph_.parts(result), [&](Id part) { return parts_[part].empty(); })) return {};
  const std::vector<Id> arguments = calls_.arguments(result);
  int position = 0, component = use.position;
  while (component >= graph_.definition(arguments[position]).type.components)
    component -= graph_.definition(arguments[position++]).type.components;

  if (!from_calls_.contains({result, position}))
    from_calls_[{result, position}] = calls_.adjoint(result, position, stored_cotangents(result));
  const kernel::ArrayType type = graph_.definition(arguments[position]).type;
  return {
      {graph_.convert(graph_.part(from_calls_.at({result, position}), component), type.dtype), type.extent}};
}

}  // namespace opflow
