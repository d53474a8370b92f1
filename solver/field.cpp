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
  std::vector<double> all = impl_->runtime->backend().read_aside(*buffer, array_type(type()));
  if (type().domain->kind != Domain::Kind::Boundary || all.empty()) return all;

  const auto per_face = std::ssize(all) / std::ssize(impl_->runtime->space().links);
  std::vector<double> chosen;
  for (const std::int64_t face : faces_of(*impl_->runtime, *type().domain))
    chosen.insert(chosen.end(), all.begin() + face * per_face, all.begin() + (face + 1) * per_face);
  return chosen;
}

double Field::value() const {
  const std::vector<double> all = values();
  if (all.size() == 1) return all[0];
  throw InputError("Field::value", fmt::format("the field ({}) has {} values", to_string(type()), all.size()),
                   "call values(), or reduce the field to a real scalar first");
}

}  // namespace opflow
