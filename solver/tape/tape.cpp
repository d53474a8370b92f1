#include <opflow/solver/tape/tape.hpp>

#include <algorithm>
#include <deque>
#include <utility>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/mapped.hpp>
#include <opflow/solver/field_impl.hpp>

namespace opflow {
namespace {

/// Keeps the host a few steps ahead of the device, so that the queues stay short and failures are heard.
class Throttle {
 public:
  void follow(const Field& result) {
    if (result.impl().issued.valid()) issued_.push_back(result.impl().issued);
    if (issued_.size() <= kStepsAhead) return;
    issued_.front().get()->wait();
    issued_.pop_front();
  }

 private:
  static constexpr std::size_t kStepsAhead = 4;
  std::deque<std::shared_future<std::shared_ptr<Event>>> issued_;
};

}  // namespace

Fields Tape::Entry::with_numbers(Fields values, const Fields& arguments) const {
  values.insert(numbers.begin(), numbers.end());
  values.insert(arguments.begin(), arguments.end());
  return values;
}

void Tape::start(Fields arguments, std::int64_t room) {
  arguments_ = std::move(arguments);
  checkpoints_ = CheckpointStack(room);
}

void Tape::add(Invocations invocations) { std::ranges::move(invocations, std::back_inserter(pending_)); }

void Tape::finish_step(const Field& state, const Fields& history) {
  Step step;
  Checkpoint start{std::ssize(steps_), std::exchange(carried_, {})};
  std::map<const Field::Impl*, int> slots;
  const auto new_slot = [&](const Field& field) { return slots[&field.impl()] = step.slots++; };
  const auto slot_of = [&](const Field& field) {
    ensure(slots.contains(&field.impl()), "each vector that a step reads comes from a call on the tape");
    return slots.at(&field.impl());
  };
  std::ranges::for_each(start.carried, new_slot);

  for (const auto& [program, inputs, outcome] : pending_) {
    Entry& entry = step.entries.emplace_back(Entry{program});
    Fields& values = start.values.emplace_back(outcome.saved);
    for (const auto& [name, field] : inputs) {
      if (arguments_.contains(name)) continue;
      if (!field.impl().runtime) {
        entry.numbers.emplace_back(name, field.impl().number);
        continue;
      }
      entry.reads.emplace_back(name, slot_of(field));
      values.emplace(name, field);
    }
    for (const auto& [name, field] : outcome.results)
      if (field.type().domain != Domain::scalar()) entry.writes.emplace_back(name, new_slot(field));
  }

  carried_ = {state};
  for (const auto& [name, field] : history)
    if (slots.contains(&field.impl())) carried_.push_back(field);
  step.carried = mapped(carried_, slot_of);
  steps_.push_back(std::move(step));
  pending_.clear();
  checkpoints_.offer(std::move(start));
}

void Tape::go_back(std::int64_t step, const Field& state) {
  steps_.resize(step + 1);
  steps_.back().carried.resize(1);
  while (checkpoints_.top().step > step) checkpoints_.pop();
  carried_ = {state};
  pending_.clear();
}

Tape::Checkpoint Tape::take(Checkpoint& from, const Fields& arguments) const {
  const Step& step = steps_[from.step];
  std::vector<Field> slots = from.carried;
  from.values.clear();
  for (const Entry& entry : step.entries) {
    Fields& values = from.values.emplace_back();
    for (const auto& [name, slot] : entry.reads) values.emplace(name, slots[slot]);
    Reversible::Outcome outcome = entry.program->run(entry.with_numbers(values, arguments));
    values.merge(outcome.saved);
    for (const auto& [name, slot] : entry.writes) slots.push_back(outcome.results.at(name));
  }
  return {from.step + 1, mapped(step.carried, [&](int slot) { return slots[slot]; })};
}

void Tape::repeat(const Fields& arguments, const std::function<void(const Field&)>& visit) const {
  Throttle throttle;
  for (Checkpoint present; present.step < std::ssize(steps_);) {
    present = take(present, arguments);
    throttle.follow(present.carried.front());
    visit(present.carried.front());
  }
}

std::int64_t Tape::restore(std::int64_t step) {
  const std::int64_t first = checkpoints_.top().step;
  Throttle throttle;
  while (checkpoints_.top().step < step) {
    const bool keeps_values = checkpoints_.has_room_for_values_until(step);
    const std::int64_t next = checkpoints_.next_on_way_to(step);
    Checkpoint last = checkpoints_.pop();
    Checkpoint present = take(last, arguments_);
    if (!keeps_values) last.values.clear();
    checkpoints_.push(std::move(last));
    while (!keeps_values && present.step < next) {
      present = take(present, arguments_);
      throttle.follow(present.carried.front());
    }
    checkpoints_.push(std::move(present));
  }
  return step - first;
}

Tape::Cotangents Tape::reverse_step(const Checkpoint& from, Cotangents carried, Fields& sums) const {
  const Step& step = steps_[from.step];
  Cotangents slots(step.slots);
  for (std::size_t i = 0; i < carried.size(); ++i)
    if (carried[i]) slots[step.carried[i]] = std::exchange(carried[i], std::nullopt);
  const auto take_out = [&](const Slots& wanted, Fields& into) {
    for (const auto& [name, slot] : wanted)
      if (const std::optional<Field> found = std::exchange(slots[slot], std::nullopt))
        into.emplace(name, *found);
  };
  for (std::size_t i = step.entries.size(); i-- > 0;) {
    const Entry& entry = step.entries[i];
    Fields cotangents;
    take_out(entry.writes, cotangents);
    if (cotangents.empty()) continue;
    take_out(entry.reads, sums);
    entry.program->reverse(entry.with_numbers(from.values[i], arguments_), cotangents, sums);
    for (const auto& [name, slot] : entry.reads)
      if (const auto sum = sums.extract(name)) {
        ensure(!slots[slot], "a call varies each vector under one name");
        slots[slot] = sum.mapped();
      }
  }
  slots.resize(from.carried.size());
  return slots;
}

std::int64_t Tape::reverse(const Seed& seed, Fields& sums) {
  if (checkpoints_.empty()) checkpoints_.push({});
  std::int64_t repeated = 0;
  Throttle throttle;
  Field state = carried_.front();
  Cotangents cotangents(1);
  for (std::int64_t step = std::ssize(steps_) - 1; step >= 0; --step) {
    seed(step, state, cotangents.front());
    if (cotangents.front()) throttle.follow(*cotangents.front());
    repeated += restore(step);
    Checkpoint from = checkpoints_.pop();
    if (from.values.empty()) {
      take(from, arguments_);
      ++repeated;
    }
    cotangents = reverse_step(from, std::move(cotangents), sums);
    if (step > 0) state = from.carried.front();
  }
  return repeated;
}

}  // namespace opflow
