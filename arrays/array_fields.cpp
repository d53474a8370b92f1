// Between arrays and fields. A backend has its own layout of a field, so the way leads through the host.
#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opflow/arrays/array_impl.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/solver/discretization_impl.hpp>

namespace opflow {
namespace {

void require_exact(const std::vector<double>& values, DType dtype, std::string_view place) {
  if (is_integer(dtype) && std::ranges::any_of(values, [](double v) { return std::abs(v) >= 0x1p53; }))
    throw InputError(place, "a field's values pass as float64, which rounds integers from 2^53 on",
                     "split such integers into their high and low halves");
}

/// For a field of so many entries. One on a boundary has only those of its own nodes.
Array::Extents field_extents(const Discretization& dg, const Type& type, std::int64_t entries) {
  if (type.domain->kind != Domain::Kind::Boundary) return dg.impl().runtime->space().extents(type);
  Array::Extents extents{entries / type.shape->size()};
  extents.insert(extents.end(), type.shape->extents.begin(), type.shape->extents.end());
  return extents;
}

Array::Extents squeezed(Array::Extents extents) {
  std::erase(extents, 1);
  return extents;
}

}  // namespace

Array to_array(const Discretization& dg, const Field& field) {
  const std::vector<double> values = field.values();
  const DType dtype = field.type().dtype.value_or(dg.precision()), part = real_part(dtype);
  require_exact(values, dtype, "to_array");

  const std::int64_t entries = std::ssize(values) / parts_of(dtype);
  const Array::Extents extents = field_extents(dg, field.type(), entries);
  if (count_entries(extents, "to_array") != entries)
    throw InputError("to_array", "the field belongs to another mesh or order", "pass its own discretization");

  std::vector<kernel::Word> words(values.size());
  std::ranges::transform(values, words.begin(), [&](double value) { return kernel::to_word(value, part); });
  Array array = Array::uninitialized(dtype, extents, dg.device());
  write_words(array, words);
  return array;
}

Field to_field(const Discretization& dg, const Array& array, const Type& type) {
  const DType dtype = array.dtype(), part = real_part(dtype);
  if (type.dtype.value_or(dtype) != dtype)
    throw InputError("to_field",
                     fmt::format("the array is of {}, not {}", to_string(dtype), to_string(*type.dtype)),
                     "convert it with copy(dtype)");

  const std::vector<kernel::Word> words = read_words(array);
  std::vector<double> values(words.size());
  std::ranges::transform(words, values.begin(),
                         [&](kernel::Word word) { return kernel::to_double(word, part); });
  require_exact(values, dtype, "to_field");

  Type whole = type;
  whole.dtype = dtype;
  Field field = dg.field(values, whole);
  const Array::Extents given = squeezed(array.extents()),
                       needed = field_extents(dg, field.type(), array.size());
  if (given.size() > 1 && given != squeezed(needed))
    throw InputError("to_field",
                     fmt::format("the array has the extents {}, but the field {}",
                                 extents_text(array.extents()), extents_text(needed)),
                     "put its axes in that order with transposed(), or reshape() it");
  return field;
}

}  // namespace opflow
