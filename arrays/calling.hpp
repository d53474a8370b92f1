// What reductions, scans and loop kernels take and give, by themselves and in an operator.
#pragma once

#include <map>

#include <opflow/arrays/array.hpp>
#include <opflow/core/expr/language.hpp>

namespace opflow {

/// An argument of a kernel: an array, or a number that is passed by value.
class Operand {
 public:
  Operand(Array array);
  template <ArrayEntry T>
  Operand(T number) : Operand(detail::dtype_of<T>(), &number) {}

  struct Impl;
  const Impl& impl() const { return *impl_; }

 private:
  Operand(DType dtype, const void* number);

  std::shared_ptr<const Impl> impl_;
};

using Operands = std::map<std::string, Operand>;

/// An Array or an Expr for each result. If there is just one, it converts to and from that.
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

/// For a kernel as an instruction of an operator.
struct CallOptions {
  /// For explanations and profiles.
  std::string name = {};
  /// As for keep().
  int priority = 0;
  /// By name, what is not to be inferred of the results' types.
  std::map<std::string, Type> results = {};
};

}  // namespace opflow
