// A loop kernel that is called by itself.
#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/kernels/array_impl.hpp>
#include <opflow/kernels/loop_kernel_impl.hpp>
#include <opflow/solver/device_impl.hpp>

namespace opflow {
namespace {

using NamedArrays = std::map<std::string, Array>;

std::int64_t parameter_value(const loop::Nest& nest, const std::string& name, const Operand& operand) {
  if (operand.array() || !is_integer(operand.dtype()))
    throw TypeError(complaint(to_string(nest.place),
                              fmt::format("the parameter '{}' takes a whole number", name),
                              "pass an integer, and not an array or a real number"));
  const std::int64_t value = kernel::load(operand.number(), 0, operand.dtype()).integer;
  return is_unsigned(operand.dtype()) && value < 0 ? INT64_MAX : value;
}

/// As with a literal, a double does not widen arrays of float32.
loop::Passed passed_number(const loop::Nest& nest, const loop::Variable& variable, const Operand& operand,
                           DType precision) {
  const DType given = operand.dtype(), part = real_part(given);
  const DType dtype = variable.dtype.value_or(is_complex(given) ? complex_of(precision)
                                              : is_real(given)  ? precision
                                                                : given);
  const bool loses =
      (is_complex(given) && !is_complex(dtype)) || (is_real(part) && !is_real(real_part(dtype)));
  if (loses || nest.writes(variable.name))
    throw TypeError(complaint(to_string(variable.place),
                              fmt::format("'{}' is {}, but is passed a number of {}", variable.name,
                                          loses ? to_string(dtype) : "written", to_string(given)),
                              loses ? "pass a number of its dtype" : "pass an array without axes"));
  std::array<kernel::Word, 2> words{};
  for (std::size_t i = 0; i < words.size(); ++i)
    words[i] = kernel::convert(kernel::load(operand.number(), i, part), part, real_part(dtype));
  const std::int64_t whole = kernel::load(operand.number(), 0, part).integer;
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

std::map<std::string, Array> LoopKernel::operator()(const Operands& arguments,
                                                    const std::optional<Device>& device) const {
  const loop::Nest& nest = impl_->nest;
  loop::Names names;
  NamedArrays arrays;
  DTypes dtypes;
  Parameters given;
  for (const auto& [name, operand] : arguments) {
    names.push_back(name);
    if (impl_->is_parameter(name)) {
      given[name] = parameter_value(nest, name, operand);
    } else if (operand.array()) {
      arrays.emplace(name, *operand.array());
      dtypes[name] = operand.dtype();
    }
  }
  impl_->check_names(names, nest.place);
  const Device chosen = device           ? *device
                        : arrays.empty() ? Device::preferred()
                                         : arrays.begin()->second.device();
  for (const auto& [name, array] : arrays)
    require_device(array, chosen, "'" + name + "'", to_string(nest.place));
  separate(nest, arrays);

  std::map<std::string, loop::Passed> passed;
  for (const auto& [name, a] : arrays)
    passed.emplace(name,
                   loop::Passed{a.dtype(), a.extents(), a.strides(), a.offset(), a.memory().buffer.get()});
  for (const auto& [name, operand] : arguments)
    if (!operand.array() && !given.contains(name))
      passed.emplace(name, passed_number(nest, nest.at(name), operand, loop::precision_of(nest, dtypes)));
  Processor& processor = chosen.impl().processor();
  loop::Invocation invocation(*impl_, given, std::move(passed), processor);
  const loop::LoadedLaunches& loaded = impl_->loaded(invocation.signature(), processor);

  NamedArrays results;
  for (const loop::Variable& variable : nest.variables) {
    const std::string& name = variable.name;
    if (variable.is_temporary || !nest.writes(name)) continue;
    loop::Passed& own = invocation[name];
    const Array result = arrays.contains(name) ? arrays.at(name)
                         : loop::has(invocation.sizes().kept, name)
                             ? Array(own.dtype, own.extents, chosen)
                             : Array::uninitialized(own.dtype, own.extents, chosen);
    own.buffer = results.emplace(name, result).first->second.memory().buffer.get();
  }
  invocation.launch(loaded);
  return results;
}

}  // namespace opflow
