// What reductions, scans and loop kernels take and give, by themselves and in an operator.
#pragma once

#include <map>

#include <opflow/arrays/array.hpp>
#include <opflow/core/expr/language.hpp>

OPFLOW_BEGIN_API

/// A kernel's argument: an array or a number.
class Operand {
 public:
  Operand(Array array);
  template <ArrayEntry T>
  Operand(T number) : Operand(detail::dtype_of<T>(), &number) {}

  struct OPFLOW_INTERNAL Impl;
  const Impl& impl() const { return *impl_; }

 private:
  Operand(DType dtype, const void* number);

  std::shared_ptr<const Impl> impl_;
};

using Operands = std::map<std::string, Operand>;

/// A kernel's results by name. A single result converts to and from its Array or Expr.
template <class T>
class ByName {
 public:
  ByName(std::initializer_list<std::pair<std::string, T>> named = {}) : named_(named) {}
  explicit ByName(std::vector<std::pair<std::string, T>> named) : named_(std::move(named)) {}
  ByName(T only) : named_{{"", std::move(only)}} {}

  T operator[](const std::string& name) const;
  operator T() const;

  // Pairs of a name and a value.
  auto begin() const { return named_.begin(); }
  auto end() const { return named_.end(); }

 private:
  std::vector<std::pair<std::string, T>> named_;
};

struct CallOptions {
  /// Labels the instruction in explanations and profiles.
  std::string name = {};
  /// Higher priorities run first.
  int priority = 0;
  /// Types to use in place of inferred ones.
  std::map<std::string, Type> results = {};
};

OPFLOW_END_API
