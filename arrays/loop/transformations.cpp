#include <opflow/arrays/loop/transformations.hpp>

#include <fmt/core.h>

#include <opflow/arrays/loop/domain.hpp>
#include <opflow/arrays/loop/extents.hpp>

namespace opflow::loop {
namespace {

Variable& array_named(Nest& nest, const std::string& name) {
  Names arrays;
  for (const Variable& variable : nest.variables)
    if (variable.rank() > 0) arrays.push_back(variable.name);
  check_among(nest.place, "array", name, arrays);
  return *nest.find(name);
}

void check_factor(const Nest& nest, const std::string& name, int factor) {
  if (factor < 1)
    refuse(nest.place, fmt::format("cannot split '{}' by {}", name, factor), "use a positive factor");
}

/// Throws if no call can meet a requirement any more.
void check_requirements(const Nest& nest) {
  for (const Requirement& requirement : nest.requirements)
    if (!requirement.waits_for_call && nest.assumptions.within(requirement.broken.only(nest.parameters)))
      requirement.fail(nest.assumptions);
}

}  // namespace

void split_loop(Nest& nest, const std::string& index, int factor, LoopTag outer_tag, LoopTag inner_tag) {
  check_among(nest.place, "loop", index, nest.indices());
  check_factor(nest, index, factor);
  if (nest.tag(index) != LoopTag::Sequential)
    refuse(nest.place, fmt::format("'{}' is tagged, and cannot be split", index),
           "split it first, and tag its parts");
  const std::string outer = index + "_outer", inner = index + "_inner";
  for (const std::string& name : {outer, inner})
    if (has(nest.indices(), name) || has(nest.parameters, name) || nest.find(name))
      refuse(nest.place, fmt::format("splitting '{}' needs the name '{}'", index, name),
             "rename what has it");
  for (Statement& statement : nest.statements) {
    if (!has(statement.indices(), index)) continue;
    statement.substitute(index, factor * integer(outer) + integer(inner));
    statement.domain = statement.domain & Set::between(0, Affine::named(inner), factor - 1);
    for (auto* loops : {&statement.loops, &statement.written}) {
      const auto loop = std::ranges::find(*loops, index, &Loop::index);
      loop->index = inner;
      loops->insert(loop, {outer, loop->id});
    }
  }
  for (Prefetch& prefetch : nest.prefetches)
    if (std::erase(prefetch.loops, index) > 0) add_names(prefetch.loops, {outer, inner});
  nest.tags[outer] = outer_tag;
  nest.tags[inner] = inner_tag;
}

void tag_loop(Nest& nest, const std::string& index, LoopTag tag) {
  check_among(nest.place, "loop", index, nest.indices());
  nest.tags[index] = tag;
}

void reorder_loops(Nest& nest, const Names& indices) {
  for (const std::string& index : indices) {
    check_among(nest.place, "loop", index, nest.indices());
    if (std::ranges::count(indices, index) > 1)
      refuse(nest.place, fmt::format("the new order has '{}' twice", index), "list each loop once");
  }
  for (Statement& statement : nest.statements) {
    std::vector<Loop> moved;
    for (const std::string& index : indices)
      if (const auto loop = std::ranges::find(statement.loops, index, &Loop::index);
          loop != statement.loops.end())
        moved.push_back(*loop);
    for (auto next = moved.begin(); Loop & loop : statement.loops)
      if (has(indices, loop.index)) loop = *next++;
  }
}

void request_prefetch(Nest& nest, const std::string& array, const Names& loops) {
  array_named(nest, array);
  for (const std::string& index : loops) check_among(nest.place, "loop", index, nest.indices());
  nest.prefetches.push_back({array, loops});
}

void split_axis(Nest& nest, const std::string& array, int axis, int factor, AxisOrder order) {
  Variable& variable = array_named(nest, array);
  check_factor(nest, array, factor);
  if (axis < 0 || axis >= variable.rank())
    refuse(nest.place, fmt::format("'{}' has no axis {}", array, axis),
           fmt::format("its axes go from 0 to {}", variable.rank() - 1));
  const auto replace = [&](std::vector<Expr> list, const Expr& slow, const Expr& fast) {
    list[axis] = order == AxisOrder::C ? fast : slow;
    list.insert(list.begin() + axis, order == AxisOrder::C ? slow : fast);
    return list;
  };
  const Expr tiles = floor_divide(variable.extents->at(axis) + (factor - 1), factor);
  variable.extents = replace(*variable.extents, affine(tiles) ? affine(tiles)->expr({}) : tiles, factor);
  const auto split = [&](const Expr& e) {
    if (name_of(e) != array) return e;
    const Expr& subscript = e.operand(axis);
    return load(array, replace(subscripts_of(e), floor_divide(subscript, factor), subscript % factor),
                e.place());
  };
  for (Statement& statement : nest.statements) statement.rewrite_loads(split);
}

void fix_parameters(Nest& nest, const LoopParameters& values) {
  for (const auto& [name, value] : values) {
    check_among(nest.place, "parameter", name, nest.parameters);
    const Set left = nest.assumptions.with(name, value);
    if (left.empty())
      refuse(
          nest.place,
          fmt::format("{} = {} contradicts the assumption {}", name, value, text_of(nest.assumptions.expr())),
          "fix another value, or drop the assumption");
    nest.assumptions = left;
    for (Statement& statement : nest.statements) {
      statement.substitute(name, value);
      statement.instances = statement.instances.with(name, value);
    }
    for (Variable& variable : nest.variables)
      for (Expr& extent : *variable.extents) extent = substituted(extent, {{name, value}});
    for (Requirement& requirement : nest.requirements)
      requirement.broken = requirement.broken.with(name, value);
    std::erase(nest.parameters, name);
    nest.fixed[name] = value;
  }
  check_requirements(nest);
  // A subscript such as i*n + j is affine now, and no longer checked as the kernel runs.
  require_bounds(nest);
}

void assume(Nest& nest, std::string_view condition) {
  Set assumed = read_constraints(condition, nest.place);
  for (const auto& [name, value] : nest.fixed) assumed = assumed.with(name, value);
  for (const std::string& name : assumed.names()) check_among(nest.place, "parameter", name, nest.parameters);
  nest.assumptions = nest.assumptions & assumed;
  if (nest.assumptions.empty())
    refuse(nest.place, fmt::format("with '{}', the assumptions can never hold", condition),
           "weaken one of them");
  check_requirements(nest);
}

void simplify_indices(Nest& nest) {
  for (Statement& statement : nest.statements) {
    const Set context = statement.domain & nest.assumptions;
    statement.rewrite_loads([&](const Expr& e) {
      std::vector<Expr> subscripts = subscripts_of(e);
      for (Expr& subscript : subscripts)
        if (const auto exact = affine(subscript)) subscript = exact->expr(context);
      return load(name_of(e), std::move(subscripts), e.place());
    });
  }
}

}  // namespace opflow::loop
