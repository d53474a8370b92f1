#include <opflow/solver/tape/checkpoint_stack.hpp>

#include <algorithm>
#include <set>

namespace opflow {
namespace {

using Checkpoint = CheckpointStack::Checkpoint;

std::int64_t entries_of(const Checkpoint& checkpoint, bool with_values = true) {
  std::set<const Field::Impl*> seen;
  std::int64_t entries = 0;
  const auto count = [&](const Field& field) {
    if (seen.insert(&field.impl()).second) entries += field.type().shape->size();
  };
  std::ranges::for_each(checkpoint.carried, count);
  if (with_values)
    for (const Fields& of_call : checkpoint.values)
      for (const auto& [name, field] : of_call) count(field);
  return entries;
}

/// The most steps that so many checkpoints reverse, if none is taken more than `times` on the way.
double reach(std::int64_t checkpoints, std::int64_t times) {
  double binomial = 1;
  for (std::int64_t i = 1; i <= std::min(checkpoints, times); ++i)
    binomial = binomial * static_cast<double>(std::max(checkpoints, times) + i) / static_cast<double>(i);
  return binomial;
}

}  // namespace

std::int64_t binomial_advance(std::int64_t steps, std::int64_t checkpoints) {
  if (checkpoints <= 1) return steps - 1;
  const auto length = static_cast<double>(steps);
  std::int64_t times = 1;
  while (reach(checkpoints, times) < length) ++times;
  return static_cast<std::int64_t>(
      std::min(reach(checkpoints, times - 1), length - reach(checkpoints - 1, times - 1)));
}

void CheckpointStack::offer(Checkpoint checkpoint) {
  const std::int64_t peak = peak_;
  push(std::move(checkpoint));
  for (; used_ > room_ && first_with_values_ < stack_.size(); ++first_with_values_) {
    Checkpoint& oldest = stack_[first_with_values_];
    used_ -= entries_of(oldest) - entries_of(oldest, false);
    oldest.values.clear();
  }
  while (used_ > room_ && stack_.size() > 1) thin_out();
  peak_ = std::max(peak, used_);
}

/// One that lies before another of a higher level has served its turn. If there is none, the newest takes the
/// place of the one before it. The first stays.
void CheckpointStack::thin_out() {
  auto victim = stack_.end() - 1;
  for (int highest = 0; victim != stack_.begin() && victim->level >= highest; --victim)
    highest = victim->level;
  if (victim == stack_.begin()) {
    victim = std::max(stack_.end() - 2, stack_.begin() + 1);
    stack_.back().level = victim->level + 1;
  }
  used_ -= entries_of(*victim);
  stack_.erase(victim);
  first_with_values_ = stack_.size();
}

std::int64_t CheckpointStack::next_on_way_to(std::int64_t step) const {
  const std::int64_t free = std::max<std::int64_t>(room_ - used_, 0) / largest_;
  return top().step + binomial_advance(step + 1 - top().step, 1 + free);
}

bool CheckpointStack::has_room_for_values_until(std::int64_t step) const {
  return (step - top().step) * largest_with_values_ <= room_ - used_;
}

void CheckpointStack::push(Checkpoint checkpoint) {
  const std::int64_t entries = entries_of(checkpoint);
  largest_ = std::max(largest_, entries_of(checkpoint, false));
  largest_with_values_ = std::max(largest_with_values_, entries);
  peak_ = std::max(peak_, used_);
  used_ += entries;
  stack_.push_back(std::move(checkpoint));
}

Checkpoint CheckpointStack::pop() {
  Checkpoint last = std::move(stack_.back());
  stack_.pop_back();
  used_ -= entries_of(last);
  first_with_values_ = std::min(first_with_values_, stack_.size());
  return last;
}

}  // namespace opflow
