// The states that a reverse sweep starts from, and the choice of them.
#pragma once

#include <opflow/solver/field.hpp>

namespace opflow {

/// Memory is counted in entries of vectors on the volume, so that all ranks choose alike.
class CheckpointStack {
 public:
  struct Checkpoint {
    std::int64_t step = 0;
    /// What that step starts from.
    std::vector<Field> carried;
    /// For each of the step's calls, the vectors that its reversal reads. Empty unless they were kept.
    std::vector<Fields> values = {};
    /// How often the steps before it have been thinned out.
    int level = 0;
  };

  explicit CheckpointStack(std::int64_t room = 0) : room_(room) {}

  /// For the first sweep, whose length is unknown. It makes room by dropping the oldest values, and then a
  /// checkpoint, by the rule of Wang, Moin and Iaccarino, SIAM J. Sci. Comput. 31 (2009).
  void offer(Checkpoint checkpoint);
  /// The step after top() at which to put the next checkpoint, on the way to reversing `step`.
  std::int64_t next_on_way_to(std::int64_t step) const;
  /// Whether all steps on that way could keep their values.
  bool has_room_for_values_until(std::int64_t step) const;

  bool empty() const { return stack_.empty(); }
  const Checkpoint& top() const { return stack_.back(); }
  void push(Checkpoint checkpoint);
  Checkpoint pop();

  /// The most that it has held, without the step that was being reversed.
  std::int64_t peak() const { return peak_; }

 private:
  void thin_out();

  std::int64_t room_;
  std::int64_t used_ = 0;
  std::int64_t peak_ = 0;
  /// Of any checkpoint so far: without its values, and with them.
  std::int64_t largest_ = 1;
  std::int64_t largest_with_values_ = 1;
  std::vector<Checkpoint> stack_;
  /// None before this position has values.
  std::size_t first_with_values_ = 0;
};

/// How far to advance from a checkpoint before the next, so that reversing so many `steps` with so many
/// checkpoints, the present one included, repeats the fewest. Griewank, Optim. Methods Softw. 1 (1992).
std::int64_t binomial_advance(std::int64_t steps, std::int64_t checkpoints);

}  // namespace opflow
