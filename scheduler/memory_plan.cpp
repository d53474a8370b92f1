#include <opflow/scheduler/memory_plan.hpp>

#include <algorithm>

#include <fmt/core.h>

namespace opflow {
namespace {

std::vector<int> choose_replacements(const Program& program, const Step& step) {
  const Instruction& instruction = program.instructions[step.instruction];
  std::vector<int> replaces(instruction.writes.size(), -1);
  if (!instruction.kernel || step.discards.empty()) return replaces;

  std::vector<bool> available = instruction.kernel->overwritable();
  for (std::size_t out = 0; out < replaces.size(); ++out)
    for (int in = 0; in < std::ssize(available) && replaces[out] < 0; ++in) {
      const int read = instruction.reads[in];
      if (!available[in] || program.variables[read].type != program.variables[instruction.writes[out]].type ||
          std::ranges::count(step.discards, read) == 0)
        continue;
      replaces[out] = in;
      available[in] = false;
    }
  return replaces;
}

bool completes(const Step& step, const Instruction& instruction) {
  return instruction.is_asynchronous() ? step.action == Step::Action::Await
                                       : step.action != Step::Action::Interior;
}

std::string_view verb(const Step& step, const Instruction& instruction) {
  switch (step.action) {
    case Step::Action::Await: return "await";
    case Step::Action::Interior: return "run the interior of";
    case Step::Action::Rim: return "run the rim of";
    default: return instruction.is_asynchronous() ? "start" : "run";
  }
}

}  // namespace

MemoryPlan plan_memory(const Program& program, const Schedule& schedule,
                       const std::vector<std::size_t>& bytes) {
  MemoryPlan plan{std::vector<int>(program.variables.size(), -1), {}, {}};
  plan.replaces.resize(program.instructions.size());
  std::map<std::size_t, std::vector<int>> idle;
  std::vector<bool> replaced(program.variables.size());

  const auto take_buffer = [&](std::size_t size) {
    std::vector<int>& fitting = idle[size];
    if (fitting.empty()) {
      plan.bytes.push_back(size);
      return static_cast<int>(plan.bytes.size()) - 1;
    }
    const int buffer = fitting.back();
    fitting.pop_back();
    return buffer;
  };

  for (const Step& step : schedule) {
    const Instruction& instruction = program.instructions[step.instruction];
    if (completes(step, instruction)) {
      const std::vector<int>& replaces = plan.replaces[step.instruction] = choose_replacements(program, step);
      for (std::size_t out = 0; out < replaces.size(); ++out) {
        const int written = instruction.writes[out];
        if (replaces[out] >= 0) replaced[instruction.reads[replaces[out]]] = true;
        plan.buffer[written] =
            replaces[out] < 0 ? take_buffer(bytes[written]) : plan.buffer[instruction.reads[replaces[out]]];
      }
    }
    for (const int dead : step.discards)
      if (!replaced[dead]) idle[bytes[dead]].push_back(plan.buffer[dead]);
  }
  return plan;
}

std::string to_string(const Program& program, const Schedule& schedule, const MemoryPlan& plan) {
  std::string text;
  for (const Step& step : schedule) {
    const Instruction& instruction = program.instructions[step.instruction];
    text +=
        fmt::format("{} #{} {}\n", verb(step, instruction), step.instruction, to_string(instruction.kind));
    for (std::size_t out = 0; out < instruction.writes.size() && completes(step, instruction); ++out) {
      const int written = instruction.writes[out], input = plan.replaces[step.instruction][out];
      text +=
          fmt::format("    write {} to buffer {}{}\n", program.variables[written].name, plan.buffer[written],
                      input < 0 ? "" : ", over " + program.variables[instruction.reads[input]].name);
    }
    if (!step.discards.empty()) text += fmt::format("    discard {}\n", program.names(step.discards));
  }
  return text;
}

}  // namespace opflow
