#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/solver/plain_order.hpp>

namespace opflow {

Field::Field(double number)
    : impl_(std::make_shared<Impl>(Impl{Type(Domain::scalar(), Shape{}), nullptr, number})) {}

const Type& Field::type() const { return impl_->type; }

std::vector<double> Field::values() const {
  if (!impl_->runtime) return {impl_->number};
  const auto& buffer = impl_->await_buffer();
  if (impl_->read_back.valid()) return impl_->read_back.get();
  Runtime& runtime = *impl_->runtime;
  return plain_order(runtime, type()).from_padded(runtime.backend().read_aside(*buffer, array_type(type())));
}

double Field::value() const {
  const std::vector<double> all = values();
  if (all.size() == 1) return all[0];
  throw InputError("Field::value", fmt::format("the field ({}) has {} values", to_string(type()), all.size()),
                   "call values(), or reduce the field to a real scalar first");
}

}  // namespace opflow
