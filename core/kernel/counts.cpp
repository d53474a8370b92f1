#include <opflow/core/kernel/counts.hpp>

#include <array>

#include <fmt/core.h>

#include <opflow/core/expr/dtype.hpp>

namespace opflow {

double Counts::flops(const LoopParameters& parameters) const {
  double total = 0;
  for (const auto& [operation, count] : operations)
    if (is_real(operation.dtype) && operation.name != "where") total += count.at(parameters);
  return total;
}

double Counts::bytes(const LoopParameters& parameters) const {
  double total = 0;
  for (const auto& [access, count] : accesses) total += size_of(access.dtype) * count.at(parameters);
  return total;
}

std::string to_string(const Counts& counts) {
  constexpr std::array kPatterns{"uniform", "consecutive", "scattered"};
  std::string text;
  for (const auto& [operation, count] : counts.operations)
    text += fmt::format("{} {}: {}\n", to_string(operation.dtype), operation.name, count.formula);
  for (const auto& [access, count] : counts.accesses)
    text += fmt::format("{} {} {}: {}\n", to_string(access.dtype),
                        kPatterns.at(static_cast<std::size_t>(access.pattern)),
                        access.kind == Counts::Access::Kind::Load ? "loads" : "stores", count.formula);
  return text;
}

}  // namespace opflow
