// Tensor algebra on scalar values. Types have been checked, so nothing here can fail.
#pragma once

#include <opflow/core/compile/workspace.hpp>

namespace opflow {

/// Entries with the last axis varying fastest.
struct Tensor {
  Shape shape;
  std::vector<Id> entries;

  /// Entry i, with a scalar repeated.
  Id operator[](int i) const { return entries[entries.size() == 1 ? 0 : i]; }
  int size() const { return static_cast<int>(entries.size()); }
};

/// A tensor whose entry i is entry(i).
Tensor tabulate(const Shape& shape, const std::function<Id(int)>& entry);

inline Tensor map(const Tensor& a, const std::function<Id(Id)>& f) {
  return tabulate(a.shape, [&](int i) { return f(a[i]); });
}

/// term(0) + term(1) + ..., from the left.
Id sum_over(Workspace& graph, int count, const std::function<Id(int)>& term);

/// Entry i of cross(a, b) in 2 or 3 dimensions, where product(j, k) stands for a[j] * b[k].
Id cross_entry(Workspace& graph, int dimension, int i, const std::function<Id(int, int)>& product);

// `shape` is the result's.
Tensor dot(Workspace& graph, const Shape& shape, const Tensor& a, const Tensor& b);
Tensor outer(Workspace& graph, const Shape& shape, const Tensor& a, const Tensor& b);
Tensor cross(Workspace& graph, const Shape& shape, const Tensor& a, const Tensor& b);
Tensor transpose(const Shape& shape, const Tensor& a);
Id trace(Workspace& graph, const Tensor& a);
Id length(Workspace& graph, const Tensor& a);

/// The derivative of a value along a physical axis, in one of its forms.
using Partial = std::function<Id(Id value, int axis)>;

Tensor grad(Workspace& graph, const Shape& shape, const Partial& partial, const Tensor& a);
Tensor div(Workspace& graph, const Shape& shape, const Partial& partial, const Tensor& a);
Tensor curl(Workspace& graph, const Shape& shape, const Partial& partial, const Tensor& a);

}  // namespace opflow
