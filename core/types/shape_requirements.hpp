// The half of the rules for shapes that runs backward, from uses and results to operands.
#pragma once

#include <opflow/core/types/propagation.hpp>

namespace opflow::typing {

inline bool is_scalar(const Shape& shape) { return shape.rank() == 0; }

inline Shape concatenate(Shape a, const Shape& b) {
  a.extents.insert(a.extents.end(), b.extents.begin(), b.extents.end());
  return a;
}

inline Shape without_first(Shape shape, int axes = 1) {
  shape.extents.erase(shape.extents.begin(), shape.extents.begin() + std::min(axes, shape.rank()));
  return shape;
}

inline Shape without_last(Shape shape, int axes = 1) {
  shape.extents.resize(std::max(shape.rank() - axes, 0));
  return shape;
}

inline Shape transposed(const Shape& matrix) { return {matrix.extents[1], matrix.extents[0]}; }

/// Whether the result has the shape of the first operand.
bool keeps_shape(Op op);

class ShapeRequirements : public Propagation<Shape> {
 public:
  ShapeRequirements(const Network& network, int dimension)
      : Propagation(network, "shape"), dimension_(dimension) {}

 protected:
  /// The canonical form of a shape that is within the limits.
  Shape checked(const Shape& shape) const;
  /// The first operand that has a shape.
  std::optional<int> first_known(const Node& n) const;
  /// The shape of an Expect node whose field has the given one.
  Shape for_field(const Node& n, const Shape& field) const;

  int dimension_;

 private:
  void backward(int i) override;
  void require(int i, const Shape& shape);
  void require_all(const Node& n, const Shape& shape);
  /// What an operation, or one of its operands, tells of the others.
  void from_operands(const Node& n);
  void from_expectation(const Node& n);
  void from_result(const Node& n, const Shape& result);
  /// One factor of dot or outer, from the other and the result.
  void from_product(const Node& n, const Shape& result);
};

}  // namespace opflow::typing
