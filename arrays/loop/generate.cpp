#include <opflow/arrays/loop/generate.hpp>

#include <fmt/core.h>

#include <opflow/arrays/loop/emit_access.hpp>
#include <opflow/arrays/loop/extents.hpp>

namespace opflow::loop {
namespace {

using code::Memory;

void check_streaming(const Nest& nest, const Generated& generated, const Statement& statement) {
  const Use store = uses_of(statement).back();
  const Variable& target = nest.at(store.variable());
  const std::string index = fastest_index(nest, statement);
  if (!target.streams || index.empty()) return;
  if (stride_along(nest, store, generated.storage.at(target.name), index) !=
      generated.types.entry(target.name).size())
    refuse(statement.place, fmt::format("the streaming store to '{}' is not at unit stride", target.name),
           "let its last subscript follow the Vector or Local0 loop, or else the innermost one, and pass a "
           "contiguous array; or declare it without 'streaming'");
}

class ProcedureWriter {
 public:
  ProcedureWriter(const Nest& nest, const Launch& launch, Generated& generated, DType addresses)
      : launch_(launch),
        statements_(std::span(nest.statements)
                        .subspan(launch.statements.begin, launch.statements.end - launch.statements.begin)),
        code_(launch.shape),
        frame_{nest, generated, code_, addresses, {}, nest.assumptions & launch.positions} {}

  void write() {
    const Nest& nest = frame_.nest;
    Names used, written;
    bool has_checks = false;
    for (const Statement& statement : statements_) {
      for (const Use& use : uses_of(statement)) {
        add_names(used, {use.variable()});
        if (use.writes) add_names(written, {use.variable()});
        for (std::size_t axis = 0; axis < use.access.operands().size(); ++axis)
          has_checks |= needs_check(nest, use, axis);
      }
      if (!statement.is_barrier()) check_streaming(nest, frame_.generated, statement);
    }
    for (const Variable& variable : nest.variables)
      if (has(used, variable.name)) declare(variable, has(written, variable.name));
    Names integers = nest.parameters;
    add_names(integers, indices_of(std::span(statements_.front().loops).first(launch_.depth)));
    for (const std::string& name : integers) take({Slot::Kind::Integer, name}, "", {frame_.addresses});
    if (has_checks) take({Slot::Kind::Fault}, "fault", {DType::Int32, 1, Memory::Global});
    for (const LoopTag axis : launch_.axes) {
      const code::Term position =
          is_group(axis) ? code::group_id(axis_of(axis)) : code::local_id(axis_of(axis));
      frame_.terms.emplace(Slot{Slot::Kind::Integer, position_on(axis)},
                           code_.let(hint_for(to_string(axis)), code::convert(position, {frame_.addresses})));
    }
    emit_body(frame_, launch_);
    frame_.generated.procedures.push_back(code_.finish());
    frame_.generated.slots.push_back(std::move(slots_));
  }

 private:
  void take(const Slot& slot, const std::string& role, const code::Type& type) {
    slots_.push_back(slot);
    frame_.terms.emplace(slot, code_.parameter(hint_for(slot.name + " " + role), type));
  }

  void declare(const Variable& variable, bool is_written) {
    const std::string& name = variable.name;
    const Storage& layout = frame_.generated.storage.at(name);
    const DType stored = code::storage_of(frame_.generated.types.dtype(name));
    const int scalars = Access::scalar_count(frame_, name);
    const Memory memory = variable.memory.value_or(Memory::Global);
    if (layout.is_number) {
      for (int part = 0; part < scalars; ++part) take({Slot::Kind::Number, name, part}, "", {stored});
    } else if (memory <= Memory::Local) {
      std::int64_t size = scalars;
      for (const Expr& extent : *variable.extents) size *= std::max<std::int64_t>(value_at(extent, {}), 1);
      frame_.terms.emplace(Slot{Slot::Kind::Memory, name},
                           code_.array(hint_for(name), {stored}, static_cast<int>(size), memory));
    } else {
      take({Slot::Kind::Memory, name}, "",
           {stored, 1, memory == Memory::Global && !is_written ? Memory::GlobalReadOnly : memory});
      if (layout.has_offset) take({Slot::Kind::Offset, name}, "offset", {frame_.addresses});
      for (int axis = 0; axis < std::ssize(layout.strides); ++axis)
        if (!layout.strides[axis]) take({Slot::Kind::Stride, name, axis}, "stride", {frame_.addresses});
    }
  }

  const Launch& launch_;
  std::span<const Statement> statements_;
  code::Builder code_;
  Frame frame_;
  std::vector<Slot> slots_;
};

}  // namespace

Generated::Generated(const Schedule& schedule, const Signature& signature)
    : types(schedule.nest, signature.dtypes, signature.widths), storage(signature.storage) {
  for (const Variable& variable : schedule.nest.variables)
    storage.emplace(variable.name, dense_storage(variable, types.entry(variable.name).extents));
  for (const Launch& launch : schedule.launches)
    ProcedureWriter(schedule.nest, launch, *this, signature.addresses).write();
}

}  // namespace opflow::loop
