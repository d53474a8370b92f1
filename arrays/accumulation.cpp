#include <opflow/arrays/accumulation.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {

Accumulation::Accumulation(const std::vector<Member>& members, const std::optional<ScanKind>& scan,
                           const Place& place)
    : impl_(std::make_shared<Impl>(sweep::Definition(members, scan, place))) {}

void Accumulation::Impl::require_arguments(const std::vector<std::string>& given) const {
  if (std::ranges::count(given, sweep::kIndex) > 0)
    throw InputError(definition.place, "'index' is the position of an entry, and cannot be an argument",
                     "give the argument another name");
  for (const auto& [name, type] : definition.inputs)
    if (std::ranges::count(given, name) == 0)
      throw InputError(
          definition.place,
          fmt::format("the {} uses '{}', which is not among its arguments", definition.noun(), name),
          given.empty() ? "pass it by name" : suggest(name, given));
}

}  // namespace opflow
