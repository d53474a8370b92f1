#include <opflow/core/compile/host_values.hpp>

#include <fmt/core.h>

namespace opflow {

std::optional<Exact> HostValues::take_over(Id id) {
  const std::optional<Id> exact = translate(id);
  if (!exact) return std::nullopt;
  exact_[id] = *exact;
  return Exact{host_.convert(*exact, DType::Float64)};
}

std::optional<Id> HostValues::translate(Id id) {
  Value value = program_[id];
  if (value.dtype == DType::Float32) value.dtype = DType::Float64;
  if (value.kind == Kind::Part) {
    const kernel::Array array = program_.definition(value.operands[0]);
    if (array.source != Source::Number) return std::nullopt;
    if (program_.is_origin(id)) return constant(program_.target().origin->at(value.index)).id;
    const Id number = host_.part(host_.array({{array.name, {}, Source::Number}}), 0);
    rounded_[number] = id;
    return number;
  }
  if (value.kind != Kind::Constant && !value.is_pointwise()) return std::nullopt;
  for (Id& operand : value.operands) {
    if (!exact_.contains(operand)) return std::nullopt;
    operand = exact_.at(operand);
  }
  return host_.insert(std::move(value));
}

Exact HostValues::rounding_error(Exact value) {
  const Exact narrowed{host_.convert(host_.convert(value.id, DType::Float32), DType::Float64)};
  return apply(Function::Where, apply(Function::IsFinite, narrowed),
               apply(Function::Subtract, value, narrowed), constant(0));
}

Id HostValues::rounded(Exact value) {
  if (const Value& known = host_[value.id]; known.kind == Kind::Constant)
    return program_.real(kernel::to_double(known.constant, known.dtype));
  if (!rounded_.contains(value.id)) {
    const Id array = program_.array(
        {{fmt::format("(derived number {})", formulas_.size()), {DType::Float32}, Source::Number}});
    formulas_[array] = value.id;
    rounded_[value.id] = program_.part(array, 0);
  }
  return rounded_.at(value.id);
}

DerivedNumbers HostValues::finish(const Roots& roots) && {
  DerivedNumbers numbers{std::move(host_)};
  for (const Id id : program_.cone(roots))
    if (formulas_.contains(id)) {
      numbers.names.push_back(program_.definition(id).name);
      numbers.formulas.push_back(formulas_.at(id));
    }
  return numbers;
}

}  // namespace opflow
