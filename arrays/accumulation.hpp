#pragma once

#include <opflow/arrays/sweep.hpp>
#include <opflow/core/base/memo.hpp>

namespace opflow {

struct Accumulation::Impl {
  /// The arguments' patterns, the given outputs' dtypes, and the precision.
  using TypeKey =
      std::tuple<std::map<std::string, sweep::AccessPattern>, std::map<std::string, DType>, DType>;

  explicit Impl(sweep::Definition defined) : definition(std::move(defined)) {}

  const sweep::Definition definition;
  Memo<TypeKey, std::vector<Type>> member_types;
  /// For calls on arrays. The lock also keeps the launches of one call together, since they share buffers.
  std::mutex mutex;
  std::map<std::pair<Processor*, sweep::Signature>, sweep::Sweep> sweeps;
};

}  // namespace opflow
