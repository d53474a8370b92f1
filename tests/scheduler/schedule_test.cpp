#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include <opflow/scheduler/memory_plan.hpp>
#include <opflow/scheduler/work_queue.hpp>

#include "support/catch.hpp"
#include "support/seeds.hpp"

using namespace opflow;
using kernel::Extent;
using kernel::Source;

namespace {

int declare(Program& program, Source source, int components = 1) {
  const int v = static_cast<int>(program.variables.size());
  program.variables.push_back({"v" + std::to_string(v), {DType::Float64, Extent::Node, components}, source});
  return v;
}

/// Reads its first input across faces, and the others in place.
std::shared_ptr<kernel::Kernel> make_kernel(std::size_t inputs) {
  auto made = std::make_shared<kernel::Kernel>();
  kernel::Graph& graph = made->graph;
  for (std::size_t i = 0; i < inputs; ++i)
    made->inputs.push_back(graph.array({{"", {DType::Float64, Extent::Node}}}));
  made->outputs = {
      {{}, {graph.insert({.kind = kernel::Kind::Exterior, .operands = {graph.part(made->inputs[0], 0)}})}}};
  return made;
}

/// In no order of execution, with many ties, unused variables and host functions.
Program random_program(int seed) {
  std::mt19937 random(seed);
  const auto below = [&](std::size_t bound) { return static_cast<int>(random() % bound); };
  Program program;
  for (int i = 0; i < 3; ++i) declare(program, Source::Argument);
  for (int i = 0; i < 40; ++i) {
    Instruction made{below(5) ? Instruction::Kind::Fused : Instruction::Kind::HostFunction, below(3) - 1};
    for (int reads = 1 + below(4); reads > 0; --reads)
      if (const int v = below(program.variables.size());
          made.is_asynchronous() || !std::ranges::count(made.reads, v))
        made.reads.push_back(v);
    for (int writes = made.is_asynchronous() ? 1 : 1 + below(2); writes > 0; --writes)
      made.writes.push_back(declare(program, Source::Stored, 1 + below(3)));
    if (!made.is_asynchronous()) made.kernel = make_kernel(made.reads.size());
    program.instructions.push_back(made);
  }
  std::ranges::shuffle(program.instructions, random);
  for (int i = 0; i < 5; ++i) program.results.push_back(below(program.variables.size()));
  return program;
}

std::vector<std::size_t> sizes(const Program& program) {
  std::vector<std::size_t> all(program.variables.size());
  std::ranges::transform(program.variables, all.begin(), [](const Variable& v) { return v.type.components; });
  return all;
}

/// The rules of scheduling, by brute force.
class Model {
 public:
  explicit Model(const Program& program) : program_(program) {
    for (int i = 0; i < std::ssize(program.instructions); ++i) waiting_.insert(i);
    for (int v = 0; v < std::ssize(program.variables); ++v)
      if (is_given(program.variables[v].source)) live_.insert(v);
  }

  bool finished() const { return waiting_.empty() && in_flight_.empty(); }
  const std::set<int>& live() const { return live_; }

  /// The runnable instruction that ranks highest, or -1.
  int best() const {
    std::tuple<int, int, int> best{-100, 0, 1};
    for (const int i : waiting_) {
      const Instruction& instruction = program_.instructions[i];
      if (!std::ranges::all_of(instruction.reads, [&](int v) { return live_.contains(v); })) continue;
      int freed = 0;
      for (const int v : live_)
        if (!is_pinned(v) && readers(v) == std::vector{i}) freed += program_.variables[v].type.components;
      best = std::max(best, {instruction.priority, freed, -i});
    }
    return -std::get<2>(best);
  }

  void take(const Step& step) {
    const Instruction& instruction = program_.instructions[step.instruction];
    const bool is_launch = step.action == Step::Action::Launch;
    REQUIRE((is_launch ? waiting_ : in_flight_).erase(step.instruction) == 1);
    if (is_launch && instruction.is_asynchronous())
      in_flight_.insert(step.instruction);
    else
      live_.insert(instruction.writes.begin(), instruction.writes.end());
  }

  std::vector<int> discard() {
    std::vector<int> dead;
    std::ranges::copy_if(live_, std::back_inserter(dead),
                         [&](int v) { return !is_pinned(v) && readers(v).empty(); });
    for (const int v : dead) live_.erase(v);
    return dead;
  }

 private:
  bool is_pinned(int v) const {
    return is_given(program_.variables[v].source) || std::ranges::count(program_.results, v) > 0;
  }
  std::vector<int> readers(int v) const {
    std::vector<int> found;
    for (const int i : waiting_)
      for (const int read : program_.instructions[i].reads)
        if (read == v && (found.empty() || found.back() != i)) found.push_back(i);
    return found;
  }

  const Program& program_;
  std::set<int> waiting_, in_flight_, live_;
};

}  // namespace

TEST_CASE("random programs run after their inputs, by rank, and free each variable after its last reader") {
  const int seed = GENERATE(range(0, test::seeds(40)));
  CAPTURE(seed);
  const Program program = random_program(seed);
  Model model(program);
  for (Step step : make_schedule(program, sizes(program))) {
    REQUIRE((step.action == Step::Action::Launch ? step.instruction : -1) == model.best());
    model.take(step);
    std::ranges::sort(step.discards);
    REQUIRE(step.discards == model.discard());
  }
  CHECK(model.finished());
}

TEST_CASE("live variables never share a buffer, but for an input that dies where it is overwritten") {
  const int seed = GENERATE(range(0, test::seeds(40)));
  CAPTURE(seed);
  const Program program = random_program(seed);
  const std::vector<std::size_t> bytes = sizes(program);
  const Schedule schedule = make_schedule(program, bytes);
  const MemoryPlan plan = plan_memory(program, schedule, bytes);

  std::map<int, int> holder;
  for (const Step& step : schedule) {
    const Instruction& instruction = program.instructions[step.instruction];
    const bool writes = step.action == Step::Action::Await || !instruction.is_asynchronous();
    for (std::size_t out = 0; writes && out < instruction.writes.size(); ++out) {
      const int v = instruction.writes[out], input = plan.replaces[step.instruction][out];
      if (input >= 0) {
        REQUIRE(input != 0);
        REQUIRE(std::ranges::count(step.discards, instruction.reads[input]) == 1);
        REQUIRE(holder.at(plan.buffer[v]) == instruction.reads[input]);
        holder.erase(plan.buffer[v]);
      }
      REQUIRE(plan.bytes.at(plan.buffer[v]) >= bytes[v]);
      REQUIRE(holder.emplace(plan.buffer[v], v).second);
    }
    for (const int v : step.discards)
      if (holder.at(plan.buffer[v]) == v) holder.erase(plan.buffer[v]);
  }
  for (const int v : program.results)
    CHECK((is_given(program.variables[v].source) ? plan.buffer[v] == -1 : holder.at(plan.buffer[v]) == v));
  CHECK(plan.bytes.size() < program.variables.size() - 3);
}

TEST_CASE("a chain of 100,000 instructions runs in two buffers") {
  Program program;
  const int shared = declare(program, Source::Argument);
  const auto kernel = make_kernel(2);
  for (int v = declare(program, Source::Argument); v <= 100'000; ++v)
    program.instructions.push_back(
        {.reads = {v, shared}, .writes = {declare(program, Source::Stored)}, .kernel = kernel});
  const Schedule schedule = make_schedule(program, sizes(program));
  CHECK(schedule.size() == 100'000);
  CHECK(plan_memory(program, schedule, sizes(program)).bytes.size() == 2);
}

TEST_CASE("a program that cannot finish names the missing input or the cycle") {
  Program program;
  for (int v = 0; v < 3; ++v) declare(program, Source::Stored);
  program.instructions = {{.reads = {1}, .writes = {0}}, {.reads = {2}, .writes = {1}}};
  CHECK_THROWS_WITH(make_schedule(program, sizes(program)), says("the input 'v2' is missing"));
  program.instructions.push_back({.reads = {1}, .writes = {2}});
  CHECK_THROWS_WITH(make_schedule(program, sizes(program)), says("cycle: v1, v2\n"));
}

TEST_CASE("collectives start in program order, and other work fills the wait for them") {
  using enum Instruction::Kind;
  using enum Step::Action;
  Program program;
  const int given = declare(program, Source::Argument), made = declare(program, Source::Stored);
  const auto result = [&] {
    return std::vector{program.results.emplace_back(declare(program, Source::Stored))};
  };
  program.instructions = {{Fused, 0, {given}, {made}},
                          {Exchange, 9, {made}},
                          {Exchange, 9, {given}},
                          {.kind = Fused, .reads = {made, given}, .writes = result(), .exchanges = {1, 2}},
                          {Pointwise, -1, {given}, result()}};
  std::vector<std::pair<Step::Action, int>> steps;
  for (const Step& step : make_schedule(program, sizes(program)))
    steps.emplace_back(step.action, step.instruction);
  CHECK(steps == decltype(steps){{Launch, 0},
                                 {Launch, 1},
                                 {Launch, 2},
                                 {Launch, 4},
                                 {Interior, 3},
                                 {Await, 1},
                                 {Await, 2},
                                 {Rim, 3}});
}

TEST_CASE("a work queue runs its jobs in order, and finishes them before it goes") {
  std::vector<int> done, expected(1000);
  std::iota(expected.begin(), expected.end(), 0);
  {
    WorkQueue queue;
    for (const int i : expected) {
      queue.post([&done, i] { done.push_back(i); });
      if (i != 500) continue;
      queue.drain();
      CHECK(done.size() == 501);
    }
  }
  CHECK(done == expected);
}
