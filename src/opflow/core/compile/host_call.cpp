#include <opflow/core/compile/host_call.hpp>

namespace opflow {
namespace {

using Values = std::vector<double>;

/// Those of `size` entries that lie at flagged nodes.
std::vector<std::size_t> flagged(const Values& flags, std::size_t size) {
  std::vector<std::size_t> entries;
  for (std::size_t i = 0; i < size; ++i)
    if (flags[i / (size / flags.size())] != 0) entries.push_back(i);
  return entries;
}

}  // namespace

HostFunction on_all_faces(HostFunction function, std::vector<bool> masked) {
  function.body = [body = std::move(function.body), masked = std::move(masked)](std::span<const Values> given,
                                                                                std::span<double> result) {
    std::vector<Values> arguments(masked.size() - 1);
    auto flags = given.begin() + std::ssize(arguments);
    for (std::size_t a = 0; a < arguments.size(); ++a) {
      if (!masked[a])
        arguments[a] = given[a];
      else
        for (const std::size_t i : flagged(*flags++, given[a].size())) arguments[a].push_back(given[a][i]);
    }
    if (!masked.back()) return body(arguments, result);

    const std::vector<std::size_t> entries = flagged(*flags, result.size());
    Values own(entries.size());
    body(arguments, own);
    for (std::size_t i = 0; i < own.size(); ++i) result[entries[i]] = own[i];
  };
  return function;
}

}  // namespace opflow
