#pragma once

#include <opflow/core/base/names.hpp>
#include <opflow/scheduler/runtime.hpp>
#include <opflow/solver/field.hpp>

namespace opflow {

struct Field::Impl {
  Type type;
  /// Null for a number.
  std::shared_ptr<Runtime> runtime;
  double number = 0;

  /// For the result of a submission: ready once its work has been handed to the device, with the
  /// event of its end. The members below may be used only after that.
  std::shared_future<std::shared_ptr<Event>> issued;
  std::shared_ptr<Buffer> buffer;
  /// A scalar result is read back right behind its submission, so that reading it waits for no later one.
  std::shared_future<std::vector<double>> read_back;

  /// Throws what the submission threw.
  const std::shared_ptr<Buffer>& await_buffer() const {
    if (issued.valid()) issued.get();
    return buffer;
  }
};

/// `type` must be complete. A boundary's values are held among those of all faces.
inline ArrayType array_type(const Type& type) { return kernel::in_memory(kernel::array_type(type)); }

inline Field uninitialized_field(const std::shared_ptr<Runtime>& runtime, const Type& type) {
  return Field(std::make_shared<Field::Impl>(
      Field::Impl{.type = type,
                  .runtime = runtime,
                  .buffer = runtime->acquire(runtime->backend().bytes(array_type(type)))}));
}

}  // namespace opflow
