#include <opflow/arrays/loop/storage.hpp>

namespace opflow::loop {

Storage dense_storage(const Variable& variable, const std::vector<int>& entry) {
  std::vector<Expr> extents = *variable.extents;
  extents.insert(extents.end(), entry.begin(), entry.end());
  Storage storage;
  storage.strides.resize(extents.size());
  std::optional<std::int64_t> stride = 1;
  for (auto axis = std::ssize(extents) - 1; axis >= 0 && stride; --axis) {
    storage.strides[axis] = stride;
    const bool is_constant = integers_in(extents[axis]).empty();
    if (!is_constant ||
        __builtin_mul_overflow(*stride, std::max<std::int64_t>(value_at(extents[axis], {}), 1), &*stride))
      stride.reset();
  }
  return storage;
}

std::optional<std::int64_t> stride_along(const Nest& nest, const Use& use, const Storage& storage,
                                         const std::string& index) {
  const Set domain = use.domain & nest.assumptions;
  const Set neighbours =
      domain & domain.renamed(index, index + "'").with(index + "'", Affine::named(index) + 1);
  // With a single iteration the formula alone decides.
  const Set where = neighbours.empty() ? Set() : neighbours;
  Affine distance = 0;
  for (std::size_t axis = 0; axis < use.access.operands().size(); ++axis) {
    const Expr& subscript = use.access.operand(axis);
    if (!has(integers_in(subscript), index)) continue;
    const auto here = affine(subscript), next = affine(substituted(subscript, {{index, integer(index) + 1}}));
    if (!here || (!storage.strides[axis] && !where.within(same(*here, *next)))) return std::nullopt;
    distance = distance + (*next - *here) * storage.strides[axis].value_or(0);
  }
  const auto range = where.range(distance);
  return range && range->size() == 1 ? std::optional(range->first) : std::nullopt;
}

std::string fastest_index(const Nest& nest, const Statement& statement) {
  if (!statement.spread.empty()) return statement.spread.back().first;
  const Names loops = indices_of(statement.loops);
  if (!loops.empty() && nest.tag(loops.back()) == LoopTag::Vector) return loops.back();
  for (const std::string& index : statement.indices())
    if (nest.tag(index) == LoopTag::Local0) return position_on(LoopTag::Local0);
  return loops.empty() ? "" : loops.back();
}

}  // namespace opflow::loop
