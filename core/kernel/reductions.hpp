// Combining values within a work-group. Only neighbours meet, and in a fixed order, so an operator need not
// commute, and results repeat bit for bit.
#pragma once

#include <opflow/core/kernel/code.hpp>

namespace opflow::code {

/// A value of several scalars, or of as many vectors with one value in each lane.
using Item = std::vector<Term>;
using Combine = std::function<Item(const Item& left, const Item& right)>;

/// An associative operator, which emits its own statements.
struct Monoid {
  /// Scalars. They also tell an item's dtypes.
  Item neutral;
  Combine combine;
};

/// In the dtype that memory holds it in.
Term as_stored(const Term& value);
/// Like lane() and vector(), but also for literals and for bools, which a vector holds otherwise than a
/// scalar.
Term lane_of(const Term& value, int index);
Term vector_of(std::vector<Term> lanes);
Item lane_of(const Item& item, int index);

/// Variables that hold an item, to which others are added on the right.
class RunningTotal {
 public:
  RunningTotal(Builder& code, const Monoid& monoid, const Item& initial);

  const Item& value() const { return variables_; }
  void set(const Item& item);
  void add(const Item& item) { set(monoid_.combine(variables_, item)); }

 private:
  Builder& code_;
  const Monoid& monoid_;
  Item variables_;
};

/// Of an item's lanes, whose number is a power of two.
Item fold_lanes(const Monoid& monoid, const Item& item);

/// A tree in local memory, with `run` leaves for each work-item of a group. Both are powers of two. Trees
/// share their memory, so a barrier must part one from the next.
class GroupTree {
 public:
  GroupTree(Builder& code, Monoid monoid, int run = 1);

  /// Of local memory, for items of these dtypes.
  static std::size_t bytes(const std::vector<DType>& dtypes, int group_size, int run);

  void set_leaf(const Term& index, const Item& item) { store(0, index, item); }
  Item leaf(const Term& index) const { return load(0, index); }

  /// Combines all leaves. Only work-item 0 may use the result.
  Item fold();
  /// After fold(): replaces each leaf by result(all that comes before it, the leaf). Work-item 0 has what
  /// comes before the first.
  void spread(const Item& carry, const Combine& result);

 private:
  struct Level {
    int first;
    int size;
  };

  static std::vector<Level> levels_of(int group_size, int run);
  Term slot(std::size_t scalar, std::size_t level, const Term& index) const;
  Item load(std::size_t level, const Term& index) const;
  void store(std::size_t level, const Term& index, const Item& item);
  /// After a barrier, each node above `level` has a work-item run `body`, with the node's first child and
  /// their number.
  void for_parents(std::size_t level, const std::function<void(const Term& first, int children)>& body);

  Builder& code_;
  Monoid monoid_;
  std::vector<Level> levels_;
  /// By scalar of the item.
  std::vector<Term> arrays_;
};

/// Combines values over all lanes and work-items of a group, with Add, Min, Max, And or Or.
class GroupReducer {
 public:
  explicit GroupReducer(Builder& code) : code_(code) {}

  /// Work-item 0 has the result, until the next call.
  Term operator()(Function f, const Term& value);

 private:
  Builder& code_;
  bool has_tree_ = false;
};

/// The second launch of a reduction by such a function, in which one group a component combines what the
/// first one's groups left. Takes the partial results, their number, the number of components, and the
/// output.
Procedure finish_reduction(Function f, DType dtype, int group_size);

}  // namespace opflow::code
