#pragma once

#include <opflow/arrays/sweep.hpp>
#include <opflow/core/base/memo.hpp>

namespace opflow {

struct Accumulation::Impl {
  /// The arguments' dtypes and shapes, the given outputs' dtypes, and the precision.
  using TypeKey = std::tuple<std::map<std::string, std::pair<DType, std::vector<int>>>,
                             std::map<std::string, DType>, DType>;

  explicit Impl(sweep::Definition defined) : definition(std::move(defined)) {}

  /// Throws an InputError unless each input has an argument.
  void require_arguments(const std::vector<std::string>& given) const;

  const sweep::Definition definition;
  Memo<TypeKey, std::vector<Type>> member_types;
  /// For calls on arrays. The lock also keeps the launches of one call together, since they share buffers.
  std::mutex mutex;
  std::map<std::pair<Processor*, sweep::Signature>, sweep::Sweep> sweeps;
};

}  // namespace opflow
