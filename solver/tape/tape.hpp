#pragma once

#include <functional>

#include <opflow/solver/tape/checkpoint_stack.hpp>
#include <opflow/solver/tape/reversible.hpp>

namespace opflow {

/// The calls that each step of a run has made, with their numbers and without their vectors. From a
/// checkpoint it repeats them bit for bit, so it needs to know nothing of methods, step sizes or shocks.
/// Step k leads to state k, and step 0 starts from nothing.
class Tape {
 public:
  /// `controls` are the arguments that the gradient is taken by.
  explicit Tape(std::vector<std::string> controls) : controls_(std::move(controls)) {}
  const std::vector<std::string>& controls() const { return controls_; }

  /// Forgets the run before.
  void clear() { *this = Tape(controls_); }
  /// On a clear tape. `room` is that of a CheckpointStack.
  void start(Fields arguments, std::int64_t room);
  /// To the step that is under way.
  void add(Invocations invocations);
  /// Later steps may read `state`, and those vectors of `history` that came from a call.
  void finish_step(const Field& state, const Fields& history);
  /// To an earlier state, which now has no history.
  void go_back(std::int64_t step, const Field& state);

  /// Takes the same steps with other arguments, and shows each state.
  void repeat(const Fields& arguments, const std::function<void(const Field& state)>& visit) const;

  /// Gets each state, from the last to the first. It adds to that state's cotangent, and to the controls'.
  using Seed = std::function<void(std::int64_t step, const Field& state, std::optional<Field>& cotangent)>;
  /// Adds to the `sums`, of which there is one for each control. It may be called again. Returns how many
  /// steps it had to repeat.
  std::int64_t reverse(const Seed& seed, Fields& sums);

  std::int64_t peak_entries() const { return checkpoints_.peak(); }

 private:
  /// A step's slots hold the vectors that it starts from, and then the results of its calls.
  using Slots = std::vector<std::pair<std::string, int>>;
  using Checkpoint = CheckpointStack::Checkpoint;
  using Cotangents = std::vector<std::optional<Field>>;

  struct Entry {
    std::shared_ptr<Reversible> program;
    std::vector<std::pair<std::string, double>> numbers;
    Slots reads;
    Slots writes;

    Fields with_numbers(Fields values, const Fields& arguments) const;
  };
  struct Step {
    std::vector<Entry> entries;
    int slots = 0;
    /// Those that the next step starts from. The first is the state.
    std::vector<int> carried;
  };

  /// Fills in the values of `from`, and gives the start of the next step.
  Checkpoint take(Checkpoint& from, const Fields& arguments) const;
  /// Makes top() the checkpoint of `step`. Returns how many steps that took.
  std::int64_t restore(std::int64_t step);
  Cotangents reverse_step(const Checkpoint& from, Cotangents carried, Fields& sums) const;

  std::vector<std::string> controls_;
  Fields arguments_;
  std::vector<Step> steps_;
  CheckpointStack checkpoints_;
  /// Of the step that is under way.
  std::vector<Field> carried_;
  Invocations pending_;
};

}  // namespace opflow
