#include <opflow/core/compile/tensor.hpp>

namespace opflow {
namespace {

/// Extents of 1 at the end are dropped in one dimension, so a missing axis counts as one.
int first_extent(const Tensor& a) { return a.shape.rank() == 0 ? 1 : a.shape.extents.front(); }

}  // namespace

Tensor tabulate(const Shape& shape, const std::function<Id(int)>& entry) {
  Tensor tensor{shape, std::vector<Id>(shape.size())};
  for (int i = 0; i < tensor.size(); ++i) tensor.entries[i] = entry(i);
  return tensor;
}

Id sum_over(Workspace& graph, int count, const std::function<Id(int)>& term) {
  Id sum = term(0);
  for (int i = 1; i < count; ++i) sum = graph.add(sum, term(i));
  return sum;
}

Id cross_entry(Workspace& graph, int dimension, int i, const std::function<Id(int, int)>& product) {
  const int j = dimension == 2 ? 0 : (i + 1) % 3, k = dimension == 2 ? 1 : (i + 2) % 3;
  const Id first = product(j, k);
  return graph.subtract(first, product(k, j));
}

Tensor dot(Workspace& graph, const Shape& shape, const Tensor& a, const Tensor& b) {
  const int inner = a.shape.rank() == 0 ? 1 : first_extent(b), columns = b.size() / inner;
  return tabulate(shape, [&](int i) {
    return sum_over(graph, inner, [&](int k) {
      return graph.multiply(a[i / columns * inner + k], b[k * columns + i % columns]);
    });
  });
}

Tensor outer(Workspace& graph, const Shape& shape, const Tensor& a, const Tensor& b) {
  return tabulate(shape, [&](int i) { return graph.multiply(a[i / b.size()], b[i % b.size()]); });
}

Tensor cross(Workspace& graph, const Shape& shape, const Tensor& a, const Tensor& b) {
  return tabulate(shape, [&](int i) {
    return cross_entry(graph, a.size(), i, [&](int j, int k) { return graph.multiply(a[j], b[k]); });
  });
}

Tensor transpose(const Shape& shape, const Tensor& a) {
  const int rows = first_extent(a), columns = a.size() / rows;
  return tabulate(shape, [&](int i) { return a[i % rows * columns + i / rows]; });
}

Id trace(Workspace& graph, const Tensor& a) {
  const int n = first_extent(a);
  return sum_over(graph, n, [&](int i) { return a[i * n + i]; });
}

Id length(Workspace& graph, const Tensor& a) {
  if (a.size() == 1) return graph.apply(Function::Abs, {a[0]});
  return graph.apply(Function::Sqrt,
                     {sum_over(graph, a.size(), [&](int i) { return graph.multiply(a[i], a[i]); })});
}

Tensor grad(Workspace& graph, const Shape& shape, const Partial& partial, const Tensor& a) {
  const int d = graph.dimension();
  return tabulate(shape, [&](int i) { return partial(a[i / d], i % d); });
}

Tensor div(Workspace& graph, const Shape& shape, const Partial& partial, const Tensor& a) {
  const int d = graph.dimension();
  return tabulate(shape, [&](int i) {
    return sum_over(graph, d, [&](int axis) { return partial(a[i * d + axis], axis); });
  });
}

Tensor curl(Workspace& graph, const Shape& shape, const Partial& partial, const Tensor& a) {
  const auto along = [&](int axis, int entry) { return partial(a[entry], axis); };
  if (a.size() == 1) return {shape, {along(1, 0), graph.apply(Function::Negate, {along(0, 0)})}};
  return tabulate(shape, [&](int i) { return cross_entry(graph, a.size(), i, along); });
}

}  // namespace opflow
