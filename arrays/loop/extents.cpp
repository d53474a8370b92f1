#include <opflow/arrays/loop/extents.hpp>

#include <fmt/core.h>

#include <opflow/arrays/loop/dependence.hpp>

namespace opflow::loop {

std::optional<Expr> inferred_extent(const Nest& nest, const std::string& variable, std::size_t axis) {
  if (const auto& adopted = nest.at(variable).adopted; adopted.contains(axis)) return adopted.at(axis);
  Set reached = Set::nothing();
  const Names kept = joined(nest.parameters, {"@0"});
  bool has_indirect = false, is_written = false;
  for (const Use& use : nest.uses(variable)) {
    const auto subscript = affine(use.access.operand(axis));
    has_indirect |= !subscript;
    is_written |= subscript && use.writes;
    if (subscript) reached = reached | (use.domain & Set::between(0, entry_on(0), *subscript)).only(kept);
  }
  if (has_indirect && !is_written) return std::nullopt;
  return everywhere(reached.highest(entry_on(0), nest.parameters) + 1, 0);
}

void infer_extents(Nest& nest) {
  for (Variable& variable : nest.variables) {
    if (variable.extents) continue;
    std::vector<Expr> extents;
    const Expr access =
        uses_of(nest.statements[nest.users(variable.name).at(0)], variable.name).front().access;
    for (std::size_t axis = 0; axis < access.operands().size(); ++axis) {
      const auto extent = inferred_extent(nest, variable.name, axis);
      if (!extent && variable.is_temporary)
        refuse(variable.place, fmt::format("the extents of '{}' cannot be inferred", variable.name),
               fmt::format("declare them, as in {}: [16] temporary", variable.name));
      if (!extent) nest.parameters.push_back(fmt::format("{}.extent{}", variable.name, axis));
      extents.push_back(extent ? *extent : integer(nest.parameters.back()));
    }
    variable.extents = extents;
    variable.has_inferred_extents = true;
  }
}

std::optional<Set> out_of_bounds(const Nest& nest, const Use& use, std::size_t axis) {
  const auto subscript = affine(use.access.operand(axis));
  const auto extent = affine(nest.at(use.variable()).extents->at(axis));
  if (!subscript || !extent) return std::nullopt;
  return (use.domain & nest.assumptions) - Set::between(0, *subscript, *extent - 1);
}

bool needs_check(const Nest& nest, const Use& use, std::size_t axis) {
  const Variable& variable = nest.at(use.variable());
  if (variable.is_unchecked) return false;
  if (use.is_certain) return !affine(use.access.operand(axis)) || !affine(variable.extents->at(axis));
  const auto beyond = out_of_bounds(nest, use, axis);
  return !beyond || !beyond->empty();
}

bool needs_check(const Nest& nest, const Use& use) {
  for (std::size_t axis = 0; axis < use.access.operands().size(); ++axis)
    if (needs_check(nest, use, axis)) return true;
  return false;
}

void require_bounds(Nest& nest) {
  for (const Statement& statement : nest.statements)
    for (const Use& use : uses_of(statement))
      for (std::size_t axis = 0; axis < use.access.operands().size() && use.is_certain; ++axis) {
        const auto beyond = out_of_bounds(nest, use, axis);
        if (!beyond || beyond->empty()) continue;
        const std::string extent = text_of(nest.at(use.variable()).extents->at(axis));
        nest.require(
            {*beyond, statement.place, fmt::format("'{}' is out of bounds", text_of(use.access)),
             fmt::format("axis {} of '{}' goes from 0 to below {}; narrow the domain, guard the access with "
                         "where() or if, or give the array more room",
                         axis, use.variable(), extent)},
            use.domain);
      }
}

Set partly_written(const Nest& nest, const Variable& variable) {
  Set left;
  for (std::size_t axis = 0; axis < variable.extents->size(); ++axis) {
    const auto extent = affine(variable.extents->at(axis));
    if (!extent) return {};
    left = left & Set::between(0, entry_on(axis), *extent - 1);
  }
  for (const Statement& statement : nest.statements)
    if (statement.writes(variable.name) && statement.conditions.empty() && !is_indirect(statement.target))
      left = left - touched(nest, store_of(statement)).without(statement.indices());
  return left.only(nest.parameters);
}

}  // namespace opflow::loop
