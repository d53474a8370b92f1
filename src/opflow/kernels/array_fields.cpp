// Between arrays and fields. A backend has its own layout of a field, so the way leads through the host.
#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/kernels/array_impl.hpp>
#include <opflow/solver/discretization.hpp>

namespace opflow {
namespace {

void require_exact(const std::vector<double>& values, DType dtype, std::string_view place) {
  if (is_integer(dtype) && std::ranges::any_of(values, [](double v) { return std::abs(v) >= 0x1p53; }))
    throw InputError(complaint(place, "a field's values pass as float64, which rounds integers from 2^53 on",
                               "split such integers into their high and low halves"));
}

Array::Extents domain_extents(const Domain& domain, const Mesh& mesh, std::int64_t places) {
  const std::int64_t elements = mesh.element_count(), faces = mesh.dimension() + 1;
  const std::int64_t each = places / std::max<std::int64_t>(elements, 1);
  switch (domain.kind) {
    case Domain::Kind::Scalar: return {};
    case Domain::Kind::Volume: return {elements, each};
    case Domain::Kind::Faces: return {elements, faces, each / faces};
    default: return {places};
  }
}

}  // namespace

Array to_array(const Discretization& dg, const Field& field) {
  const std::vector<double> values = field.values();
  const DType dtype = field.type().dtype.value_or(dg.precision()), part = real_part(dtype);
  require_exact(values, dtype, "to_array");

  const Shape& shape = *field.type().shape;
  const std::int64_t entries = std::ssize(values) / (is_complex(dtype) ? 2 : 1);
  Array::Extents extents = domain_extents(*field.type().domain, dg.mesh(), entries / shape.size());
  extents.insert(extents.end(), shape.extents.begin(), shape.extents.end());
  if (count_entries(extents, "to_array") != entries)
    throw InputError(
        complaint("to_array", "the field belongs to another mesh", "pass its own discretization"));

  std::vector<kernel::Word> words(values.size());
  std::ranges::transform(values, words.begin(), [&](double value) { return kernel::to_word(value, part); });
  Array array = Array::uninitialized(dtype, extents, dg.device());
  write_words(array, words);
  return array;
}

Field to_field(const Discretization& dg, const Array& array, const Type& type) {
  const DType dtype = array.dtype(), part = real_part(dtype);
  if (type.dtype.value_or(dtype) != dtype)
    throw InputError(complaint(
        "to_field", fmt::format("the array is of {}, not {}", to_string(dtype), to_string(*type.dtype)),
        "convert it with copy(dtype)"));

  const std::vector<kernel::Word> words = read_words(array);
  std::vector<double> values(words.size());
  std::ranges::transform(words, values.begin(),
                         [&](kernel::Word word) { return kernel::to_double(word, part); });
  require_exact(values, dtype, "to_field");

  Type whole = type;
  whole.dtype = dtype;
  return dg.field(values, whole);
}

}  // namespace opflow
