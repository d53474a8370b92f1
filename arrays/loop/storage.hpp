// What generated code knows of where a variable's entries are.
#pragma once

#include <opflow/arrays/loop/variable_types.hpp>

namespace opflow::loop {

using Extents = std::vector<std::int64_t>;

struct Storage {
  /// Passed by value.
  bool is_number = false;
  bool has_offset = false;
  /// In entries of the dtype, with the axes of a short vector last. One that is left open is an argument.
  std::vector<std::optional<std::int64_t>> strides;
  auto operator<=>(const Storage&) const = default;
};

/// All that a kernel is specialised for.
struct Signature {
  DTypes dtypes;
  /// A variable without one is dense.
  std::map<std::string, Storage> storage;
  /// Of addresses and loop counters.
  DType addresses = DType::Int32;
  Widths widths = {};
  auto operator<=>(const Signature&) const = default;
};

/// With the last axis varying fastest. `entry` has the extents of a short vector.
Storage dense_storage(const Variable& variable, const std::vector<int>& entry);

/// How far a use's address moves when `index` grows by one. None if that varies, or is not known.
std::optional<std::int64_t> stride_along(const Nest& nest, const Use& use, const Storage& storage,
                                         const std::string& index);

/// The integer along which a scheduled statement's accesses come together: a vector's lanes, neighbouring
/// work-items, or else the innermost loop. It is empty without any of them.
std::string fastest_index(const Nest& nest, const Statement& statement);

}  // namespace opflow::loop
