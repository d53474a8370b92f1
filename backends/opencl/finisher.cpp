#include <opflow/backends/opencl/finisher.hpp>

#include <bit>

#include <opflow/backends/opencl/side_by_side.hpp>
#include <opflow/core/base/mapped.hpp>
#include <opflow/core/kernel/reductions.hpp>

namespace opflow::opencl {
namespace {

code::Procedure finishing(const DeviceTraits& device, const kernel::Kernel& work,
                          const std::vector<int>& outputs) {
  const int size = std::min<int>(device.is_gpu ? 256 : 16, std::bit_floor<unsigned>(device.max_group_size));
  return side_by_side(mapped(outputs, [&](int out) {
    return code::finish_reduction(*work.outputs[out].reduction, work.outputs[out].type.dtype, size);
  }));
}

}  // namespace

Finisher::Finisher(const CommandQueue& processor, const kernel::Kernel& work, std::vector<int> outputs)
    : work_(work),
      outputs_(std::move(outputs)),
      kernel_(processor, finishing(processor.traits(), work, outputs_)) {}

bool Finisher::build(Processor& processor, int rows, Partials& partials) {
  rows_ = rows;
  for (const int out : outputs_) {
    const ArrayType& type = work_.outputs[out].type;
    partials[out] = processor.allocate(std::size_t{1} * rows * type.components * size_of(type.dtype));
  }
  kernel_.build();
  return kernel_.was_compiled();
}

void Finisher::launch(const Instruction& instruction, std::span<const Binding> bindings,
                      const Partials& partials) {
  JoinedLaunch joined(outputs_.size());
  for (const int out : outputs_) {
    const int components = work_.outputs[out].type.components;
    joined.add(components, std::array<Loaded::Argument, 4>{{{partials.at(out).get()},
                                                            integer_argument(rows_),
                                                            integer_argument(components),
                                                            {bindings[instruction.writes[out]].buffer}}});
  }
  kernel_.launch(joined.groups, joined.arguments);
}

}  // namespace opflow::opencl
