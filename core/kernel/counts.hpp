// How much work a kernel does, as functions of its parameters.
#pragma once

#include <functional>
#include <map>

#include <opflow/core/expr/type.hpp>

namespace opflow {

/// Whole numbers by name, such as the n of a loop over 0 <= i < n.
using LoopParameters = std::map<std::string, std::int64_t>;

struct Counts {
  struct Count {
    std::string formula;
    /// Throws an InputError if a parameter of the formula is missing.
    std::function<double(const LoopParameters&)> at;
  };
  /// What neighbouring work-items touch: one entry, neighbouring entries, or others.
  enum class Pattern : std::uint8_t { Uniform, Consecutive, Scattered };

  struct Operation {
    /// As in text: "+", "*", "sqrt". A multiply-add is one of each.
    std::string name;
    DType dtype;
    auto operator<=>(const Operation&) const = default;
  };
  struct Access {
    enum class Kind : std::uint8_t { Load, Store };
    Kind kind;
    DType dtype;
    Pattern pattern;
    auto operator<=>(const Access&) const = default;
  };

  std::map<Operation, Count> operations;
  /// Of single numbers in global memory.
  std::map<Access, Count> accesses;

  /// The operations on real numbers, but for choices.
  double flops(const LoopParameters& parameters) const;
  /// Of all accesses.
  double bytes(const LoopParameters& parameters) const;
};

/// A line for each count.
std::string to_string(const Counts& counts);

}  // namespace opflow
