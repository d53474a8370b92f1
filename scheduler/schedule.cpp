#include <opflow/scheduler/schedule.hpp>

#include <algorithm>
#include <queue>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {
namespace {

class Scheduler {
 public:
  Scheduler(const Program& program, const std::vector<std::size_t>& sizes)
      : program_(program),
        sizes_(sizes),
        variables_(program.variables.size()),
        instructions_(program.instructions.size()) {
    for (std::size_t v = 0; v < variables_.size(); ++v)
      variables_[v].exists = variables_[v].pinned = is_given(program.variables[v].source);
    for (const int result : program.results) variables_[result].pinned = true;
    for (int i = 0; i < std::ssize(instructions_); ++i)
      for (const int read : program.instructions[i].reads) {
        VariableState& variable = variables_[read];
        if (!variable.readers.empty() && variable.readers.back() == i) continue;
        instructions_[i].reads.push_back(read);
        variable.readers.push_back(i);
        ++variable.readers_left;
        instructions_[i].missing += !variable.exists;
      }
    link_collectives();
    for (int v = 0; v < std::ssize(variables_); ++v) credit_last_reader(v);
    for (int i = 0; i < std::ssize(instructions_); ++i) offer(i);
  }

  Schedule run() {
    while (!runnable_.empty() || !in_flight_.empty()) {
      if (runnable_.empty()) {
        schedule_.push_back({Step::Action::Await, in_flight_.front()});
        deliver(in_flight_.front());
        in_flight_.pop();
        continue;
      }
      const int next = -std::get<2>(runnable_.top());
      runnable_.pop();
      if (!instructions_[next].launched) launch(next);
    }
    const auto stuck = std::ranges::find(instructions_, false, &InstructionState::launched);
    if (stuck != instructions_.end()) explain_deadlock(static_cast<int>(stuck - instructions_.begin()));
    return std::move(schedule_);
  }

 private:
  struct VariableState {
    std::vector<int> readers;
    int readers_left = 0;
    bool exists = false;
    bool pinned = false;
  };
  struct InstructionState {
    /// Each once, although a host function may take one several times.
    std::vector<int> reads;
    /// Those that wait for its launch, and for its end, other than through a variable.
    std::vector<int> after_launch;
    std::vector<int> after_end;
    int missing = 0;
    std::size_t frees = 0;
    bool launched = false;
  };

  void link_collectives() {
    for (int i = 0, last = -1; i < std::ssize(instructions_); ++i) {
      for (const int exchange : program_.instructions[i].exchanges) {
        instructions_[exchange].after_end.push_back(i);
        ++instructions_[i].missing;
      }
      if (!program_.instructions[i].is_collective()) continue;
      if (last >= 0) {
        instructions_[last].after_launch.push_back(i);
        ++instructions_[i].missing;
      }
      last = i;
    }
  }

  void release(const std::vector<int>& waiting) {
    for (const int i : waiting) {
      --instructions_[i].missing;
      offer(i);
    }
  }

  /// Nothing has run since the exchanges that were awaited last, so the interior needs nothing from them.
  Step::Action overlap_with_exchanges(int i) {
    if (program_.instructions[i].exchanges.empty()) return Step::Action::Launch;
    const auto before = std::find_if_not(schedule_.rbegin(), schedule_.rend(), [&](const Step& step) {
      return step.action == Step::Action::Await &&
             program_.instructions[step.instruction].kind == Instruction::Kind::Exchange;
    });
    if (before == schedule_.rbegin()) return Step::Action::Launch;
    schedule_.insert(before.base(), {Step::Action::Interior, i});
    return Step::Action::Rim;
  }

  /// An instruction's rank only ever rises, so it is offered again and the older entry goes stale.
  void offer(int i) {
    if (instructions_[i].missing == 0)
      runnable_.emplace(program_.instructions[i].priority, instructions_[i].frees, -i);
  }

  void credit_last_reader(int v) {
    const VariableState& variable = variables_[v];
    if (variable.pinned || variable.readers_left != 1) return;
    for (const int reader : variable.readers) {
      if (instructions_[reader].launched) continue;
      instructions_[reader].frees += sizes_[v];
      offer(reader);
    }
  }

  void discard_if_dead(int v) {
    if (!variables_[v].pinned && variables_[v].readers_left == 0) schedule_.back().discards.push_back(v);
  }

  void launch(int i) {
    instructions_[i].launched = true;
    const Step::Action action = overlap_with_exchanges(i);
    schedule_.push_back({action, i});
    release(instructions_[i].after_launch);
    for (const int read : instructions_[i].reads) {
      --variables_[read].readers_left;
      discard_if_dead(read);
      credit_last_reader(read);
    }
    if (program_.instructions[i].is_asynchronous())
      in_flight_.push(i);
    else
      deliver(i);
  }

  void deliver(int i) {
    for (const int written : program_.instructions[i].writes) {
      variables_[written].exists = true;
      discard_if_dead(written);
      release(variables_[written].readers);
    }
    release(instructions_[i].after_end);
  }

  /// Follows missing variables back to one that nothing writes, or round to one met before.
  [[noreturn]] void explain_deadlock(int i) const {
    const std::vector<int> writers = program_.writers();
    std::vector<int> path;
    std::vector<bool> met(variables_.size());
    for (;; i = writers[path.back()]) {
      const int v = *std::ranges::find_if(program_.instructions[i].reads,
                                          [&](int read) { return !variables_[read].exists; });
      if (writers[v] < 0)
        throw InputError(fmt::format("instruction #{}", i),
                         fmt::format("the input '{}' is missing", program_.variables[v].name),
                         "give it as an argument, or add an instruction that writes it");
      if (met[v])
        throw InputError(fmt::format("instruction #{}", i),
                         "these variables wait for one another in a cycle: " +
                             program_.names({std::ranges::find(path, v), path.end()}),
                         "make one of them an input");
      met[v] = true;
      path.push_back(v);
    }
  }

  const Program& program_;
  const std::vector<std::size_t>& sizes_;
  std::vector<VariableState> variables_;
  std::vector<InstructionState> instructions_;
  /// Priority, memory freed, and position negated.
  std::priority_queue<std::tuple<int, std::size_t, int>> runnable_;
  std::queue<int> in_flight_;
  Schedule schedule_;
};

}  // namespace

Schedule make_schedule(const Program& program, const std::vector<std::size_t>& sizes) {
  return Scheduler(program, sizes).run();
}

}  // namespace opflow
