// How much work a kernel does, as functions of its parameters.
#pragma once

#include <functional>
#include <map>

#include <opflow/core/expr/type.hpp>

OPFLOW_BEGIN_API

/// Whole numbers such as the n in 0 <= i < n.
using LoopParameters = std::map<std::string, std::int64_t>;

/// A kernel's work, as functions of its parameters.
struct Counts {
  struct Count {
    std::string formula;
    std::function<double(const LoopParameters&)> at;
  };
  /// Which entries neighbouring work-items touch.
  enum class Pattern : std::uint8_t { Uniform, Consecutive, Scattered };

  struct Operation {
    /// Such as "+" or "sqrt". A multiply-add counts as one "*" and one "+".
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
  /// Loads and stores in global memory.
  std::map<Access, Count> accesses;

  /// Counts real operations. Choices are left out.
  double flops(const LoopParameters& parameters) const;
  double bytes(const LoopParameters& parameters) const;
};

std::string to_string(const Counts& counts);

OPFLOW_END_API
