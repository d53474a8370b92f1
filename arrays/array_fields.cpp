// Between arrays and fields. On one device that is a kernel, which copies between plain order and the
// backend's layout.
#include <algorithm>

#include <fmt/core.h>

#include <opflow/arrays/array_impl.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/plain_order.hpp>

namespace opflow {
namespace {

Array array_in(std::shared_ptr<Buffer> buffer, const Discretization& dg, DType dtype,
               const Array::Extents& extents) {
  return {{dg.device(), std::move(buffer), count_entries(extents, "Array")}, dtype, extents};
}

/// A contiguous copy on the discretization's device, from its pool.
Array staged(const Discretization& dg, const Array& array) {
  Array copy = array_in(dg.impl().runtime->acquire(array.size() * size_of(array.dtype())), dg, array.dtype(),
                        array.extents());
  array.device() == dg.device() ? copy.assign(array) : write_words(copy, read_words(array));
  return copy;
}

/// Only on the host, where looking takes no transfer.
void require_exact(const Array& array) {
  const auto is_large = [](auto entry) { return std::abs(static_cast<double>(entry)) >= 0x1p53; };
  if (array.device().kind() != Device::Kind::Host) return;
  if ((array.dtype() == DType::Int64 && std::ranges::any_of(array.values<std::int64_t>(), is_large)) ||
      (array.dtype() == DType::UInt64 && std::ranges::any_of(array.values<std::uint64_t>(), is_large)))
    throw InputError("to_field", "a field's values are read as float64, which rounds integers from 2^53 on",
                     "split such integers into their high and low halves");
}

Array::Extents squeezed(Array::Extents extents) {
  std::erase(extents, 1);
  return extents;
}

}  // namespace

Array to_array(const Discretization& dg, const Field& field) {
  const std::shared_ptr<Runtime>& source = field.impl().runtime;
  if (!source) return to_array(dg, dg.field(field.values(), field.type()));
  const DType dtype = *field.type().dtype;
  const Array::Extents extents = plain_extents(*source, field.type());
  if (source != dg.impl().runtime && field.type().domain->kind != Domain::Kind::Boundary &&
      extents != plain_extents(*dg.impl().runtime, field.type()))
    throw InputError("to_array", "the field belongs to another mesh or order", "pass its own discretization");

  std::shared_ptr<Buffer> plain = to_plain(field);
  if (&source->context() == &dg.impl().runtime->context())
    return array_in(std::move(plain), dg, dtype, extents);
  Array array = Array::uninitialized(dtype, extents, dg.device());
  std::vector<std::byte> bytes(array.size() * size_of(dtype));
  source->context().processor().read(*plain, 0, bytes);
  dg.device().impl().processor().write(*array.impl().buffer, 0, bytes);
  return array;
}

Field to_field(const Discretization& dg, const Array& array, const Type& type) {
  const DType dtype = array.dtype();
  if (type.dtype.value_or(dtype) != dtype)
    throw InputError("to_field",
                     fmt::format("the array is of {}, not {}", to_string(dtype), to_string(*type.dtype)),
                     "convert it with copy(dtype)");
  require_exact(array);
  Type whole = type;
  whole.dtype = dtype;
  whole = field_type(dg, whole, array.size() * parts_of(dtype));
  const Array::Extents given = squeezed(array.extents()), needed = plain_extents(*dg.impl().runtime, whole);
  if (given.size() > 1 && given != squeezed(needed))
    throw InputError("to_field",
                     fmt::format("the array has the extents {}, but the field {}",
                                 extents_text(array.extents()), extents_text(needed)),
                     "put its axes in that order with transposed(), or reshape() it");
  const Array plain = array.is_contiguous() && array.device() == dg.device() ? array : staged(dg, array);
  return from_plain(dg, whole, *plain.impl().buffer, plain.offset() * parts_of(dtype));
}

}  // namespace opflow
