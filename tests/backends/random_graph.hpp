#pragma once

#include "support/solving.hpp"

namespace opflow::test {

/// A well-typed graph of moderate values, grown by trying random operations on what it has so far.
class RandomGraph {
 public:
  /// All adds the transcendental functions, and complex values.
  enum class Functions : bool { Few, All };

  /// The seed also chooses the mesh and the order. `size` counts operations, and `crossings` more that use
  /// across().
  RandomGraph(int seed, int size, Functions functions = Functions::Few, int crossings = 0);
  /// The same on other shapes than simplices. Eighteen seeds in a row give each kind of cells in each form.
  static RandomGraph on_other_shapes(int seed, int size, Functions functions = Functions::Few,
                                     int crossings = 0);

  static Fields arguments(const Discretization& dg);

  Discretization discretize(const DiscretizationOptions& options) const { return {mesh_, order_, options}; }
  /// The results that no other uses, with annotations strewn over the graph or with none.
  Operator results(bool annotated = false) const;
  Fields evaluate(const Discretization& dg, bool annotated = false) const;
  /// What the host made of a result, one operation at a time.
  std::vector<double> expected(const std::string& result) const {
    return nodes_[std::stoi(result)].value.values();
  }

 private:
  struct Node {
    Expr bare;
    Expr annotated;
    Field value;
    bool used = false;
  };

  RandomGraph(Mesh mesh, int order, int seed, int size, Functions functions, int crossings);

  void add_leaves();
  bool try_operation(bool crosses);
  Field step(std::string_view form, const Node& a, const Node& b, const Expr& whole) const;

  std::vector<std::string_view> rounding_forms_;
  std::mt19937 random_;
  Mesh mesh_;
  int order_;
  Discretization host_;
  std::vector<Node> nodes_;
};

}  // namespace opflow::test
