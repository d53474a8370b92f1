#include <opflow/scheduler/processor.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {

std::size_t local_bytes(const code::Procedure& procedure) {
  std::size_t bytes = 0;
  for (const code::Statement& statement : procedure.body)
    if (statement.kind == code::Statement::Kind::Array &&
        statement.terms[0]->type.pointer == code::Memory::Local)
      bytes += statement.terms[1]->literal.integer * code::entry_bytes(statement.terms[0]->type);
  return bytes;
}

void check_limits(const code::Procedure& procedure, const DeviceTraits& device, std::string_view name) {
  const auto require = [&](std::string_view what, std::int64_t needed, std::int64_t limit) {
    if (needed > limit)
      throw InputError(name,
                       fmt::format("a kernel needs {} {}, and the device's limit is {}", needed, what, limit),
                       "choose smaller tiles");
  };
  std::int64_t items = 1;
  for (int axis = 0; axis < 3; ++axis) {
    require(fmt::format("work-items along axis {}", axis), procedure.group_shape[axis],
            device.max_group_shape[axis]);
    items *= procedure.group_shape[axis];
  }
  require("work-items in a group", items, device.max_group_size);
  require("bytes of local memory", static_cast<std::int64_t>(local_bytes(procedure)),
          static_cast<std::int64_t>(device.local_bytes));
}

}  // namespace opflow
