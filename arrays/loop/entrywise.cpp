#include <opflow/arrays/loop/entrywise.hpp>

namespace opflow::loop {
namespace {

/// Whether `entry` has a different index on each axis, and the statement runs once for each entry.
bool visits_each_once(const Statement& statement, const Expr& entry, const std::vector<Expr>& extents) {
  Names indices;
  Set box;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const Expr& subscript = bare(entry.operands()[axis]);
    const std::optional<Affine> extent = affine(extents[axis]);
    if (subscript.op() != Op::Input || has(indices, name_of(subscript)) || !extent) return false;
    indices.push_back(name_of(subscript));
    box = box & Set::between(0, Affine::named(indices.back()), *extent - 1);
  }
  return std::ranges::is_permutation(indices, statement.indices()) && box.within(statement.domain) &&
         statement.domain.within(box);
}

}  // namespace

std::optional<std::map<std::string, Expr>> entrywise_values(const Nest& nest,
                                                            std::map<std::string, Expr> given) {
  if (nest.statements.empty() || !is_load(nest.statements.back().target)) return {};
  const Expr entry = nest.statements.back().target;
  const std::vector<Expr>& extents = *nest.at(name_of(entry)).extents;
  const auto is_own = [&](const Expr& access) {
    const Variable& variable = nest.at(name_of(access));
    if (variable.entry) return false;
    if (variable.rank() == 0)
      return variable.is_temporary == nest.writes(variable.name) && !variable.is_running;
    return variable.extents == extents && std::ranges::equal(access.operands(), entry.operands());
  };
  for (const Statement& statement : nest.statements) {
    if (statement.is_barrier() || !statement.conditions.empty() || !is_own(statement.target) ||
        statement.written != nest.statements[0].written || !visits_each_once(statement, entry, extents))
      return {};
    const std::vector<Expr> parts = postorder({&statement.value, 1}, [](const Expr& e) {
      return is_load(e) ? std::span<const Expr>() : e.operands();
    });
    const bool is_formula = std::ranges::all_of(parts, [&](const Expr& e) {
      return is_load(e) ? is_own(e) && given.contains(name_of(e))
                        : e.op() == Op::Pointwise || e.op() == Op::Literal;
    });
    // A value of numbers alone would lack the arrays' axes.
    const bool has_entries = std::ranges::any_of(parts, [&](const Expr& e) {
      return is_load(e) && (!e.operands().empty() || nest.at(name_of(e)).is_temporary);
    });
    if (!is_formula || !has_entries) return {};

    given.insert_or_assign(name_of(statement.target), rewritten(statement.value, [&](const Expr& e) {
                             return is_load(e) ? given.at(name_of(e)) : e;
                           }));
  }
  return given;
}

}  // namespace opflow::loop
