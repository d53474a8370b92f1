#include <opflow/arrays/loop/generate.hpp>

#include <fmt/core.h>

#include <opflow/arrays/loop/extents.hpp>
#include <opflow/arrays/loop/frame.hpp>

namespace opflow::loop {
namespace {

using code::Memory;

void check_streaming(const Nest& nest, const Generated& generated, const Statement& statement) {
  const Use store = store_of(statement);
  const Variable& target = nest.at(store.variable());
  const std::string index = fastest_index(nest, statement);
  if (!target.streams || index.empty()) return;
  if (stride_along(nest, store, generated.storage.at(target.name), index) !=
      generated.types.entry(target.name).size())
    refuse(statement.place, fmt::format("the streaming store to '{}' is not at unit stride", target.name),
           "let its last subscript follow the Vector or Local0 loop, or else the innermost one, and pass a "
           "contiguous array; or declare it without 'streaming'");
}

void take(Frame& frame, const Slot& slot, const std::string& role, const code::Type& type) {
  frame.generated.slots.back().push_back(slot);
  frame.terms.emplace(slot, frame.code.parameter(hint_for(slot.name + " " + role), type));
}

void declare(Frame& frame, const Variable& variable, bool is_written) {
  const std::string& name = variable.name;
  const Storage& storage = frame.generated.storage.at(name);
  const DType stored = code::storage_of(frame.types().dtype(name));
  const int scalars = frame.types().scalar_count(name);
  const Memory memory = variable.memory.value_or(Memory::Global);
  if (storage.is_number) {
    for (int part = 0; part < scalars; ++part) take(frame, {Slot::Kind::Number, name, part}, "", {stored});
  } else if (memory <= Memory::Local) {
    std::int64_t size = scalars;
    for (const Expr& extent : *variable.extents) size *= std::max<std::int64_t>(value_at(extent, {}), 1);
    frame.terms.emplace(Slot{Slot::Kind::Memory, name},
                        frame.code.array(hint_for(name), {stored}, static_cast<int>(size), memory));
  } else {
    take(frame, {Slot::Kind::Memory, name}, "",
         {stored, 1, memory == Memory::Global && !is_written ? Memory::GlobalReadOnly : memory});
    if (storage.has_offset) take(frame, {Slot::Kind::Offset, name}, "offset", {frame.addresses});
    for (int axis = 0; axis < std::ssize(storage.strides); ++axis)
      if (!storage.strides[axis]) take(frame, {Slot::Kind::Stride, name, axis}, "stride", {frame.addresses});
  }
}

code::Procedure procedure_of(const Nest& nest, const Launch& launch, Generated& generated, DType addresses) {
  Names used, written;
  bool has_checks = false;
  for (const Statement& statement : nest.statements_in(launch.statements)) {
    for (const Use& use : uses_of(statement)) {
      add_names(used, {use.variable()});
      if (use.writes) add_names(written, {use.variable()});
      has_checks |= needs_check(nest, use);
    }
    if (!statement.is_barrier()) check_streaming(nest, generated, statement);
  }
  code::Builder code(launch.shape);
  Frame frame{nest, generated, code, addresses, {}, nest.assumptions & launch.positions};
  generated.slots.emplace_back();
  for (const Variable& variable : nest.variables)
    if (has(used, variable.name)) declare(frame, variable, has(written, variable.name));
  const auto on_host = std::span(nest.statements[launch.statements.begin].loops).first(launch.depth);
  for (const std::string& name : joined(nest.parameters, indices_of(on_host)))
    take(frame, {Slot::Kind::Integer, name}, "", {addresses});
  if (has_checks) take(frame, {Slot::Kind::Fault}, "fault", {DType::Int32, 1, Memory::Global});
  for (const LoopTag axis : launch.axes) {
    const code::Term position =
        is_group(axis) ? code::group_id(axis_of(axis)) : code::local_id(axis_of(axis));
    frame.terms.emplace(Slot{Slot::Kind::Integer, position_on(axis)},
                        code.let(hint_for(to_string(axis)), code::convert(position, {addresses})));
  }
  emit_body(frame, launch);
  return code.finish();
}

}  // namespace

Generated::Generated(const Schedule& schedule, const Signature& signature)
    : types(schedule.nest, signature.dtypes, signature.widths), storage(signature.storage) {
  for (const Variable& variable : schedule.nest.variables)
    storage.emplace(variable.name, dense_storage(variable, types.entry(variable.name).extents));
  for (const Launch& launch : schedule.launches)
    procedures.push_back(procedure_of(schedule.nest, launch, *this, signature.addresses));
}

}  // namespace opflow::loop
