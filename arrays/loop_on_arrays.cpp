// A loop kernel that is called by itself.
#include <fmt/core.h>

#include <opflow/arrays/array_impl.hpp>
#include <opflow/arrays/loop_kernel_impl.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/solver/device_impl.hpp>

namespace opflow {
namespace {

using NamedArrays = std::map<std::string, Array>;

std::int64_t parameter_value(const loop::Nest& nest, const std::string& name, const Operand::Impl& operand) {
  if (operand.array || !is_integer(operand.dtype))
    throw TypeError(nest.place, fmt::format("the parameter '{}' takes a whole number", name),
                    "pass an integer, and not an array or a real number");
  const std::int64_t value = operand.number[0].integer;
  return is_unsigned(operand.dtype) && value < 0 ? INT64_MAX : value;
}

loop::Passed passed_number(const loop::Nest& nest, const loop::Variable& variable,
                           const Operand::Impl& operand, DType precision) {
  const DType given = operand.dtype, part = real_part(given);
  const DType dtype = variable.dtype.value_or(operand.dtype_at(precision));
  const bool loses =
      (is_complex(given) && !is_complex(dtype)) || (is_real(part) && !is_real(real_part(dtype)));
  if (loses || nest.writes(variable.name))
    throw TypeError(variable.place,
                    fmt::format("'{}' is {}, but is passed a number of {}", variable.name,
                                loses ? to_string(dtype) : "written", to_string(given)),
                    loses ? "pass a number of its dtype" : "pass an array without axes");
  const Operand::Impl::Parts words = operand.converted(dtype);
  const std::int64_t whole = operand.number[0].integer;
  const bool changes = words[0].integer != whole || (whole < 0 && is_unsigned(dtype) != is_unsigned(given));
  if (!is_real(real_part(dtype)) && changes)
    loop::refuse(variable.place,
                 fmt::format("'{}' is {}, which does not hold the number that it is passed", variable.name,
                             to_string(dtype)),
                 "declare a wider dtype, or none");
  return {.dtype = dtype, .number = words};
}

/// What is only read is copied if a result may change it meanwhile.
void separate(const loop::Nest& nest, NamedArrays& arrays) {
  for (const auto& [name, result] : arrays) {
    if (!nest.writes(name)) continue;
    require_distinct_entries(result, to_string(nest.at(name).place));
    for (auto& [other, array] : arrays) {
      if (other == name || !may_overlap(result, array)) continue;
      if (nest.writes(other))
        loop::refuse(nest.place, fmt::format("the results '{}' and '{}' may share memory", name, other),
                     "pass separate arrays, or one array under one name");
      array = array.copy();
    }
  }
}

}  // namespace

ByName<Array> LoopKernel::operator()(const Operands& arguments, const std::optional<Device>& device) const {
  const loop::Nest& nest = impl_->nest;
  NamedArrays arrays;
  DTypes dtypes;
  LoopParameters given;
  for (const auto& [name, operand] : arguments) {
    if (impl_->is_parameter(name)) {
      given[name] = parameter_value(nest, name, operand.impl());
    } else if (const auto& array = operand.impl().array) {
      arrays.emplace(name, *array);
      dtypes[name] = array->dtype();
    }
  }
  impl_->check_names(names_of(arguments), nest.place);
  const Device chosen = device           ? *device
                        : arrays.empty() ? Device::preferred()
                                         : arrays.begin()->second.device();
  for (const auto& [name, array] : arrays)
    require_device(array, chosen, "'" + name + "'", to_string(nest.place));
  separate(nest, arrays);

  std::map<std::string, loop::Passed> passed;
  for (const auto& [name, a] : arrays)
    passed.emplace(name,
                   loop::Passed{a.dtype(), a.extents(), a.strides(), a.offset(), a.impl().buffer.get()});
  for (const auto& [name, operand] : arguments)
    if (!operand.impl().array && !given.contains(name))
      passed.emplace(name,
                     passed_number(nest, nest.at(name), operand.impl(), loop::precision_of(nest, dtypes)));
  Processor& processor = chosen.impl().processor();
  loop::Invocation invocation(*impl_, given, std::move(passed), processor);
  const loop::LoadedLaunches& loaded = impl_->loaded(invocation.signature(), processor);

  std::vector<std::pair<std::string, Array>> results;
  for (const std::string& name : results_of(nest)) {
    loop::Passed& own = invocation[name];
    const Array result = arrays.contains(name) ? arrays.at(name)
                         : loop::has(invocation.sizes().kept, name)
                             ? Array(own.dtype, own.extents, chosen)
                             : Array::uninitialized(own.dtype, own.extents, chosen);
    if (!arrays.contains(name) && !nest.at(name).dtype) result.impl().is_inferred = true;
    own.buffer = results.emplace_back(name, result).second.impl().buffer.get();
  }
  invocation.launch(loaded);
  return ByName<Array>(std::move(results));
}

}  // namespace opflow
