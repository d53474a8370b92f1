#include <opflow/kernels/accumulation.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {
namespace {

template <class T>
std::vector<std::string> names_in(const ByMember<T>& members) {
  std::vector<std::string> names;
  for (const auto& [name, value] : members.list()) names.push_back(name);
  return names;
}

}  // namespace

template <class T>
T ByMember<T>::operator[](const std::string& name) const {
  for (const auto& [own, value] : list_)
    if (own == name) return value;
  throw InputError(
      complaint("results", fmt::format("there is no member '{}'", name), suggest(name, names_in(*this))));
}

template <class T>
ByMember<T>::operator T() const {
  if (list_.size() == 1) return list_[0].second;
  throw InputError(complaint("results", fmt::format("there are {} members, not one", list_.size()),
                             "choose with [name] among " + quoted_list(names_in(*this))));
}

template class ByMember<Array>;
template class ByMember<Expr>;

Accumulation::Accumulation(const std::vector<Member>& members, const std::optional<ScanKind>& scan,
                           const Place& place)
    : impl_(std::make_shared<Impl>(sweep::Definition(members, scan, place))) {}

void Accumulation::Impl::require_arguments(const std::vector<std::string>& given) const {
  if (std::ranges::count(given, sweep::kIndex) > 0)
    throw InputError(definition.complaint("'index' is the position of an entry, and cannot be an argument",
                                          "give the argument another name"));
  for (const auto& [name, type] : definition.inputs)
    if (std::ranges::count(given, name) == 0)
      throw InputError(definition.complaint(
          fmt::format("the {} uses '{}', which is not among its arguments", definition.noun(), name),
          given.empty() ? "pass it by name" : suggest(name, given)));
}

}  // namespace opflow
