#include <opflow/core/kernel/reductions.hpp>

#include <algorithm>
#include <bit>
#include <utility>

#include <opflow/core/base/mapped.hpp>

namespace opflow::code {
namespace {

/// Children of an inner node. Adding a few in turn costs less than the barriers of a binary tree.
constexpr int kChildren = 8;

/// A gap after each row of memory banks keeps work-items that read their own runs from waiting for each
/// other.
int bank_row(DType dtype) { return size_of(dtype) == 8 ? 16 : 32; }
int with_gaps(int entries, DType dtype) { return entries + entries / bank_row(dtype); }

/// As it is now, whatever is stored later.
Item named(Builder& code, Item item) {
  for (Term& scalar : item) scalar = code.let("v", scalar);
  return item;
}

Monoid monoid_of(Builder& code, Function f, DType dtype) {
  return {{literal(kernel::neutral(f, dtype), {dtype})}, [&code, f](const Item& left, const Item& right) {
            return Item{code.let("v", apply(f, {left[0], right[0]}))};
          }};
}

}  // namespace

Term as_stored(const Term& value) {
  return convert(value, {storage_of(value->type.dtype), value->type.width});
}

Term lane_of(const Term& value, int index) {
  const Type scalar{value->type.dtype};
  if (value->type.width == 1 || value->kind == Term::Kind::Literal) return convert(value, scalar);
  return convert(lane(as_stored(value), index), scalar);
}

Term vector_of(std::vector<Term> lanes) {
  if (lanes.size() == 1) return lanes[0];
  const Type type{lanes[0]->type.dtype, static_cast<int>(lanes.size())};
  std::ranges::transform(lanes, lanes.begin(), as_stored);
  return convert(vector(std::move(lanes)), type);
}

Item lane_of(const Item& item, int index) {
  return mapped(item, [&](const Term& value) { return lane_of(value, index); });
}

RunningTotal::RunningTotal(Builder& code, const Monoid& monoid, const Item& initial)
    : code_(code), monoid_(monoid), variables_(initial) {
  for (Term& scalar : variables_) scalar = code.variable("total", scalar);
}

void RunningTotal::set(const Item& item) {
  // Through copies, since a scalar of the item may be another of the variables.
  Item next = item;
  if (next.size() > 1)
    for (Term& scalar : next) scalar = code_.variable("next", scalar);
  for (std::size_t k = 0; k < next.size(); ++k) code_.assign(variables_[k], next[k]);
}

Item fold_lanes(const Monoid& monoid, const Item& item) {
  const std::function<Item(int, int)> fold = [&](int first, int count) {
    if (count == 1) return lane_of(item, first);
    const Item left = fold(first, count / 2);
    return monoid.combine(left, fold(first + count / 2, count / 2));
  };
  return fold(0, item[0]->type.width);
}

std::vector<GroupTree::Level> GroupTree::levels_of(int group_size, int run) {
  std::vector<Level> levels{{0, group_size * run}};
  while (levels.back().size > 1) {
    const auto [first, size] = levels.back();
    levels.push_back({first + size, size > group_size ? group_size : std::max(size / kChildren, 1)});
  }
  return levels;
}

std::size_t GroupTree::bytes(const std::vector<DType>& dtypes, int group_size, int run) {
  constexpr int kAlignment = 16;
  const int nodes = levels_of(group_size, run).back().first + 1;
  std::size_t total = 0;
  for (const DType dtype : dtypes) total += with_gaps(nodes, dtype) * size_of(dtype) + kAlignment;
  return total;
}

GroupTree::GroupTree(Builder& code, Monoid monoid, int run)
    : code_(code),
      monoid_(std::move(monoid)),
      levels_(levels_of(static_cast<int>(std::bit_ceil<unsigned>(code.group_size())), run)) {
  for (const Term& scalar : monoid_.neutral) {
    const DType dtype = storage_of(scalar->type.dtype);
    arrays_.push_back(code.scratch("tree" + std::to_string(arrays_.size()) + "_", {dtype},
                                   with_gaps(levels_.back().first + 1, dtype)));
  }
}

Term GroupTree::slot(std::size_t scalar, std::size_t level, const Term& index) const {
  const Term node = index + levels_[level].first;
  return arrays_[scalar][node + node / bank_row(arrays_[scalar]->type.dtype)];
}

Item GroupTree::load(std::size_t level, const Term& index) const {
  Item item = monoid_.neutral;
  for (std::size_t k = 0; k < item.size(); ++k) item[k] = convert(slot(k, level, index), item[k]->type);
  return item;
}

void GroupTree::store(std::size_t level, const Term& index, const Item& item) {
  for (std::size_t k = 0; k < item.size(); ++k) code_.assign(slot(k, level, index), as_stored(item[k]));
}

void GroupTree::for_parents(std::size_t level, const std::function<void(const Term&, int)>& body) {
  const int parents = levels_[level + 1].size, children = levels_[level].size / parents;
  code_.barrier();
  code_.when(local_id() < parents, [&] { body(code_.let("first", local_id() * children), children); });
}

Item GroupTree::fold() {
  for (std::size_t level = 0; level + 1 < levels_.size(); ++level)
    for_parents(level, [&](const Term& first, int children) {
      RunningTotal total(code_, monoid_, load(level, first));
      code_.loop("child", children - 1, children,
                 [&](const Term& child) { total.add(load(level, first + child + 1)); });
      store(level + 1, local_id(), total.value());
    });
  return load(levels_.size() - 1, 0);
}

void GroupTree::spread(const Item& carry, const Combine& result) {
  for (std::size_t level = levels_.size() - 1; level-- > 0;)
    for_parents(level, [&](const Term& first, int children) {
      const Item outside = level + 2 == levels_.size() ? carry : named(code_, load(level + 1, local_id()));
      // Kept apart from what comes before the node, in which small children would be lost one by one.
      RunningTotal inside(code_, monoid_, monoid_.neutral);
      code_.loop("child", children, children, [&](const Term& child) {
        const Item own = named(code_, load(level, first + child));
        const Item before = monoid_.combine(outside, inside.value());
        store(level, first + child, level == 0 ? result(before, own) : before);
        inside.add(own);
      });
    });
  code_.barrier();
}

Term GroupReducer::operator()(Function f, const Term& value) {
  const Monoid monoid = monoid_of(code_, f, value->type.dtype);
  const Item own = fold_lanes(monoid, {value});
  if (code_.group_size() == 1) return own[0];

  if (std::exchange(has_tree_, true)) code_.barrier();
  GroupTree tree(code_, monoid);
  tree.set_leaf(local_id(), own);
  const int size = code_.group_size(), missing = static_cast<int>(std::bit_ceil<unsigned>(size)) - size;
  if (missing > 0)
    code_.when(local_id() < missing, [&] { tree.set_leaf(local_id() + size, monoid.neutral); });
  return tree.fold()[0];
}

Procedure finish_reduction(Function f, DType dtype, int group_size) {
  Builder code(group_size);
  const Term partials = code.parameter("partials", {dtype, 1, Memory::GlobalReadOnly});
  const Term count = code.parameter("count", {}), components = code.parameter("components", {});
  const Term output = code.parameter("out", {dtype, 1, Memory::Global});

  const Monoid monoid = monoid_of(code, f, dtype);
  RunningTotal total(code, monoid, monoid.neutral);
  code.loop("i", local_id(), count, group_size, [&](const Term& i) {
    total.add({partials[convert(i, {DType::Int64}) * components + group_id()]});
  });
  const Term result = GroupReducer(code)(f, total.value()[0]);
  code.when(local_id() < 1, [&] { code.assign(output[group_id()], result); });
  return code.finish();
}

}  // namespace opflow::code
